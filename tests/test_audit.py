from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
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


def test_copies_share_a_group_and_other_knees_do_not(knees):
    images = list(knees.images[:60:2])  # one knee of each patient
    images += [images[3], augmentation.transform(images[3], degrees=5, zoom=1.05)]
    images += [augmentation.transform(images[7], flip=True, brightness=0.05)]
    images += [cv2.resize(images[9][14:, 6:-8], (300, 300))]
    assert audit.copies(images).tolist() == [*range(30), 3, 3, 7, 9]
    assert len(audit.copies([])) == 0 and audit.copies(images[:1]).tolist() == [0]


def test_patients_two_knees_stay_apart_even_if_one_is_copied(knees):
    images, patients = [*knees.images[:20], knees.images[5]], [*knees.patients[:20], -1]
    assert audit.copies(images, patients).tolist() == [*range(20), 5]


def test_people_are_joined_along_a_chain_of_copies():
    joined = audit.people(list("abbccd"), films=[0, 0, 1, 1, 2, 3])
    assert len(set(joined[:5])) == 1 and joined[5] == "d"


@pytest.mark.parametrize("seed", range(3))
def test_folds_keep_patients_and_copies_whole_and_share_out_the_grades(seed, knees):
    twice = knees[[*range(100), *range(0, 20, 2)]]
    twice = replace(twice, patients=np.r_[twice.patients[:100], -1 - np.arange(10)])
    fold = audit.folds(twice, count=4, seed=seed)
    assert (fold[:100:2] == fold[1:100:2]).all() and (fold[100:] == fold[:20:2]).all()
    counts = pd.crosstab(twice.grades, fold)
    assert counts.shape[1] == 4 and (counts.max(axis=1) - counts.min(axis=1)).max() <= 3


def test_folds_follow_the_seed_and_need_enough_people(knees):
    first, again, other = (audit.folds(knees[:40], seed=seed).tolist() for seed in (0, 0, 1))
    assert first == again != other
    for count in (1, 4):
        with pytest.raises(KneelabError, match=f"Cannot make {count} folds"):
            audit.folds(knees[:6], count)
