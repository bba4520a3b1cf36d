"""From files to pictures: the one reader behind lessons, uploads and commands."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from kneelab import KneelabError
from kneelab.images import dicom

FORMATS = "PNG, JPEG, TIFF, BMP or DICOM"
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".dcm"}
DECODABLE = ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM"]  # whatever the suffix says
MAX_BYTES, MAX_PIXELS = 200_000_000, 50_000_000  # a large X-ray has 20 million pixels
MIN_SIDE = 96
MAX_ASPECT = 8  # the search for joints takes longer as a picture gets longer
DAMAGED = f"is empty, cut short, or not a {FORMATS} image"

# Pillow warns of large or damaged files, each of which gets a reason of our own.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")


def is_litter(parts: tuple[str, ...]) -> bool:
    """Whether a relative path is hidden, or what macOS and DICOM discs leave beside images."""
    return any(part.startswith((".", "__MACOSX")) or part == "DICOMDIR" for part in parts)


def _header(path: Path) -> tuple[int, int, int]:
    """Width, height and number of pages, without decoding any pixels."""
    try:
        if dicom.is_dicom(path):
            return dicom.size(path)
        with Image.open(path, formats=DECODABLE) as image:
            return *image.size, getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    except Image.DecompressionBombError:
        raise KneelabError(f"is over the limit of {MAX_PIXELS // 10**6} million pixels") from None
    except (PermissionError, FileNotFoundError) as error:
        raise KneelabError(f"cannot be read: {error.strerror}") from error
    except (OSError, ValueError, TypeError, SyntaxError):  # Pillow's, for a damaged header
        raise KneelabError(DAMAGED) from None


def _is_image(path: Path) -> bool:
    """By name or by content, since scanners often give a file no suffix."""
    try:
        return path.suffix.lower() in SUFFIXES or bool(_header(path))
    except KneelabError as problem:
        return str(problem) not in (DAMAGED, dicom.NO_IMAGE)


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike rglob, this follows links to folders, each once."""
    if folder.is_dir() and folder.resolve() not in seen:
        seen.add(folder.resolve())
        for path in sorted(folder.iterdir()):
            yield from _files(path, seen) if path.is_dir() else [path]


def listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images under `folder`, sorted, and the files that were skipped."""
    found: list[Path] = []
    skipped: list[Path] = []
    for path in sorted(_files(folder, set())):
        wanted = not is_litter(path.relative_to(folder).parts) and _is_image(path)
        (found if wanted else skipped).append(path)
    return found, skipped


def find(folder: Path) -> list[Path]:
    return listing(folder)[0]


def read(path: str | Path, colour: bool = False) -> np.ndarray:
    """A uint8 picture at its own size, grey or RGB. The KneelabError's text follows "The file"."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise KneelabError(f"is over the limit of {MAX_BYTES // 10**6} MB")
    width, height, pages = _header(path)
    if width * height > MAX_PIXELS:
        raise KneelabError(f"is over the limit of {MAX_PIXELS // 10**6} million pixels")
    if pages > 1:
        raise KneelabError(f"holds {pages} pictures. Save the one that you mean on its own")
    if dicom.is_dicom(path):
        image = dicom.pixels(path, colour)
    else:
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE)
        # Bytes first, because imread cannot open an accented path on Windows.
        decoded = None
        with suppress(cv2.error):
            decoded = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if decoded is None:
            raise KneelabError(DAMAGED)
        image = decoded
    if image.dtype == np.uint8:
        return image
    # A deep X-ray may use any part of its range. In a stained section, black is no light at all.
    low, high = 0.0 if colour else float(image.min()), float(image.max())
    gain = 255 / (high - low or 1)
    return cv2.convertScaleAbs(image, alpha=gain, beta=-low * gain)


def read_or_note(path: Path, colour: bool = False) -> np.ndarray | str:
    """`read`, for a batch: the picture, or the reason why there is none."""
    try:
        return read(path, colour)
    except KneelabError as problem:
        return f"The file {problem}"


def read_or_explain(path: Path, colour: bool = False) -> np.ndarray:
    """`read`, for work that cannot go on without the file."""
    try:
        return read(path, colour)
    except KneelabError as problem:
        raise KneelabError(f"{path} {problem}. Restore it, and try again.") from None


def unusable(picture: np.ndarray, least: int = MIN_SIDE) -> str:
    """Why nothing could be graded in this picture, or "" if something might."""
    height, width = picture.shape[:2]
    if min(height, width) < least:
        return f"The picture is {width}×{height}: it needs at least {least} pixels a side"
    if max(height, width) > MAX_ASPECT * min(height, width):
        return f"The picture is {width}×{height}: over {MAX_ASPECT} times as long as it is wide"
    return "The picture is blank" if picture.min() == picture.max() else ""
