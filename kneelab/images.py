"""From files to grey pictures."""

from pathlib import Path

import cv2
import numpy as np

from kneelab import KneelabError

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}
MIN_SIDE = 96
MAX_ASPECT = 8  # the search for joints takes longer as a picture gets longer


def find(folder: Path) -> list[Path]:
    """The images under `folder`, sorted, without hidden files and macOS's archive litter."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


def read(path: str | Path) -> np.ndarray:
    """A grey uint8 picture, at its own size. The KneelabError's text follows "The file"."""
    try:
        # Bytes first, because imread cannot open an accented path on Windows.
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise KneelabError(f"cannot be read: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise KneelabError("is empty, cut short, or not a PNG, JPEG, TIFF or BMP image")
    if image.dtype != np.uint8:
        image = cv2.normalize(image, image, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return image


def read_or_explain(path: Path) -> np.ndarray:
    """`read`, for work that cannot go on without the file."""
    try:
        return read(path)
    except KneelabError as problem:
        raise KneelabError(f"{path} {problem}. Restore it, and try again.") from None


def unusable(picture: np.ndarray) -> str:
    """Why no knee could be graded in this picture, or "" if one might."""
    height, width = picture.shape
    if min(height, width) < MIN_SIDE:
        return f"The picture is {width}×{height}: a knee needs at least {MIN_SIDE} pixels a side"
    if max(height, width) > MAX_ASPECT * min(height, width):
        return f"The picture is {width}×{height}: over {MAX_ASPECT} times as long as it is wide"
    return "The picture is blank" if picture.min() == picture.max() else ""
