"""Load a split: the real X-rays where they are present, phantoms where they are not."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from kneelab import KneelabError, cache, chen, images, phantoms, preprocessing
from kneelab.knees import SPLITS, Knees


def load(split: str, *, raw: bool = False, phantom: bool = False) -> Knees:
    """The knees of "train", "val" or "test" in order of patient, preprocessed unless `raw`.

    `phantom` asks for phantoms even where the real X-rays are present.
    """
    if split not in SPLITS:
        raise KneelabError(f"There is no split called {split!r}. Choose from {', '.join(SPLITS)}.")
    folder = None if phantom else chen.locate()
    make: Callable[[], Iterator[np.ndarray]]
    if folder:
        paths = sorted(chen.files(folder, split), key=lambda path: path.name)
        rows = [(int(path.parent.name), int(path.name[:7]), path.name[7]) for path in paths]
        inputs: object = [(str(path), *_stamp(path)) for path in paths]
        make = lambda: map(_read, paths)  # noqa: E731
    else:
        rows = phantoms.cohort(split)
        inputs = _sources("phantoms", "anatomy")
        if raw:
            make = lambda: (phantoms.radiograph(*row) for row in rows)  # noqa: E731
        else:  # drawing is the slow part, so it is done once
            make = lambda: iter(load(split, raw=True, phantom=True).images)  # noqa: E731

    name = (str(folder and folder.resolve()), split, raw)
    if raw:
        stack = cache.images(name, inputs, len(rows), make)
    else:
        inputs = (inputs, preprocessing.SETTINGS, _sources("preprocessing"))
        stack = cache.images(name, inputs, len(rows), lambda: map(preprocessing.preprocess, make()))
    grades, patients, sides = map(np.array, zip(*rows, strict=True))
    return Knees(stack, grades, patients, sides, real=folder is not None)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _sources(*modules: str) -> list[bytes]:
    """The code that makes the images is an input too: learners edit it."""
    return [Path(__file__).with_name(f"{module}.py").read_bytes() for module in modules]


def _read(path: Path) -> np.ndarray:
    try:
        return images.read(path)
    except KneelabError as problem:
        raise KneelabError(f"{path} {problem}. Restore it, or run `kneelab fetch`.") from None
