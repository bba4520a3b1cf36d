import numpy as np
import pytest

from kneelab import phantoms
from kneelab.data import augmentation, preprocessing

KNEES = [phantoms.of_grade(seed % 5, seed).image for seed in range(10)]


@pytest.mark.parametrize("knee", KNEES)
def test_negative_gives_the_same_image(knee):
    assert (preprocessing.preprocess(255 - knee) == preprocessing.preprocess(knee)).all()
    assert (preprocessing.correct_inversion(knee) == knee).all()


def test_one_image_and_a_batch_are_measured_alike():
    knees = np.stack([KNEES[0], 255 - KNEES[1]])
    together = preprocessing.centre_and_sides(knees[..., None], lambda x: x.mean(axis=(1, 2, 3)))
    assert np.transpose(together) == pytest.approx(
        np.array([*map(preprocessing.centre_and_sides, knees)])
    )


def test_settings_cannot_be_changed_under_loaded_knees():
    with pytest.raises(TypeError):
        preprocessing.SETTINGS["tiles"] = 4


def test_stretch_is_linear_between_the_joints_percentiles():
    image = np.random.default_rng(0).integers(90, 160, (224, 224), np.uint8)
    image[:40] = 0  # outside the joint, so it must not count
    expected = np.interp(image, np.percentile(image[40:184, 40:184], [1, 99]), [0, 255])
    assert np.abs(preprocessing.stretch(image) - expected).max() <= 1


def test_flat_image_does_not_divide_by_zero():
    assert np.ptp(preprocessing.preprocess(np.full((224, 224), 7, np.uint8))) == 0


def spot_after(**change):
    image = np.zeros((224, 224), np.uint8)
    image[110:114, 160:164] = 255  # 50 pixels right of the centre
    moved = augmentation.transform(image, **change)
    return [np.average(axis, weights=moved) - 111.5 for axis in np.indices(moved.shape)]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({}, (0, 50)),
        ({"flip": True}, (0, -50)),
        ({"degrees": 10}, (-50 * np.sin(np.radians(10)), 50 * np.cos(np.radians(10)))),
        ({"zoom": 1.1}, (0, 55)),
        ({"right": 0.05, "down": -0.05}, (-11.2, 61.2)),
    ],
)
def test_geometry(change, place):
    assert spot_after(**change) == pytest.approx(place, abs=0.2)


def test_brightness_saturates_at_both_ends():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    for brightness in (-0.1, 0.1):
        changed = augmentation.transform(ramp, brightness=brightness, contrast=1.1)
        expected = ((ramp - 127.5) * 1.1 + 127.5 + 255 * brightness).clip(0, 255)
        assert np.abs(changed - expected).max() <= 1


def test_random_changes_fill_the_published_ranges(monkeypatch):
    monkeypatch.setattr(augmentation, "transform", lambda image, **change: change)
    rng = np.random.default_rng(0)
    draws = [augmentation.augment(KNEES[0], rng) for _ in range(2000)]
    ranges = {"degrees": (-10, 10), "zoom": (0.9, 1.1), "contrast": (0.9, 1.1), "flip": (0, 1)}
    ranges |= {"right": (-0.05, 0.05), "down": (-0.05, 0.05), "brightness": (-0.1, 0.1)}
    for name, ends in ranges.items():
        values = [float(draw[name]) for draw in draws]
        assert (min(values), max(values)) == pytest.approx(ends, abs=np.ptp(ends) / 100)
