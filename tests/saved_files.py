"""Ways to save a picture, for the tests of the reader."""

import io
import zipfile

import cv2
import imagecodecs
import pydicom
from pydicom import uid

SECRETS = {"PatientName": "Secretson^Ann", "PatientID": "SECRET-77", "PatientBirthDate": "19510203"}
ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLossless: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, lossless=True, predictor=6, bitspersample=bits
    ),
    uid.JPEGExtended12Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, level=98, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda pixels, bits: imagecodecs.jpegls_encode(pixels),
    uid.JPEG2000Lossless: lambda pixels, bits: imagecodecs.jpeg2k_encode(
        pixels, codecformat="j2k", reversible=True, bitspersample=bits
    ),
}


def encoded(suffix, image):
    return cv2.imencode(suffix, image)[1].tobytes()


def by_pillow(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def as_dicom(pixels, kind="MONOCHROME2", bits=12, syntax=None, old=False, **fields):
    """An `old` file has no preamble, and does not say how it is encoded."""
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = uid.ComputedRadiographyImageStorage, "1.2.3"
    scan.set_pixel_data(pixels, kind, bits)
    if syntax in ENCODERS:
        scan.PixelData = pydicom.encaps.encapsulate([bytes(ENCODERS[syntax](pixels, bits))])
        scan["PixelData"].VR = "OB"
    elif syntax == uid.RLELossless:
        scan.compress(syntax)
    scan.file_meta.TransferSyntaxUID = syntax or uid.ExplicitVRLittleEndian
    scan.update(SECRETS | fields)
    if old:
        del scan.file_meta
    scan.save_as(buffer := io.BytesIO(), enforce_file_format=not old, implicit_vr=old or None)
    return buffer.getvalue()


def voi_table(entries, bits):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [len(entries), 0, bits])
    table.add_new("LUTData", "US", [int(entry) for entry in entries])
    return [table]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
