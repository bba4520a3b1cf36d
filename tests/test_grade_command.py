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


@pytest.mark.parametrize("command", ["grade", "score"])
@pytest.mark.parametrize("name", ["nowhere/out.csv", "knee.png/out.csv", "knee.png"])
def test_unwritable_table_is_found_before_the_work(command, name, folder, capsys):
    assert cli.main([command, "knee.png", "--model", "never looked for", "--csv", name]) == 2
    assert "Cannot write" in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["knee.png"]
