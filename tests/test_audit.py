import cv2
import numpy as np
import pytest

from kneelab import KneelabError, audit, data
from kneelab.data import augmentation


@pytest.fixture
def knees():
    return data.load("val", phantom=True)


def test_clean_splits_raise_no_alarm(knees):
    leaks = audit.dataset(knees.images, ["a"] * 150 + ["b"] * 50, knees.patients)
    assert leaks.empty and audit.summary(leaks).empty


def test_each_kind_of_leak_is_found_in_a_folder(knees, tmp_path):
    files = {f"train/{n % 5}/{9000000 + n}L.png": knees.images[n] for n in range(30)}
    files |= {
        "test/0/9000003R.png": knees.images[40],
        "test/1/copy.png": knees.images[4],
        "test/2/recut.jpg": cv2.resize(knees.images[5][14:, 6:-8], (300, 300)),
        "test/2/mirrored.png": augmentation.transform(knees.images[6], flip=True, degrees=5),
        "test/3/new.png": knees.images[41],
    }
    for name, image in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / name), image)
    leaks = audit.folder(tmp_path)
    assert sorted(zip(leaks.finding, leaks["other image"].str[-6], strict=True)) == [
        ("exact duplicate", "4"),
        ("near duplicate", "5"),
        ("near duplicate", "6"),
        ("shared patient", "3"),
    ]
    assert audit.summary(leaks).loc["test", "train"].tolist() == [1, 1, 2]
    assert "shared patient" not in set(audit.folder(tmp_path, patient=None).finding)
    with pytest.raises(KneelabError, match="holds a patient"):
        audit.folder(tmp_path, patient="ID-")


def test_blank_images_and_a_single_split():
    blanks = [np.full((50, 70), grey, np.uint8) for grey in (0, 9)]
    assert audit.dataset(blanks, ["a", "b"]).empty
    with pytest.raises(KneelabError, match="at least two"):
        audit.dataset(blanks, ["a", "a"])
