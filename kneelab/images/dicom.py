"""The pixels of a DICOM file, and nothing else: its other fields name a patient.

pydicom's own messages can quote those fields, so none is passed on.
"""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pydicom
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from pydicom import filereader, uid
from pydicom.pixels.decoders.base import DecodeRunner

from kneelab import KneelabError
from kneelab.images import grey_levels

DAMAGED = "is a DICOM file that is cut short or damaged"
SPACINGS = ["PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"]
DECODERS: dict[uid.UID, Callable[..., np.ndarray]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg8_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys([uid.JPEG2000Lossless, uid.JPEG2000], imagecodecs.jpeg2k_decode),
    **dict.fromkeys(
        [uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K], imagecodecs.jpeg2k_decode
    ),
}
READABLE = {*DECODERS, *uid.UncompressedTransferSyntaxes, uid.RLELossless}
READABLE -= {uid.DeflatedExplicitVRLittleEndian}  # it is inflated whole, before any size is known

warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").propagate = False


def is_available(syntax: uid.UID) -> bool:
    """With `_decode`, this makes the module a plugin of pydicom's."""
    return syntax in DECODERS


def _decode(frame: bytes, runner: DecodeRunner) -> bytes:
    decoder, size = DECODERS[runner.transfer_syntax], (runner.columns, runner.rows)
    if b"\xff\xd9" not in frame:  # ends each kind of JPEG; the missing rows would be made up
        raise ValueError("The frame is cut short.")
    # A damaged frame may claim gigabytes. The other two decoders stop when `out` is too small.
    if decoder is imagecodecs.jpeg2k_decode and Jpeg2KImageFile(io.BytesIO(frame)).size != size:
        raise ValueError("The frame and the header disagree.")
    if decoder is imagecodecs.jpeg8_decode and runner.samples_per_pixel == 3:
        decoder = partial(decoder, colorspace="RGB", outcolorspace="RGB")  # as stored
    image = decoder(frame, out=bytearray(int(runner.frame_length())))
    if image.shape[1::-1] != size:
        raise ValueError("The frame and the header disagree.")
    runner.set_option("bits_allocated", 8 * image.itemsize)
    runner.set_option("planar_configuration", 0)
    return image.tobytes()


for _syntax in DECODERS:
    pydicom.pixels.get_decoder(_syntax).add_plugin("kneelab", (__name__, "_decode"))


@contextmanager
def _discreetly(problem: str = DAMAGED) -> Iterator[None]:
    try:
        yield
    except KneelabError:
        raise
    except Exception:  # a damaged file makes pydicom raise almost anything
        raise KneelabError(problem) from None


def _open(path: Path, header_only: bool = False) -> pydicom.Dataset:
    with path.open("rb") as file:
        filereader.read_preamble(file, force=True)
        meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    syntax = meta.get("TransferSyntaxUID")
    if syntax and syntax not in READABLE:
        name = syntax.name if syntax.type == "Transfer Syntax" else "a maker's own format"
        raise KneelabError(f"is a DICOM file compressed as {name}. Export it uncompressed")
    scan = pydicom.dcmread(path, stop_before_pixels=header_only, force=True)
    if not syntax:  # old scanners do not say, and pydicom has worked it out
        scan.file_meta.TransferSyntaxUID = next(
            plain
            for plain in uid.UncompressedTransferSyntaxes
            if (plain.is_implicit_VR, plain.is_little_endian) == scan.original_encoding
        )
    return scan


def _square_size(scan: pydicom.Dataset) -> tuple[int, int]:
    """Width and height once the pixels are square. The side with the longer ones gets more."""
    stated = (np.ravel(scan.get(name) or []).astype(float) for name in SPACINGS)
    tall, wide = next((pair for pair in stated if len(pair) == 2 and pair.min() > 0), (1, 1))
    if abs(tall / wide - 1) < 0.01:
        return int(scan.Columns), int(scan.Rows)
    return round(scan.Columns * max(wide / tall, 1)), round(scan.Rows * max(tall / wide, 1))


def size(path: Path) -> tuple[int, int, int]:
    """Width, height and number of frames. A report or an index has none."""
    with _discreetly():
        scan = _open(path, header_only=True)
        kind = scan.get("SOPClassUID") or scan.file_meta.get("MediaStorageSOPClassUID")
        if "Rows" not in scan and "Image" not in kind.name:
            return 0, 0, 0
        return *_square_size(scan), int(scan.get("NumberOfFrames") or 1)


def _bone_bright(stored: np.ndarray, scan: pydicom.Dataset) -> np.ndarray:
    """Windows and VOI tables are left out: made for one view, they may clip the bone to white."""
    image = stored
    if scan.get("ModalityLUTSequence"):
        image = pydicom.pixels.apply_modality_lut(stored, scan)
    # A file that says both of these means one inversion, not two.
    inverse = scan.PhotometricInterpretation == "MONOCHROME1"
    inverse |= scan.get("PresentationLUTShape") == "INVERSE"
    if inverse != ((scan.get("RescaleSlope") or 1) < 0):
        white = 2**scan.BitsStored - 1 if image is stored and image.dtype.kind == "u" else -1
        image = np.array(white).astype(image.dtype) - image
    ends = [scan.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    padding = np.array([end for end in ends if end is not None]).astype(stored.dtype)
    if len(padding):
        image[(stored >= padding.min()) & (stored <= padding.max())] = np.iinfo(image.dtype).min
    return image


def pixels(path: Path) -> np.ndarray:
    """Grey with bone bright, or RGB, in square pixels of 8 bits."""
    with _discreetly():
        scan = _open(path)
        syntax = scan.file_meta.TransferSyntaxUID
        plugin = "kneelab" if syntax in DECODERS else "pydicom" if syntax.is_compressed else ""
        options: dict[str, Any] = {"index": 0, "decoding_plugin": plugin, "as_rgb": False}
        unusual = f"{DAMAGED}, or holds an unusual kind of {syntax.name}"
        with _discreetly(unusual if plugin else DAMAGED):
            image, form = pydicom.pixels.get_decoder(syntax).as_array(scan, **options)
        del scan.PixelData  # as large again as the picture
        image = image.astype(image.dtype.newbyteorder("="), copy=False)
        if "YBR_FULL" in str(form["photometric_interpretation"]):  # pydicom's way takes gigabytes
            image = cv2.cvtColor(image.take([0, 2, 1], axis=2), cv2.COLOR_YCrCb2RGB)
        if scan.PhotometricInterpretation == "PALETTE COLOR":
            image = pydicom.pixels.apply_color_lut(image, scan)
        image = grey_levels.to_8_bits(image if image.ndim == 3 else _bone_bright(image, scan))
        return cv2.resize(image, _square_size(scan), interpolation=cv2.INTER_CUBIC)
