"""The grading game, the label review and the box editor, pressed from Python."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kneelab import KneelabError, data
from kneelab.audit import label_noise
from kneelab.commands import cli
from kneelab.histology import framing, generated, studies
from kneelab.histology.alignment import Aligner
from kneelab.histology.boxes import BoxEditor
from kneelab.histology.studies import BOX, ENDS
from kneelab.recipes import RECIPES
from kneelab.system import spreadsheets
from kneelab.widgets import GradingGame, LabelReview, stepper

ALIGNER = Aligner()


@pytest.fixture(autouse=True)
def beside_a_notebook(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stepper, "PAUSE_SECONDS", 0)


@pytest.fixture
def knees():
    return data.load("val", phantom=True).per_grade(1)


def review(knees, **options):
    """Every knee is doubted, the last of them most."""
    belief = np.linspace(0.3, 0.1, len(knees))
    columns = {"recorded": knees.grades, "cleaned": 1, "doubted": True}
    return LabelReview(knees, pd.DataFrame(columns | {"belief in recorded": belief}), **options)


def press(*buttons):
    for button in buttons:
        button.click()


def test_review_names_the_file_offers_every_grade_and_goes_back(knees, tmp_path):
    first = review(knees)
    assert knees.names[4] in first.heading.value and len(first.buttons) == 5
    press(first.forward, first.back, first.back)
    assert first.at == 0 and not list(tmp_path.iterdir())
    press(first.buttons[2], first.forward, first.buttons[0], first.back, first.buttons[3])
    assert first.table.reviewed.fillna(-1).to_dict() == {4: 2, 3: -1, 2: 3, 1: -1, 0: -1}
    assert first.table.file.tolist() == knees.names[::-1].tolist()

    second = review(knees)
    assert second.table.equals(first.table) and second.at == 1
    saved = pd.read_csv("answers/label_review.csv")
    assert saved.set_index("file").answer.to_dict() == {knees.names[4]: 2, knees.names[2]: 3}


def test_review_takes_cleanlabs_table_and_leaves_it_alone():
    knees = data.load("val", phantom=True)
    beliefs = np.eye(5)[knees.grades] * 0.9 + 0.02
    sound = label_noise.relabelling(knees.grades, beliefs)
    assert "Finished" in LabelReview(knees, sound).heading.value
    noisy = replace(knees, grades=label_noise.flipped(knees.grades, 0.1, 1))
    table = label_noise.relabelling(noisy.grades, beliefs)
    before = table.copy()
    press(LabelReview(noisy, table).buttons[0])
    assert table.equals(before)
    for others in (knees, noisy[:20]):
        with pytest.raises(KneelabError, match="not those of these knees"):
            LabelReview(others, table)


def test_answers_follow_their_knee_and_fit_no_other(knees):
    press(review(knees).buttons[3])
    same_names = replace(knees, images=255 - knees.images)
    same_pixels = replace(knees, files=np.array([*"abcde"]))
    for others in (same_names, same_pixels, knees.two_classes()):
        other = review(others)
        assert not other.answers
        press(other.buttons[1])
    assert len(other.buttons) == 2
    assert review(knees[[4, 0, 1]]).table.reviewed.dropna().to_dict() == {0: 3}


def test_two_tabs_and_a_spreadsheet_lose_nothing(knees):
    one, other = review(knees, save_as="mine.csv"), review(knees, save_as="mine.csv")
    press(one.buttons[1])
    pd.read_csv("mine.csv").assign(Why="a spur").to_csv("mine.csv", sep=";", index=False)
    press(other.forward, other.buttons[2])
    saved = pd.read_csv("mine.csv", sep=None, engine="python").fillna("")
    assert saved[["answer", "Why"]].to_numpy().tolist() == [[1, "a spur"], [2, ""]]


@pytest.mark.parametrize("name", ["grades.csv", "grades.xlsx"])
def test_someone_elses_file_is_not_taken_over(knees, name):
    Path(name).write_text("file,grade\na.png,2\n")
    with pytest.raises(KneelabError, match=name):
        review(knees, save_as=name)


def test_names_stay_text(knees):
    named = replace(knees[:1], files=np.array(["=1+<b>é.png"]))
    first = review(named)
    assert "=1+&lt;b&gt;é.png" in first.heading.value
    press(first.buttons[2])
    assert pd.read_csv(first.save_as).file[0] == "./=1+<b>é.png"
    assert review(named).answers == {0: 2}


def test_press_that_follows_at_once_is_ignored(knees, monkeypatch):
    monkeypatch.setattr(stepper, "PAUSE_SECONDS", 0.6)
    now = [0.0]
    monkeypatch.setattr(stepper, "monotonic", lambda: now[0])
    widget = review(knees)
    for button, seconds in zip(widget.buttons, (5, 5.4, 9), strict=False):
        now[0] = seconds
        press(button)
    assert widget.answers == {0: 0, 1: 2}


def test_answer_that_cannot_be_saved_is_not_taken(knees, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    widget = review(knees)
    with monkeypatch.context() as excel:
        excel.setattr(spreadsheets, "write", locked)
        press(widget.buttons[1])
    assert (widget.at, widget.answers) == (0, {}) and "Close it" in widget.status.value
    press(widget.buttons[1])
    assert widget.answers == {0: 1} and "Close it" not in widget.status.value


def test_answers_from_a_read_only_folder_go_among_the_users_data(knees, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "access", lambda path, mode: path != ".")  # root can write anywhere
    monkeypatch.setattr(stepper.platformdirs, "user_data_path", lambda name: tmp_path / name)
    press(review(knees).buttons[1])
    assert [path.name for path in tmp_path.iterdir()] == ["kneelab"]
    assert review(knees).answers == {0: 1}


def test_game_shows_a_grade_beside_its_own_knee_keeps_score_and_starts_again(knees):
    game = GradingGame(knees)
    for truth in game.knees.grades:
        picture = bytes(game.picture.value)
        assert "drawn as" not in game.message.value
        press(game.buttons[0])
        assert game.message.value == f"You said 0; it was drawn as {truth}."
        assert bytes(game.picture.value) == picture
        press(game.forward)
    score = "Exactly right: 1 of 5. Within one grade: 2 of 5."
    assert game.message.value == GradingGame(knees).message.value == score
    press(game.again)
    assert (game.at, GradingGame(knees).answers) == (0, {})


LABS_TABLE = """Filename;Mouse ID;Rater A;Remarks;x1;y1;x2;y2
Slide 1.jpg;KO-001;0,5;=1+1;;;;
-2.jpg;KO-002;2;007;100,125;200;500;230
c;wt 02;3;"frayed; é";;;;
"""


@pytest.fixture
def lab():
    """A lab's own three sections."""
    Path("slides").mkdir()
    drawn = generated.study(mice=1).table.file
    for file, name in zip(drawn, ["Slide 1", "-2", "c"], strict=False):
        shutil.copy(file, f"slides/{name}.jpg")
    Path("scores.csv").write_text(LABS_TABLE, "utf-8")
    return studies.read("slides", "scores.csv")


def sliders(editor):
    return [editor.tilt.value, *editor.across.value, *editor.down.value]


def test_corrected_box_is_shown_again_however_the_editor_is_reopened(lab):
    editor = BoxEditor(lab, ALIGNER)
    before = bytes(editor.picture.value)
    editor.tilt.value, editor.across.value, editor.down.value = 7, (10, 80), (20, 20)
    assert bytes(editor.picture.value) != before and editor.keep.disabled
    assert not Path("answers").exists()
    editor.down.value = 20, 45
    size = framing.frame(editor.section.shape, np.radians(7))[2:4]
    press(editor.keep)
    saved = studies.read("slides", "answers/scores_boxes.csv")
    np.testing.assert_allclose(saved.poses()[0, 2:], [*size * [0.7, 0.25], np.radians(7)], 1e-3)

    for study, guess in [(lab, False), (saved, False), (lab, True)]:
        again = BoxEditor(study, ALIGNER, guess=guess)
        assert (again.at, again.save_as) == (1, editor.save_as)
        press(again.back)
        np.testing.assert_allclose(sliders(again), [7, 10, 80, 20, 45], atol=0.01)
    assert BoxEditor(saved, ALIGNER, save_as="second.csv").at == 1


def test_labs_table_keeps_its_names_spellings_and_columns(lab):
    editor = BoxEditor(lab[:2], ALIGNER, save_as="new.csv")
    press(editor.keep)
    by_hand = Path("new.csv").read_text("utf-8-sig").replace("007", "008")
    Path("new.csv").write_text(by_hand, "utf-8")
    press(editor.keep)
    saved = pd.read_csv("new.csv", dtype=str)
    assert saved.iloc[:, :4].to_dict("list") == {
        "Filename": ["Slide 1.jpg", "./-2.jpg", "c"],
        "Mouse ID": ["KO-001", "KO-002", "wt 02"],
        "Rater A": ["0,5", "2", "3"],
        "Remarks": ["'=1+1", "008", "frayed; é"],
    }
    assert saved.loc[1, ENDS].tolist() == ["100.125", "200", "500", "230"]
    assert saved[BOX].notna().all(axis=1).tolist() == [True, True, False]
    assert Path("scores.csv").read_text("utf-8") == LABS_TABLE


def test_editor_takes_over_no_other_table_and_no_other_pictures_boxes(lab):
    with pytest.raises(KneelabError, match="new name"):
        BoxEditor(lab, ALIGNER, save_as="scores.csv")
    press(BoxEditor(lab, ALIGNER).keep)
    shutil.copy("slides/c.jpg", "slides/d.jpg")
    Path("scores.csv").write_text(f"{LABS_TABLE}d;wt 02;3\n", "utf-8")
    with pytest.raises(KneelabError, match=r"no row for d\.jpg"):
        BoxEditor(studies.read("slides", "scores.csv"), ALIGNER)
    shutil.copy("slides/c.jpg", "slides/Slide 1.jpg")
    with pytest.raises(KneelabError, match=r"row 2.*another picture"):
        BoxEditor(lab, ALIGNER)
    with pytest.raises(KneelabError, match=r"scores_boxes\.csv.*new name"):
        BoxEditor(generated.study(mice=1), ALIGNER)


def test_unreadable_section_can_be_skipped(lab):
    Path("slides/-2.jpg").write_bytes(b"no picture")
    editor = BoxEditor(lab, ALIGNER)
    press(editor.keep)
    assert "-2.jpg" in editor.message.value and editor.controls.layout.display == "none"
    press(editor.forward, editor.keep)
    assert list(editor.answers) == [0, 2]


def test_corrections_to_a_few_sections_are_ready_to_train_on(monkeypatch):
    study = generated.study(mice=6)
    some = study.split("train")[::12]
    table_box = sliders(BoxEditor(some, ALIGNER))
    editor = BoxEditor(some, ALIGNER, guess=True)
    assert sliders(editor) != table_box
    press(editor.keep)
    saved = studies.read(study.folder, editor.save_as).table
    assert saved[1:].equals(study.table[1:]) and not saved[:1].equals(study.table[:1])
    quick = replace(RECIPES["cartilage-detector"], epochs=1, batch_size=8)
    monkeypatch.setitem(RECIPES, "cartilage-detector", quick)
    own = ["--images", str(study.folder), "--table", str(editor.save_as)]
    assert cli.main(["train", "cartilage-detector", *own, "--out", "run"]) == 0
