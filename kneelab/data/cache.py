"""Images that are slow to make, kept on disk. Several kernels may ask for the same ones at once."""

import hashlib
import shutil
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


def _entry(
    name: object, inputs: object, make: Callable[[Path], object], is_whole: Callable[[Path], bool]
) -> Path:
    path = storage.cache_folder() / f"{_digest(name)}-{_digest(inputs)}"
    if not is_whole(path):
        try:
            with storage.replacing(path) as draft:
                make(draft)
        except OSError:
            # Another kernel may have finished first. Its folder cannot be replaced, and on Windows
            # neither can the file that it has mapped.
            if not is_whole(path):
                raise
        for outdated in set(path.parent.glob(f"{_digest(name)}-*")) - {path}:
            with suppress(OSError):
                shutil.rmtree(outdated) if outdated.is_dir() else outdated.unlink()
    return path


def images(
    name: object, inputs: object, count: int, make: Callable[[int], np.ndarray]
) -> np.ndarray:
    """The stack of knees called `name`, made row by row whenever `inputs` has changed.

    It is memory-mapped and read-only, so kernels share one copy.
    """
    shape = count, SIZE, SIZE

    def write(draft: Path) -> None:
        with draft.open("wb") as file:
            for image in parallel.each(make, range(count), "Preparing images"):
                file.write(image.tobytes())

    def is_whole(file: Path) -> bool:
        return file.exists() and file.stat().st_size == count * SIZE * SIZE

    path = _entry(name, inputs, write, is_whole)
    return np.asarray(np.memmap(path, np.uint8, "r", shape=shape))


def folder(name: object, inputs: object, make: Callable[[Path], object]) -> Path:
    """The folder called `name`, which `make` creates anew whenever `inputs` has changed."""
    return _entry(name, inputs, make, Path.exists)
