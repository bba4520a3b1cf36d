"""Runs that the released versions wrote (tools/write_released_runs.py) open, and go on."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from write_released_runs import RELEASES, TARGET, columns

from kneelab import KneelabError, backend, freezing, models, results, runs, training
from kneelab.grading import PROBABILITIES, Grader
from kneelab.knees import Knees

each_format = pytest.mark.parametrize("version", RELEASES)


def knees_for(folder):
    return Knees(*columns(), real=False, raw=runs.read(folder).recipe.raw)


@each_format
@pytest.mark.parametrize("state", ["whole", "half"])
def test_run_gives_the_probabilities_and_grades_that_it_gave(version, state):
    folder = TARGET / f"format-{version}-{state}"
    then = pd.read_csv(folder.with_suffix(".csv"))
    now = Grader(folder).grade(columns()[0][40:], cropped=True)
    assert then[PROBABILITIES].std().max() > 1e-4
    np.testing.assert_allclose(now[PROBABILITIES], then[PROBABILITIES], atol=2e-6)
    assert list(now.grade) == list(then.grade)


@each_format
def test_half_finished_run_ends_as_the_released_code_ended_it(version, tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "fastest_precision", lambda: "float32")
    folder = shutil.copytree(TARGET / f"format-{version}-half", tmp_path / "run")
    whole, knees = runs.read(TARGET / f"format-{version}-whole"), knees_for(folder)
    assert len(runs.read(folder).history) == 2
    run = training.train(whole.recipe, knees[:40], knees[40:], folder)
    ours, theirs = (pd.DataFrame(r.history)[["loss", "val_loss"]] for r in (run, whole))
    np.testing.assert_allclose(ours, theirs, atol=5e-3)
    assert (run.kept_epoch, run.rule) == (whole.kept_epoch, "prior-adjusted")


def test_frozen_run_is_still_frozen_and_can_gain_predictions(tmp_path):
    folder = shutil.copytree(TARGET / "format-3-whole", tmp_path / "run")
    knees, record = knees_for(folder), (folder / "run.json").read_bytes()
    with pytest.raises(KneelabError, match="Repeat the call"):
        results.probabilities(folder)
    training.train(runs.read(folder).recipe, knees[:40], knees[40:], folder)
    expected = models.predict(models.load(folder), knees.images[40:])
    np.testing.assert_allclose(results.probabilities(folder), expected, atol=1e-4)
    assert (folder / "run.json").read_bytes() == record

    test = replace(knees[:8], images=knees.images[:8] // 2)
    assert list(freezing.test_grades(folder, test)) == list(Grader(folder).grade_crops(test.images))
