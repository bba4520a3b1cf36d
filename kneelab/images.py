"""From files to 224×224 grey images."""

from pathlib import Path

import cv2
import numpy as np

from kneelab import KneelabError
from kneelab.knees import SIZE

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}
MAX_ASPECT = 1.25  # beyond this, squeezing to a square would change the joint space's width
MIN_SIDE = 96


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
    """One knee crop as (224, 224) uint8. Raises KneelabError if the file cannot be one."""
    try:
        # Bytes first, because imread cannot open an accented path on Windows.
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise KneelabError(f"cannot be read: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise KneelabError("is empty, cut short, or not a PNG, JPEG, TIFF or BMP image")

    height, width = image.shape
    if max(height, width) > MAX_ASPECT * min(height, width):
        raise KneelabError(f"is {width}×{height}: crop it to a square around one knee joint")
    if min(height, width) < MIN_SIDE:
        raise KneelabError(f"is {width}×{height}: a knee needs at least {MIN_SIDE} pixels a side")
    if image.min() == image.max():
        raise KneelabError("is blank")
    if image.dtype != np.uint8:
        image = cv2.normalize(image, image, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    interpolation = cv2.INTER_AREA if height > SIZE else cv2.INTER_CUBIC
    return cv2.resize(image, (SIZE, SIZE), interpolation=interpolation)
