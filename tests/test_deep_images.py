"""Whatever else is in a deep image, the knee keeps its grey levels."""

import cv2
import numpy as np
import pytest
from saved_files import as_dicom, encoded, voi_table, write

from kneelab import images, phantoms
from kneelab.images.grey_levels import to_8_bits

RANDOM = np.random.default_rng(0)
KNEE = phantoms.of_grade(3).image
WIDENED = KNEE.astype(np.uint16) * 16
TRULY_DEEP = WIDENED + RANDOM.integers(0, 16, KNEE.shape, np.uint16)
LETTERS = cv2.putText(np.zeros_like(KNEE), "R", (5, 40), 0, 1.3, 255, 3, cv2.LINE_AA) / 255


def painted(image, place, value):
    image = image.copy()
    image[place] = value
    return image


SPOILT = {
    "hot pixel": lambda image: painted(image, np.s_[5, 5], 65535),
    "warm pixel": lambda image: painted(image, np.s_[5, 5], 5003),
    "many hot pixels": lambda image: painted(image, np.s_[:40, 5], np.arange(40) * 1400 + 9001),
    "marker": lambda image: painted(image, np.s_[:40, :40], 65535),
    "smooth letters": lambda image: np.uint16(image * (1 - LETTERS) + 65535 * LETTERS),
    "dead pixel": lambda image: painted(image.astype(np.int16), np.s_[5, 5], -32768),
    "not a number": lambda image: painted(np.float32(image), np.s_[5, 5:7], [np.nan, np.inf]),
}


@pytest.mark.parametrize("knee", [KNEE, KNEE // 3 + 60], ids=["bright", "dull"])
@pytest.mark.parametrize(
    ("factor", "kind"),
    [
        (1, "u2"),
        (4, "u2"),
        (16, "i2"),
        (4095 / 255, "u2"),
        (256, "u2"),
        (257, "u2"),
        (1 / 255, "f4"),
    ],
)
def test_widened_copy_gets_its_own_pixels_back(knee, factor, kind):
    np.testing.assert_array_equal(to_8_bits((knee * float(factor)).astype(kind)), knee)


@pytest.mark.parametrize(("clean", "tolerance"), [(WIDENED, 0), (TRULY_DEEP, 2)], ids=["8", "12"])
@pytest.mark.parametrize("fault", SPOILT)
def test_bright_spot_changes_nothing_else(clean, tolerance, fault):
    found, expected = to_8_bits(SPOILT[fault](clean))[50:], to_8_bits(clean)[50:]
    assert np.abs(found - expected.astype(int)).max() <= tolerance


def test_deep_picture_is_stretched_in_a_straight_line():
    grey = to_8_bits(TRULY_DEEP // 2 + 20_000)
    assert np.ptp(grey) == 255 and np.corrcoef(grey.ravel(), TRULY_DEEP.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("noise", [0, 5, 200])
def test_wide_background_far_from_the_knee_leaves_it_its_greys(noise):
    film = np.uint16(RANDOM.normal(60_000, noise, (500, 500)))
    film[:224, :224] = TRULY_DEEP
    grey = to_8_bits(film)[:224, :224]
    assert np.ptp(grey) > 100 and np.corrcoef(grey.ravel(), TRULY_DEEP.ravel())[0, 1] > 0.999


def test_deep_stain_keeps_its_hue_beside_a_hot_pixel():
    stain = np.uint16(np.dstack([TRULY_DEEP * share for share in (1, 0.5, 0.25)]) + 500)
    means = to_8_bits(painted(stain, np.s_[5, 5], 65535)).mean(axis=(0, 1))
    np.testing.assert_allclose(means / means[0], stain.mean((0, 1)) / stain[..., 0].mean(), 0.01)
    assert means[0] > 100


@pytest.mark.parametrize("value", [0, 700])
def test_flat_picture_is_blank(value, tmp_path):
    write(tmp_path, {"a": encoded(".png", np.full((99, 99), value, np.uint16))})
    assert images.unusable(images.read(tmp_path / "a")) == "The picture is blank"


@pytest.mark.parametrize(
    "fields",
    [
        {"WindowCenter": 1000, "WindowWidth": 1200},
        {"WindowCenter": [3000, 500], "WindowWidth": [200, 900]},
        {"VOILUTSequence": voi_table(np.arange(4096) // 16, 8)},
    ],
    ids=["clipping window", "two windows", "8-bit table"],
)
def test_dicom_display_settings_lose_no_bone(fields, tmp_path):
    write(tmp_path, {"a": as_dicom(WIDENED, **fields)})
    np.testing.assert_array_equal(images.read(tmp_path / "a"), KNEE)


@pytest.mark.parametrize(
    ("stored", "kind", "padding"),
    [
        (WIDENED, "MONOCHROME2", [65535]),
        (WIDENED, "MONOCHROME2", [4200, 4100]),
        (WIDENED.astype(np.int16), "MONOCHROME2", [-2000]),
        (65535 - WIDENED, "MONOCHROME1", [0]),
    ],
)
def test_dicom_padding_is_black(stored, kind, padding, tmp_path):
    fields = dict(zip(["PixelPaddingValue", "PixelPaddingRangeLimit"], padding, strict=False))
    padded = np.pad(stored, 60, constant_values=sum(padding) // len(padding))
    write(tmp_path, {"a": as_dicom(padded, kind, 16, **fields)})
    np.testing.assert_array_equal(images.read(tmp_path / "a"), np.pad(KNEE, 60))
