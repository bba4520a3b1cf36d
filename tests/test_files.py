"""Images and archives, as people really save them."""

import io
import struct
import zipfile
import zlib

import cv2
import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image

from kneelab import KneelabError, grading, images, phantoms
from kneelab.commands import cli
from kneelab.images import archives

KNEE = phantoms.of_grade(3).image
DEEP = KNEE.astype(np.uint16) * 16
SECRETS = {"PatientName": "Secretson^Ann", "PatientID": "SECRET-77", "PatientBirthDate": "19510203"}


def encoded(suffix, image):
    return cv2.imencode(suffix, image)[1].tobytes()


def by_pillow(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def as_dicom(pixels, kind="MONOCHROME2", bits=12, compress=False, **fields):
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.ComputedRadiographyImageStorage, "1.2.3"
    scan.set_pixel_data(pixels, kind, bits)
    scan.update(SECRETS | fields)
    if compress:
        scan.compress(pydicom.uid.RLELossless)
    scan.save_as(buffer := io.BytesIO(), enforce_file_format=True)
    return buffer.getvalue()


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn me clockwise"
    return by_pillow(Image.fromarray(np.rot90(KNEE)), "JPEG", exif=exif, quality=97)


def shuffled_palette():
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[KNEE]).convert("P")
    image.putpalette(np.repeat(order, 3).tolist())
    return by_pillow(image, "PNG")


LOSSLESS = {
    "plain.png": encoded(".png", KNEE),
    "12-bit.png": encoded(".png", DEEP),
    "16-bit.PNG": encoded(".png", KNEE.astype(np.uint16) * 257),
    "12-bit colour.png": encoded(".png", np.dstack([DEEP] * 3)),
    "16-bit.TIFF": encoded(".tif", DEEP + 20_000),
    "float.tif": encoded(".tif", np.float32(KNEE / 255)),
    "colour.bmp": encoded(".bmp", np.dstack([KNEE] * 3)),
    "alpha.png": encoded(".png", cv2.cvtColor(KNEE, cv2.COLOR_GRAY2BGRA)),
    "palette.png": shuffled_palette(),
    "genou droit é 膝.png": encoded(".png", KNEE),
    "no suffix": encoded(".png", KNEE),
    "wrong suffix.dcm": encoded(".png", KNEE),
    "two.DCM": as_dicom(DEEP),
    "IM000001": as_dicom(4095 - DEEP, "MONOCHROME1"),
    "1.2.840.113619": as_dicom(255 - KNEE, "MONOCHROME1", 8),
    "signed.dcm": as_dicom(DEEP.astype(np.int16) - 2048),
    "rescaled.dcm": as_dicom(4095 - DEEP, RescaleSlope=-2, RescaleIntercept=9000),
    "blanks.dcm": as_dicom(
        DEEP, RescaleSlope=None, RescaleIntercept=0, WindowCenter=0, WindowWidth=0
    ),
    "saved from a website.jpg": by_pillow(Image.fromarray(KNEE), "WEBP", lossless=True),
    "colour.dcm": as_dicom(np.dstack([KNEE] * 3), "RGB", 8),
    "packed.dcm": as_dicom(DEEP, compress=True),
}
CHANGED = {
    "negative.png": encoded(".png", 255 - KNEE),
    "turned.JPG": turned_by_exif(),
    "large.jpeg": encoded(".jpg", cv2.resize(KNEE, (900, 900), interpolation=cv2.INTER_CUBIC)),
}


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


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_copy_has_the_same_pixels_up_to_exposure(name, tmp_path):
    picture = images.read(write(tmp_path, {name: LOSSLESS[name]}) / name)
    assert picture.dtype == np.uint8 and np.corrcoef(picture.ravel(), KNEE.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("model", ["classroom", "best"])
def test_same_knee_gets_the_same_grade_however_it_is_saved(model, tmp_path):
    table = grading.grade_files([write(tmp_path, LOSSLESS | CHANGED)], model)
    assert len(table) == len(LOSSLESS | CHANGED) and table.grade.nunique(dropna=False) == 1
    assert np.ptp(table[grading.PROBABILITIES].to_numpy(), axis=0).max() < 0.1


def test_dicom_window_is_applied_before_the_inversion(tmp_path):
    stored = np.tile(np.array([0, 1000, 1500, 2000, 4095], np.uint16), (2, 1))
    write(tmp_path, {"a": as_dicom(stored, "MONOCHROME1", WindowCenter=1500, WindowWidth=1000)})
    np.testing.assert_allclose(images.read(tmp_path / "a")[0], [255, 255, 127, 0, 0], atol=1)


def test_batch_explains_each_failure_and_tells_nothing_of_a_patient(tmp_path, capfd):
    whole = {
        "png": LOSSLESS["plain.png"],
        "jpg": CHANGED["turned.JPG"],
        "tif": LOSSLESS["16-bit.TIFF"],
        "bmp": LOSSLESS["colour.bmp"],
        "dcm": LOSSLESS["two.DCM"],
    }
    files = {f"good.{kind}": content for kind, content in whole.items()}
    for kind, content in whole.items():
        files |= {f"cut{n}.{kind}": content[:n] for n in (0, 20, 400, len(content) * 4 // 5)}
    files["film.dcm"] = as_dicom(np.stack([DEEP] * 3))
    files["pages.tif"] = cv2.imencodemulti(".tif", [KNEE, KNEE])[1].tobytes()
    litter = {
        "__MACOSX/._good.png": b"x",
        ".DS_Store": b"x",
        ".ipynb_checkpoints/a.png": whole["png"],
    }
    assert cli.main(["grade", str(write(tmp_path, files | litter)), "--model", "classroom"]) == 1

    printed = capfd.readouterr()
    table = pd.read_csv(io.StringIO(printed.out))
    assert len(table) == len(files) and "Skipped 3" in printed.err
    assert (table.grade.notna() == table.file.str.contains(r"good\.")).all()
    assert table.note[table.grade.isna()].str.contains(r"cut short|holds \d pictures").all()
    assert not any(secret in printed.out + printed.err for secret in [*SECRETS.values(), "Secret"])


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    real = LOSSLESS["plain.png"]
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


@pytest.mark.parametrize(
    "content",
    [
        png_that_claims(8000, 8000),
        png_that_claims(60_000, 60_000),
        as_dicom(DEEP, Rows=9000, Columns=9000),
    ],
    ids=["large", "vast", "DICOM"],
)
def test_huge_picture_is_refused_before_it_is_decoded(content, tmp_path, monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(KneelabError, match="50 million pixels"):
        images.read(write(tmp_path, {"huge": content}) / "huge")


def test_huge_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(images.reading, "MAX_BYTES", 1000)
    assert "over the limit" in images.read_or_note(write(tmp_path, LOSSLESS) / "plain.png")


@pytest.mark.parametrize(
    "name", ["../out.png", "a/../../out.png", "..\\out.png", "/out.png", "C:/out.png"]
)
def test_archive_cannot_write_outside_its_folder(name, tmp_path):
    write(tmp_path, {"a.zip": zipped({"fine.png": b"x", name: b"x"})})
    with pytest.raises(KneelabError, match="leads out"):
        archives.unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert [path.name for path in tmp_path.rglob("*")] == ["a.zip"]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES"])
def test_huge_archive_is_refused_before_it_is_unpacked(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, 1)
    write(tmp_path, {"a.zip": zipped({"a": bytes(9), "b": bytes(9)})})
    with pytest.raises(KneelabError, match="unpacks to over"):
        archives.unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert not (tmp_path / "inside").exists()
