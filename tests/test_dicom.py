"""DICOM's compressions, on files that others wrote, and on damaged ones."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid
from saved_files import ENCODERS, as_dicom, write

from kneelab import KneelabError, images, phantoms

THEIRS = Path(pydicom.__file__).parent / "data" / "test_files"  # those that its wheel carries
DEEP = phantoms.of_grade(3).image[::2, ::2].astype(np.uint16) * 16


@pytest.mark.parametrize(
    ("packed", "plain"),
    [
        ("MR_small_jpeg_ls_lossless", "MR_small"),
        ("MR_small_jp2klossless", "MR_small"),
        ("MR_small_bigendian", "MR_small"),
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle"),  # JPEG Lossless
    ],
)
def test_lossless_compression_gives_the_plain_pixels(packed, plain):
    found, expected = (images.read(THEIRS / f"{name}.dcm", True) for name in (packed, plain))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("packed", "other"),
    [
        ("JPGExtended", "JPEG2000"),  # 12-bit JPEG
        ("SC_rgb_jls_lossy_line", "SC_rgb_rle"),
        ("SC_ybr_full_422_uncompressed", "SC_rgb_rle"),
        ("SC_rgb_dcmtk_+eb+cr", "SC_rgb_rle"),
        ("SC_rgb_dcmtk_+eb+cy+s4", "SC_rgb_rle"),
    ],
)
def test_lossy_compression_is_close_to_another_copy(packed, other):
    found, expected = (images.read(THEIRS / f"{name}.dcm", True) for name in (packed, other))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.94


def test_report_is_skipped_in_a_folder(tmp_path):
    write(tmp_path, {"SR1": (THEIRS / "reportsi.dcm").read_bytes()})
    assert images.find(tmp_path) == []
    assert images.read_or_note(tmp_path / "SR1").endswith("a DICOM file that holds no image")


@pytest.mark.parametrize(
    ("fields", "shape"),
    [
        ({"PixelSpacing": [0.2, 0.1]}, (224, 112)),
        ({"PixelSpacing": None, "ImagerPixelSpacing": [0.1, 0.15]}, (112, 168)),
        ({"PixelAspectRatio": [3, 2]}, (168, 112)),
        ({"PixelSpacing": [0.1, 0.1001]}, (112, 112)),
        ({"PixelSpacing": [0, 0]}, (112, 112)),
    ],
)
def test_pixels_are_made_square(fields, shape, tmp_path):
    assert images.read(write(tmp_path, {"a": as_dicom(DEEP, **fields)}) / "a").shape == shape


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_frame_that_is_cut_or_larger_than_stated_is_refused(syntax, tmp_path):
    half = bytes(ENCODERS[syntax](DEEP, 12))[:2000]
    files = {
        "cut": as_dicom(DEEP, syntax=syntax, PixelData=pydicom.encaps.encapsulate([half])),
        "larger": as_dicom(DEEP, syntax=syntax, Rows=50),
    }
    for name in files:
        with pytest.raises(KneelabError, match="cut short or damaged"):
            images.read(write(tmp_path, files) / name)


def test_damaged_files_neither_end_the_process_nor_print(tmp_path):
    random = np.random.default_rng(0)
    for syntax in [*ENCODERS, uid.RLELossless, None]:
        whole = np.frombuffer(as_dicom(DEEP, syntax=syntax), np.uint8)
        for number in range(60):
            damaged = whole.copy()
            reach = random.choice([800, len(whole)])  # the headers, or anywhere
            damaged[random.integers(132, reach, 3)] = random.integers(0, 256, 3)
            write(tmp_path, {f"{syntax}-{number}": damaged.tobytes()})
    program = (
        "import logging, pathlib, sys; from kneelab import images; logging.basicConfig()\n"
        "notes = map(images.read_or_note, pathlib.Path(sys.argv[1]).iterdir())\n"
        "print(*(note for note in notes if isinstance(note, str)))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "damaged" in done.stdout and "secret" not in done.stdout.lower()
