"""Stacks of uint8 images on disk, memory-mapped so that kernels share one copy."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import joblib
import numpy as np

from kneelab import storage
from kneelab.knees import SIZE


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def images(
    name: object, inputs: object, count: int, make: Callable[[int], np.ndarray]
) -> np.ndarray:
    """The read-only stack called `name`, made row by row whenever `inputs` has changed."""
    path = storage.cache_folder() / f"{_digest(name)}-{_digest(inputs)}.uint8"
    shape = (count, SIZE, SIZE)
    if not path.exists() or path.stat().st_size != np.prod(shape):
        with (
            storage.replacing(path) as draft,
            draft.open("wb") as file,
            ThreadPoolExecutor(joblib.cpu_count()) as pool,  # OpenCV lets threads run side by side
        ):
            for image in pool.map(make, range(count)):
                file.write(image.tobytes())
        for outdated in set(path.parent.glob(f"{_digest(name)}-*.uint8")) - {path}:
            with suppress(OSError):  # Windows keeps a file that another kernel has mapped
                outdated.unlink()
    return np.asarray(np.memmap(path, np.uint8, "r", shape=shape))
