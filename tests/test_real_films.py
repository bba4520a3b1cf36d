"""The joint finder on real hospital films. KNEELAB_FILMS names their folder (docs/finder.md)."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kneelab import grading, images

FOLDER = Path(os.environ.get("KNEELAB_FILMS", ""))
pytestmark = pytest.mark.skipif("KNEELAB_FILMS" not in os.environ, reason="needs real films")


@pytest.fixture(scope="module")
def films():
    table = pd.read_csv(FOLDER / "expected.csv")
    pictures = [images.read_or_explain(FOLDER / file) for file in table.file]
    knees, notes = grading.cut_out(pictures)
    return table.assign(
        kind=table.file.str.split("/").str[0],
        graded=np.bincount([knee.row for knee in knees], minlength=len(table)),
        number=pd.Series({knee.row: knee.number for knee in knees}),
        note=[notes.get(row, "") for row in table.index],
    )


@pytest.mark.parametrize(("kind", "share"), [("single", 0.97), ("long-leg", 0.95)])
def test_natural_knees_are_graded_once(films, kind, share):
    rows = films[films.kind == kind]
    assert rows.graded.sum() >= share * rows.knees.sum() > 0
    assert (rows.graded <= rows.knees).all()
    assert (rows.note[rows.graded < rows.knees] != "").all()


def test_replacements_get_no_grade_and_nearly_always_a_note_that_says_so(films):
    rows = films[films.kind == "replaced"]
    assert rows.graded.sum() == 0
    assert rows.note.str.contains("replacement").mean() >= 0.85


def test_knee_beside_a_replacement_keeps_its_number(films):
    rows = films.dropna(subset="implant_side")
    assert len(rows) and rows.note.str.contains("replacement").all()
    assert rows.number.tolist() == rows.implant_side.map({"left": 2, "right": 1}).tolist()


def test_no_natural_knee_is_called_a_replacement(films):
    natural = films[(films.knees > 0) & films.implant_side.isna()]
    assert len(natural) and not natural.note.str.contains("replacement").any()


def test_other_pictures_get_no_grade(films):
    rows = films[films.kind.isin(["mri", "side-views", "other-bones"])]
    assert (rows.graded > 0).mean() < 0.01
