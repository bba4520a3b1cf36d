"""What `kneelab grade` writes, and what it leaves alone."""

import cv2
import numpy as np
import pandas as pd
import pytest

from kneelab import grading, phantoms
from kneelab.commands import cli

KNEE = phantoms.of_grade(3).image


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("knee.png", KNEE)
    return tmp_path


def test_default_model_writes_a_csv_file_and_never_replaces_it(folder, capsys):
    command = ["grade", "knee.png", "--csv", "grades.csv"]
    assert cli.main(command) == 0
    table = pd.read_csv("grades.csv")
    expected = grading.Grader("best").grade([KNEE]).drop(columns="note").astype(float)
    np.testing.assert_allclose(table[expected.columns], expected, atol=1e-4)

    table.assign(grade=0).to_csv("grades.csv", index=False)
    assert cli.main(command) == 2
    assert "exists already" in capsys.readouterr().err
    assert pd.read_csv("grades.csv").grade.tolist() == [0]


@pytest.mark.parametrize(
    ("command", "option", "name", "message"),
    [
        ("grade", "--csv", "knee.png", "ends in .csv"),
        ("grade", "--csv", "knee.png/out.csv", "cannot be written"),
        ("score", "--csv", "knee.png/out.csv", "cannot be written"),
        ("grade", "--report", "knee.png", "ends in .html"),
        ("grade", "--report", "knee.png/out.html", "cannot be written"),
        ("grade", "--report", "mine.html", "exists already"),
    ],
)
def test_bad_destination_is_found_before_the_work(command, option, name, message, folder, capsys):
    (folder / "mine.html").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli.main([command, "knee.png", "--model", "never looked for", option, name]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_summary_counts_knees_and_files_apart(folder, monkeypatch, capsys):
    files = ["both", "both", "one implant", "one implant", "two implants", "two implants"]
    table = pd.DataFrame({"file": files, "grade": [1, 2, 3, None, None, None]})
    monkeypatch.setattr(grading, "grade_files", lambda *_: table)
    assert cli.main(["grade", "."]) == 1
    expected = "Knees graded: 3. Files declined: 1 of 3. Files graded in part: 1."
    assert expected in capsys.readouterr().err
