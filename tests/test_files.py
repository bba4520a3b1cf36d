"""Images and archives, as people really save them."""

import io
import struct
import time
import zlib
from pathlib import Path

import cv2
import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydicom import uid
from saved_files import SECRETS, as_dicom, by_pillow, encoded, write, zipped

from kneelab import KneelabError, grading, images, phantoms
from kneelab.commands import cli
from kneelab.images import archives, many_files

KNEE = phantoms.of_grade(3).image
DEEP = KNEE.astype(np.uint16) * 16


def turned_by_exif(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn me clockwise"
    return by_pillow(Image.fromarray(np.rot90(KNEE)), kind, exif=exif.tobytes(), quality=97)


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
    "packed.dcm": as_dicom(DEEP, syntax=uid.RLELossless),
    "JPEG Lossless": as_dicom(DEEP, syntax=uid.JPEGLosslessSV1),
    "JPEG Lossless 6": as_dicom(DEEP, syntax=uid.JPEGLossless),
    "JPEG-LS": as_dicom(DEEP, syntax=uid.JPEGLSLossless),
    "JPEG 2000": as_dicom(DEEP, syntax=uid.JPEG2000Lossless),
    "no preamble": as_dicom(DEEP)[132:],
    "no preamble or syntax": as_dicom(DEEP, old=True),
    "inverse.dcm": as_dicom(4095 - DEEP, PresentationLUTShape="INVERSE"),
    "inverse, said twice.dcm": as_dicom(4095 - DEEP, "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "thumbnail last.tif": cv2.imencodemulti(".tif", [DEEP, KNEE[::4, ::4]])[1].tobytes(),
    "thumbnail first.tif": cv2.imencodemulti(".tif", [KNEE[::2, ::2], DEEP])[1].tobytes(),
    "ImageJ.tif": by_pillow(Image.fromarray(DEEP), "TIFF", tiffinfo={50838: 12, 50839: b"IJIJ"}),
    "IMG_0001.HEIC": by_pillow(Image.fromarray(KNEE), "HEIF", quality=-1),
    "old.gif": by_pillow(Image.fromarray(KNEE), "GIF"),
}
CHANGED = {
    "negative.png": encoded(".png", 255 - KNEE),
    "turned.JPG": turned_by_exif("JPEG"),
    "turned.heic": turned_by_exif("HEIF"),
    "12-bit JPEG": as_dicom(DEEP, syntax=uid.JPEGExtended12Bit),
    "tall pixels.dcm": as_dicom(cv2.resize(DEEP, (448, 224)), ImagerPixelSpacing=[0.2, 0.1]),
    "large.jpeg": encoded(".jpg", cv2.resize(KNEE, (900, 900), interpolation=cv2.INTER_CUBIC)),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_copy_has_the_same_pixels_up_to_exposure(name, tmp_path, capfd):
    picture = images.read(write(tmp_path, {name: LOSSLESS[name]}) / name)
    assert picture.dtype == np.uint8 and np.corrcoef(picture.ravel(), KNEE.ravel())[0, 1] > 0.9999
    assert images.find(tmp_path) == [tmp_path / name] and capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["turned.JPG", "turned.heic", "12-bit JPEG"])
def test_lossy_copy_is_upright_and_close(name, tmp_path):
    picture = images.read(write(tmp_path, {name: CHANGED[name]}) / name)
    assert np.corrcoef(picture.ravel(), KNEE.ravel())[0, 1] > 0.998


@pytest.mark.parametrize("model", ["classroom", "best"])
def test_same_knee_gets_the_same_grade_however_it_is_saved(model, tmp_path):
    table = grading.grade_files([write(tmp_path, LOSSLESS | CHANGED)], model)
    assert len(table) == len(LOSSLESS | CHANGED) and table.grade.nunique(dropna=False) == 1
    assert np.ptp(table[grading.PROBABILITIES].to_numpy(), axis=0).max() < 0.1


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.png", b"", "is empty"),
        ("brain.nii.gz", b"x", r"in the \.nii\.gz format"),
        ("raw.DNG", LOSSLESS["16-bit.TIFF"], r"in the \.DNG format"),
        ("IM1", as_dicom(DEEP, syntax=uid.DeflatedExplicitVRLittleEndian), "as Deflated"),
        ("IM2", LOSSLESS["JPEG-LS"].replace(b"1.2.4.80", b"1.2.4.94"), "as JPIP"),
        ("IM3", LOSSLESS["JPEG-LS"].replace(b"10008.1.2.4.80", b"99999.1.2.4.80"), "maker's own"),
        ("IM4", LOSSLESS["JPEG Lossless"][:-999], "DICOM file that is cut short"),
        ("IM5", LOSSLESS["plain.png"][:-999], "cut short, damaged, or not a usual kind of PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_picture_is_listed_with_its_true_reason(name, content, reason, tmp_path):
    write(tmp_path, {name: content, "notes.txt": b"x", "viewer.dat": b"\x02" + bytes(200)})
    assert images.find(tmp_path) == [tmp_path / name]
    with pytest.raises(KneelabError, match=reason):
        images.read(tmp_path / name)


def test_locked_folder_is_named_and_the_rest_go_on(tmp_path, monkeypatch):
    names = ["a.png", "locked/b.png", "lost+found/c.png", "z.png"]
    write(tmp_path, dict.fromkeys(names, LOSSLESS["plain.png"]))

    def locked(method):  # since no mode keeps root out
        def refuse(path, *arguments):
            if path.name in ("locked", "lost+found"):
                raise PermissionError(13, "Permission denied")
            return method(path, *arguments)

        return refuse

    for method in ("iterdir", "open"):
        monkeypatch.setattr(Path, method, locked(getattr(Path, method)))
    table = many_files.run(
        [tmp_path], lambda pictures: pd.DataFrame({"note": [""] * len(pictures)})
    )
    assert [Path(file).name for file in table.file] == ["a.png", "locked", "z.png"]
    assert table.note.tolist() == ["", "The file cannot be read: Permission denied", ""]


@pytest.mark.parametrize("cores", [1, 64])
def test_pixels_in_hand_do_not_grow_with_the_cores(cores, tmp_path, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(many_files, "PIXELS_AHEAD", 2.5 * KNEE.size)
    monkeypatch.setattr(many_files, "BYTES_AT_ONCE", KNEE.size)
    started, ahead = [], []
    monkeypatch.setattr(images.reading, "read", lambda *_: started.append(1) or KNEE)

    def judge(pictures):
        time.sleep(0.01)  # reading gets as far ahead as it may
        ahead.append(len(started) - len(ahead))
        return pd.DataFrame({"note": [""]})

    knee = write(tmp_path, {"a": LOSSLESS["plain.png"]}) / "a"
    assert len(many_files.judge_each([knee] * 20, judge)) == 20 and max(ahead) <= 2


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
    assert (
        table.note[table.grade.isna()].str.contains(r"is empty$|cut short|holds \d pictures").all()
    )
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
        as_dicom(DEEP, PixelAspectRatio=[5000, 1]),
    ],
    ids=["large", "vast", "DICOM", "once its pixels are square"],
)
def test_huge_picture_is_refused_before_it_is_decoded(content, tmp_path, monkeypatch):
    monkeypatch.delattr(cv2, "imdecodemulti")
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


def test_only_the_wanted_files_of_an_archive_count(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    write(tmp_path, {"a.zip": zipped({"x\\small.png": bytes(9), "x/large.h5": bytes(99)})})
    archives.unpack(tmp_path / "a.zip", tmp_path / "inside", lambda name: name.suffix == ".png")
    assert list((tmp_path / "inside").rglob("*.*")) == [tmp_path / "inside/x/small.png"]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES"])
def test_huge_archive_is_refused_before_it_is_unpacked(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, 1)
    write(tmp_path, {"a.zip": zipped({"a": bytes(9), "b": bytes(9)})})
    with pytest.raises(KneelabError, match="unpacks to over"):
        archives.unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert not (tmp_path / "inside").exists()
