import subprocess
import sys

import numpy as np
import pytest

from kneelab import KneelabError, metrics, results
from kneelab.data import chen
from kneelab.recipes import RECIPES
from kneelab.runs import catalogue
from kneelab.system import storage


@pytest.mark.parametrize(("split", "patients"), [("train", 2889), ("val", 413), ("test", 828)])
def test_table_has_the_datasets_counts(split, patients):
    knees = results.knees(split)
    assert tuple(np.bincount(knees.grade)) == chen.COUNTS[split]
    assert knees.patient.nunique() == patients


def on_test(*names):
    answers = {name: results.grades(name, "test") for name in names}
    return metrics.compare(results.knees("test").grade, answers).mean()


def test_classroom_beats_the_model_cards_pair():
    assert catalogue.find("classroom").rule == "prior-adjusted"
    scores = on_test("classroom", "classroom-seed1", "classroom-seed2")
    assert scores["balanced accuracy"] >= 0.644 and scores["QWK"] >= 0.753


def test_best_is_level_with_the_literature():
    scores = on_test("best")
    assert scores["accuracy"] >= 0.7 and scores["QWK"] >= 0.85 and scores["MAE"] <= 0.344


@pytest.mark.parametrize("name", results.run_names())
def test_shipped_run_is_what_its_recipe_would_train(name):
    assert results.run(name).recipe == RECIPES[name.split("-seed")[0]]


@pytest.mark.parametrize("name", results.run_names())
def test_predictions_are_those_of_the_recorded_epoch(name):
    run, truth = results.run(name), results.knees("val").grade
    of_truth = results.probabilities(name, flip=False)[np.arange(len(truth)), truth]
    assert run.finished and run.data["source"] == "real X-rays"
    recorded = run.history[run.kept_epoch - 1]["val_loss"]
    assert -np.log(of_truth.clip(1e-5)).mean() == pytest.approx(recorded, abs=0.01)


def test_only_frozen_models_have_test_predictions():
    frozen = {name: results.pipeline(name) for name in catalogue.frozen()}
    assert {name: chosen.fingerprint() for name, chosen in frozen.items()} == catalogue.frozen()
    cleared = {folder.name for chosen in frozen.values() for folder in chosen.folders}
    for name in set(results.run_names()) - cleared:
        with pytest.raises(KneelabError, match="not been scored"):
            results.probabilities(name, "test")


def test_shipped_files_fit_their_budget():
    assert sum(path.stat().st_size for path in storage.SHIPPED.rglob("*")) < 60e6


def test_statistics_lessons_do_not_load_tensorflow():
    code = (
        "import sys; from kneelab import course, exercises, intervals, plots, results, widgets;"
        "results.grades('best'); sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_documented_results_are_current():
    report = storage.CHECKOUT / "tools/report.py"
    assert subprocess.call([sys.executable, str(report), "--check"]) == 0
