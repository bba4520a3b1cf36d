import shutil

import cv2
import numpy as np
import pytest

from kneelab import KneelabError, data, images
from kneelab.data import chen, preprocessing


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


def test_cache_notices_changed_settings(named, monkeypatch):
    data.load("train", raw=False)
    monkeypatch.setitem(preprocessing.SETTINGS, "clip_limit", 4.0)
    monkeypatch.setattr(preprocessing, "preprocess", np.zeros_like)
    assert not data.load("train", raw=False).images.any()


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
