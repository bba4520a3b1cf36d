import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from kneelab import KneelabError, data, images
from kneelab.data import cache, chen, preprocessing


@pytest.fixture
def named(miniature, monkeypatch):
    monkeypatch.setenv("KNEELAB_DATA", str(miniature))
    return miniature


def test_images_stay_with_their_labels(named):
    knees = data.load("val")
    assert knees.real and knees.grades.tolist() == [4, 3, 2, 1, 0]
    for image, grade, patient in zip(knees.images, knees.grades, knees.patients, strict=True):
        assert (image == cv2.imread(str(named / f"val/{grade}/{patient}L.png"), 0)).all()


def test_second_load_is_a_read_only_map_that_decodes_nothing(named, monkeypatch):
    first = data.load("train", raw=False).images
    monkeypatch.setattr(images.reading, "read", None)
    second = data.load("train", raw=False).images
    assert (first == second).all() and second.dtype == np.uint8
    assert isinstance(second.base, np.memmap) and not second.flags.writeable


def test_cache_notices_a_changed_file(named):
    before = data.load("train", raw=False).images.copy()
    cv2.imwrite(str(next(named.glob("train/4/*"))), before[3])
    changed = (data.load("train", raw=False).images != before).any(axis=(1, 2))
    assert changed.tolist() == [True, False, False, False, False]


def test_other_settings_reach_the_pixels_and_the_cache(named, monkeypatch):
    data.load("train", raw=False)
    monkeypatch.setattr(preprocessing, "SETTINGS", {"percentile": 5, "clip_limit": 4, "tiles": 2})
    stretched = [preprocessing.stretch(image, 5) for image in data.load("train", raw=True).images]
    expected = [cv2.createCLAHE(4, (2, 2)).apply(image) for image in stretched]
    assert (data.load("train", raw=False).images == expected).all()


def test_cache_outlives_times_cut_to_seconds_as_on_binder(named):
    built = data.load("train").images.base.filename
    for path in named.rglob("*.png"):
        os.utime(path, (0, int(path.stat().st_mtime)))
    assert data.load("train").images.base.filename == built


def test_kernel_that_cannot_replace_a_mapped_file_uses_it(monkeypatch):
    """As on Windows, when another kernel has finished the same images first."""

    def refused(draft, path):
        if not Path(path).exists() and other_kernel_has_finished:
            shutil.copyfile(draft, path)
        raise PermissionError

    def load():
        return cache.images("mapped", None, 2, lambda row: np.full((224, 224), row, np.uint8))

    monkeypatch.setattr(Path, "replace", refused)
    other_kernel_has_finished = False
    with pytest.raises(PermissionError):
        load()
    other_kernel_has_finished = True
    assert load().mean(axis=(1, 2)).tolist() == [0, 1]


def test_cut_cache_is_rebuilt(named):
    knees = data.load("train", raw=False)
    before, path = knees.images.copy(), knees.images.base.filename
    del knees
    path.write_bytes(b"cut")
    assert (data.load("train", raw=False).images == before).all()


def test_unreadable_file_is_named(named):
    next(named.glob("train/1/*")).write_bytes(b"")
    with pytest.raises(KneelabError, match=r"9000003L\.png is empty"):
        data.load("train", raw=False)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda folder: shutil.rmtree(folder / "test"), "no folder test/0"),
        (lambda folder: next(folder.glob("val/3/*")).unlink(), "holds 0 X-rays and should hold 1"),
    ],
)
def test_wrong_setting_is_an_error_and_never_phantoms(named, damage, message):
    damage(named)
    with pytest.raises(KneelabError, match=f"{message}.*KNEELAB_DATA"):
        data.load("train", raw=False)


def test_litter_beside_the_images_is_ignored(named):
    (named / "train/0/._9000004L.png").write_bytes(b"")
    (named / "train/0/.ipynb_checkpoints").mkdir()
    assert len(data.load("train", raw=False)) == 5


def test_phantoms_stand_in_when_nothing_is_there(destination):
    assert chen.locate() is None
    assert data.load("val", raw=False).source == "phantoms"


def test_larger_copies_of_the_crops_load_as_the_same_knees(miniature, monkeypatch):
    monkeypatch.setenv("KNEELAB_DATA", str(miniature))
    expected = data.load("val").images.astype(int)
    for path in miniature.glob("val/*/*.png"):
        cv2.imwrite(str(path), cv2.resize(cv2.imread(str(path)), (299, 299)))
    assert np.abs(data.load("val").images - expected).mean() < 1
