"""A learner's own dataset, from folders to a frozen test."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from kneelab import KneelabError, datasets, freezing, phantoms, runs
from kneelab.commands import cli
from kneelab.recipes import RECIPES
from kneelab.runs import catalogue

COHORT = phantoms.cohort("train")[:60]
KNEES = {
    f"{9000000 + row // 2}{side}.png": (grade, row // 2)
    for row, (grade, _, side) in enumerate(COHORT)
}


@pytest.fixture(scope="module")
def pictures():
    return [cv2.imencode(".png", phantoms.radiograph(*knee))[1].tobytes() for knee in COHORT]


@pytest.fixture
def arrange(tmp_path, pictures):
    def arrange(place, name="knees"):
        for (file, labels), content in zip(KNEES.items(), pictures, strict=True):
            (path := tmp_path / name / place(*labels) / file).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_bytes(content)
        return tmp_path / name

    return arrange


def test_fine_tuning_starts_from_the_shipped_model_and_is_tested_only_frozen(
    arrange, tmp_path, monkeypatch
):
    folder, run = arrange(lambda grade, _: str(grade)), tmp_path / "run"
    monkeypatch.setitem(
        RECIPES, "fine-tune", replace(RECIPES["fine-tune"], epochs=1, optimizer="adam")
    )
    assert cli.main(["train", "fine-tune", "--images", str(folder), "--out", str(run)]) == 0
    ours, theirs = (
        runs.load_model(f).get_weights()[0] for f in (run, catalogue.SHIPPED_RUNS / "classroom")
    )
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99

    test = datasets.load(datasets.read(folder))[0]["test"]
    with pytest.raises(KneelabError, match="not frozen"):
        freezing.test_grades(run, test)
    assert freezing.freeze(run, test) == freezing.freeze(run, test)
    assert pd.Series(freezing.test_grades(run, test)).between(0, 4).sum() == len(test)
    relabelled = replace(test, grades=4 - test.grades)
    for step in (freezing.test_grades, freezing.freeze):
        with pytest.raises(KneelabError, match=r"test knees"):
            step(run, relabelled)
    shutil.copyfile(catalogue.SHIPPED_RUNS / "classroom" / runs.WEIGHTS, run / runs.WEIGHTS)
    with pytest.raises(KneelabError, match="model has changed"):
        freezing.test_grades(run, test)
