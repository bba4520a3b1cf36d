import io
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from kneelab import KneelabError, grading, models, phantoms, results
from kneelab.commands import cli
from kneelab.images import many_files
from kneelab.recipes import RECIPES
from kneelab.runs import catalogue

KNEE = phantoms.of_grade(3).image


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def test_command_grades_what_it_can_and_says_why_not(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(many_files, "BYTES_AT_ONCE", 2 * KNEE.nbytes)
    for name, grade in {"=1+1.png": 0, "b/severe.png": 4, "z.png": 0}.items():
        save(tmp_path / name, phantoms.of_grade(grade).image)
    save(tmp_path / "blank.png", KNEE * 0)
    save(tmp_path / "strip.png", np.tile(KNEE, 9))
    save(tmp_path / "__MACOSX/._z.png", KNEE)
    save(tmp_path / ".ipynb_checkpoints/z.png", KNEE)
    (tmp_path / "cut.png").write_bytes((tmp_path / "z.png").read_bytes()[:900])
    (tmp_path / "empty.png").touch()

    assert cli.main(["grade", ".", "--model", "classroom"]) == 1
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table.columns[:7]) == ["file", "grade", "p0", "p1", "p2", "p3", "p4"]
    table = table.set_index(table.file.str.replace("\\", "/"))
    assert list(table.grade.dropna().index) == ["./=1+1.png", "b/severe.png", "z.png"]
    assert table.grade["b/severe.png"] >= table.grade["z.png"] + 2
    reasons = {"blank": "blank", "cut": "cut short", "empty": "empty", "strip": "2016×224"}
    assert len(table) == 3 + len(reasons)
    assert all(reason in table.note[f"{name}.png"] for name, reason in reasons.items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["grade", "nowhere"], "does not exist"),
        (["grade", "empty"], "holds no PNG"),
        (["grade", "knee.png", "--model", "bset"], "one of best"),
        (["grade", "knee.png", "--model", "empty"], "holds no run"),
        (["train", "classroom", "--out", "run", "--tilt", "empty"], "does not go with"),
        (["train", "classroom", "--out", "run"], "kneelab fetch"),
    ],
)
def test_mistakes_get_a_message(arguments, message, tmp_path, monkeypatch, capsys, destination):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "knee.png", KNEE)
    (tmp_path / "empty").mkdir()
    assert cli.main(arguments) == 2
    assert message in capsys.readouterr().err


def test_own_run_is_not_mistaken_for_the_shipped_model_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(catalogue.SHIPPED_RUNS / "classroom", "narrow")
    with pytest.raises(KneelabError, match="both"):
        grading.Grader("narrow")
    assert grading.Grader("./narrow").models[0].name == "mirrored_cnn"


def test_floats_are_refused():
    with pytest.raises(KneelabError, match="uint8"):
        grading.Grader("classroom").grade([KNEE / 255])


def test_negative_is_corrected_for_a_network_that_does_not_do_it_itself():
    model = models.build(RECIPES["baseline"].network)
    table = grading.Grader(model).grade([KNEE, 255 - KNEE])
    assert np.ptp(models.predict(model, np.stack([KNEE, 255 - KNEE])), axis=0).max() > 1e-4
    assert np.ptp(table[grading.PROBABILITIES].to_numpy(), axis=0).max() < 1e-5


def test_likely_grades_hold_nine_in_ten_test_knees_and_the_models_own_grade():
    truth = results.knees("test").grade
    for name in ("best", "classroom"):
        grader, probabilities = grading.Grader(name), results.probabilities(name, "test")
        (low, high), given = grader.likely_grades(probabilities).T, grader.decide(probabilities)
        assert 0.9 <= np.mean((low <= truth) & (truth <= high)) < 0.97
        assert ((low <= given) & (given <= high)).all() and np.mean(high - low) < 1.5
