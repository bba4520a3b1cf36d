"""From files to pictures: the one reader behind lessons, uploads and commands."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, ImageSequence

from kneelab import KneelabError
from kneelab.images import grey_levels

FORMATS = "PNG, JPEG, TIFF, BMP, HEIC or DICOM"
BY_OPENCV = ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM"]  # it keeps 16-bit colour
BY_PILLOW = ["HEIF", "AVIF", "GIF"]
SUFFIXES = re.compile(r"\.(png|jpe?g|tiff?|bmp|hei[cf]|webp|avif|gif|jp2|dcm|dicom|ima)$", re.I)
OTHER_PICTURES = re.compile(
    r"\.(nii|nii\.gz|nrrd|mh[ad]|czi|lif|nd2|ndpi|mrxs|vsi|dng|cr[23]|nef|arw|jxl|psd)$", re.I
)
DICOM_START = re.compile(
    rb"(?s).{128}DICM"
    # Old scanners write no preamble: a tag of group 2 or 8 comes first, then its type or length.
    rb"|[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|[\x02-\x40]\0\0\0)|\0\x08\0[\0-\x16][A-Z]{2}"
)
LITTER = {"__MACOSX", "$RECYCLE.BIN", "DICOMDIR", "lost+found", "System Volume Information"}
MAX_BYTES, MAX_PIXELS = 200_000_000, 50_000_000  # a large X-ray has 20 million pixels
TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} million pixels"
MIN_SIDE = 96
MAX_ASPECT = 8  # the search for joints takes longer as a picture gets longer

pillow_heif.register_heif_opener()
# Both warn of large, damaged or merely unusual files. One that fails gets a reason of our own.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class _NoImageError(KneelabError):
    """In a folder, such a file is skipped, unless it is named like an image."""


class _Header(NamedTuple):
    kind: str
    width: int
    height: int
    pictures: int = 1
    page: int = 0  # of a TIFF


def _tiff_header(image: Image.Image) -> _Header:
    """Its largest page. One of half its width and height, or less, is a thumbnail."""
    sizes = [page.size for page in ImageSequence.Iterator(image)]
    areas = np.prod(np.array(sizes, float), axis=1)
    page = int(areas.argmax())
    return _Header("TIFF", *sizes[page], int((areas > 0.3 * areas[page]).sum()), page)


def _header(path: Path) -> _Header:
    """What the file holds, by its content, without decoding any pixels."""
    if other := OTHER_PICTURES.search(path.name):
        raise KneelabError(f"is in the {other[0]} format. Save it as {FORMATS}")
    try:
        if path.is_fifo():  # opening one would wait for ever
            raise _NoImageError("is a pipe. Save the picture as a file")
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise KneelabError(f"cannot be read: {error.strerror}") from None
    if not start:
        raise _NoImageError("is empty")
    if DICOM_START.match(start):
        from kneelab.images import dicom  # here, since pydicom takes a third of a second

        if not (header := _Header("DICOM", *dicom.size(path))).pictures:
            raise _NoImageError("is a DICOM file that holds no image")
        return header
    try:
        with Image.open(path, formats=BY_OPENCV + BY_PILLOW) as image:
            kind = str(image.format)
            return _tiff_header(image) if kind == "TIFF" else _Header(kind, *image.size)
    except Image.DecompressionBombError:
        raise KneelabError(TOO_LARGE) from None
    except Exception:  # a damaged header makes Pillow raise almost anything
        if SUFFIXES.search(path.name):
            raise KneelabError(_damaged(path.suffix[1:].upper())) from None
        raise _NoImageError(f"is not a {FORMATS} image") from None


def _damaged(kind: str) -> str:
    return f"is cut short, damaged, or not a usual kind of {kind} image"


def _is_image(path: Path) -> bool:
    """By name or by content, since scanners often give a file no suffix."""
    try:
        return bool(SUFFIXES.search(path.name) or _header(path))
    except KneelabError as problem:
        return not isinstance(problem, _NoImageError)


def is_litter(parts: tuple[str, ...]) -> bool:
    """Whether a relative path is hidden, or what systems and DICOM discs leave beside images."""
    return any(part.startswith(".") or part in LITTER for part in parts)


def _files(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike rglob, this follows links to folders, each once."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises if it may not look)
        yield path
    elif path.resolve() not in seen:
        seen.add(path.resolve())
        try:
            inside = sorted(path.iterdir())
        except OSError:
            yield path  # to be named as unreadable, since it may hold X-rays
        else:
            for each in inside:
                yield from _files(each, seen)


def listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images under `folder`, sorted, and the files that were skipped."""
    found: list[Path] = []
    skipped: list[Path] = []
    for path in _files(folder, set()) if folder.is_dir() else []:
        wanted = not is_litter(path.relative_to(folder).parts) and _is_image(path)
        (found if wanted else skipped).append(path)
    return found, skipped


def find(folder: Path) -> list[Path]:
    """The images in a folder and its subfolders, sorted."""
    return listing(folder)[0]


def pixel_count(path: Path) -> int:
    """From the header alone. A file that has none counts as 0."""
    with suppress(KneelabError):
        header = _header(path)
        return header.width * header.height
    return 0


def _decode(path: Path, header: _Header, colour: bool) -> np.ndarray:
    with suppress(Exception):  # each decoder fails in its own ways
        if header.kind in BY_PILLOW:
            with Image.open(path, formats=BY_PILLOW) as image:
                ImageOps.exif_transpose(image, in_place=True)
                deep = image.mode.startswith("I")
                return np.array(image if deep else image.convert("RGB" if colour else "L"))
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE)
        content = np.fromfile(path, np.uint8)  # imread cannot open an accented path on Windows
        return cv2.imdecodemulti(content, flags, range=(header.page, header.page + 1))[1][0]
    raise KneelabError(_damaged(header.kind))


def read(path: str | Path, colour: bool = False) -> np.ndarray:
    """A uint8 picture at its own size, grey or RGB. The KneelabError's text follows "The file".

    >>> picture = images.read("my_knees/left.dcm")  # doctest: +SKIP
    """
    header = _header(path := Path(path))
    if path.stat().st_size > MAX_BYTES:
        raise KneelabError(f"is over the limit of {MAX_BYTES // 10**6} MB")
    if header.width * header.height > MAX_PIXELS:
        raise KneelabError(TOO_LARGE)
    if header.pictures > 1:
        raise KneelabError(
            f"holds {header.pictures} pictures. Save the one that you mean on its own"
        )
    if header.kind == "DICOM":
        from kneelab.images import dicom

        image = dicom.pixels(path)
    else:
        image = grey_levels.to_8_bits(_decode(path, header, colour))
    if colour == (image.ndim == 3):
        return image
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if colour else cv2.COLOR_RGB2GRAY)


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
