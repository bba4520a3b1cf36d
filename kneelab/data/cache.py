"""Images that are slow to make, kept on disk. Several kernels may ask for the same ones at once."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from kneelab.knees import SIZE
from kneelab.system import parallel, storage


def sources(*modules: str) -> list[bytes]:
    """The code that makes the images is an input too: learners edit it."""
    return [(storage.PACKAGE / f"{module}.py").read_bytes() for module in modules]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _place(name: object, inputs: object, suffix: str) -> Path:
    return storage.cache_folder() / f"{_digest(name)}-{_digest(inputs)}{suffix}"


def _remove_outdated(current: Path) -> None:
    for path in set(current.parent.glob(f"{current.name.split('-')[0]}-*")) - {current}:
        with suppress(OSError):  # Windows keeps a file that another kernel has mapped
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def images(
    name: object, inputs: object, count: int, make: Callable[[int], np.ndarray]
) -> np.ndarray:
    """The stack of knees called `name`, made row by row whenever `inputs` has changed.

    It is memory-mapped and read-only, so kernels share one copy.
    """
    path, shape = _place(name, inputs, ".uint8"), (count, SIZE, SIZE)
    if not path.exists() or path.stat().st_size != np.prod(shape):
        with storage.replacing(path) as draft, draft.open("wb") as file:
            for image in parallel.each(make, range(count), "Preparing images"):
                file.write(image.tobytes())
        _remove_outdated(path)
    return np.asarray(np.memmap(path, np.uint8, "r", shape=shape))


def folder(name: object, inputs: object, make: Callable[[Path], object]) -> Path:
    """The folder called `name`, which `make` creates anew whenever `inputs` has changed."""
    path = _place(name, inputs, "")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as scratch:
            make(draft := Path(scratch, "folder"))
            try:
                draft.rename(path)
            except OSError:
                if not path.exists():  # or else another kernel has finished first
                    raise
        _remove_outdated(path)
    return path
