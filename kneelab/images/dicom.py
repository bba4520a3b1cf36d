"""The pixels of a DICOM file, and nothing else: its other fields name a patient.

pydicom's own messages can quote those fields, so none is passed on.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from kneelab import KneelabError

UNREADABLE = "is a DICOM file that is cut short or damaged"
NO_IMAGE = "is a DICOM file that holds no image"

warnings.filterwarnings("ignore", module="pydicom")


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


@contextmanager
def _discreetly(problem: str = UNREADABLE) -> Iterator[None]:
    try:
        yield
    except KneelabError:
        raise
    except Exception:  # a damaged file makes pydicom raise almost anything
        raise KneelabError(problem) from None


def size(path: Path) -> tuple[int, int, int]:
    """Width, height and number of frames."""
    import pydicom  # here, since it takes a third of a second

    with _discreetly():
        meta = pydicom.filereader.read_file_meta_info(path)
        syntax = meta.TransferSyntaxUID
        # A deflated file would be inflated whole, before its size could be checked.
        if syntax.is_deflated or not pydicom.pixels.get_decoder(syntax).is_available:
            raise KneelabError(f"is compressed as {syntax.name}. Export it uncompressed")
        header = pydicom.dcmread(path, stop_before_pixels=True)
        if "Rows" not in header and "Image" not in meta.MediaStorageSOPClassUID.name:
            raise KneelabError(NO_IMAGE)
        return header.Columns, header.Rows, int(header.get("NumberOfFrames") or 1)


def pixels(path: Path, colour: bool) -> np.ndarray:
    """As a viewer would show them, with bone bright."""
    import pydicom

    with _discreetly():
        scan = pydicom.dcmread(path)
        kind, syntax = scan.PhotometricInterpretation, scan.file_meta.TransferSyntaxUID
        packed = (
            f"is cut short, or a kind of {syntax.name} that cannot be read. Export it uncompressed"
        )
        with _discreetly(packed if syntax.is_compressed else UNREADABLE):
            image = scan.pixel_array
        for setting in scan.group_dataset(0x0028):  # scanners leave some of these blank
            if setting.is_empty or (setting.keyword == "WindowWidth" and setting.value == 0):
                del scan[setting.tag]
        if kind == "PALETTE COLOR":
            image = pydicom.pixels.apply_color_lut(image, scan)
        if image.ndim == 3:
            return image if colour else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        image = pydicom.pixels.apply_voi_lut(pydicom.pixels.apply_modality_lut(image, scan), scan)
    if kind == "MONOCHROME1":
        image = 255 - image if image.dtype == np.uint8 else -image.astype(np.float32)
    image = image if image.dtype == np.uint8 else image.astype(np.float32)
    return np.dstack([image] * 3) if colour else image
