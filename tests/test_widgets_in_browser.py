"""Real double clicks, reruns and restarts, in JupyterLab."""

import pandas as pd
from browser import ERRORS, run_all
from playwright.sync_api import expect

from kneelab.widgets.stepper import PAUSE_SECONDS

REVIEW = """
import pandas as pd
from kneelab import data, widgets
knees = data.load("val").per_grade(1)
doubts = {"recorded": knees.grades, "cleaned": 1, "doubted": True, "belief in recorded": 0.1}
widgets.LabelReview(knees, pd.DataFrame(doubts))
"""
GAME = "widgets.GradingGame(knees)"
EDITOR = """
from kneelab.histology import generated
from kneelab.histology.boxes import BoxEditor
BoxEditor(generated.study(mice=1))
"""
DOWNLOAD = """
import time
from kneelab import KneelabError, widgets
from kneelab.data import fetch
tries = iter(range(1, 9))
def stand_in():
    print("Under way")
    if (number := next(tries)) < 3:
        raise KneelabError(f"Failure {number}")
    for _ in range(3000):
        time.sleep(0.1)
fetch.fetch = stand_in
widgets.DownloadButton()
"""


def double_click(output, label, then):
    output.page.wait_for_timeout(1000 * PAUSE_SECONDS + 100)  # as a person looks first
    output.get_by_role("button", name=label).dblclick(delay=40)
    expect(output).to_contain_text(then)


def test_double_click_answers_once_and_answers_outlive_the_kernel(open_notebook, tmp_path):
    page = open_notebook("steps", REVIEW, GAME, EDITOR)
    answers = tmp_path / "lessons/answers"
    run_all(page)
    review, game, editor = (page.locator(".jp-Cell-outputArea").nth(n) for n in range(3))
    expect(editor).to_contain_text("1 of 6: m000_0.jpg")
    assert not answers.exists()

    double_click(review, "3: moderate", then="2 of 5")
    double_click(review, "Skip", then="3 of 5")
    double_click(review, "Back", then="2 of 5")
    double_click(review, "1: doubtful", then="3 of 5")
    double_click(game, "4: severe", then="You said 4")
    double_click(game, "Next", then="2 of 5")
    editor.locator(".noUi-handle").first.press("ArrowRight")
    tilt = editor.locator(".widget-readout").first.inner_text()
    double_click(editor, "Keep, and next", then="2 of 6")

    for restart in (False, True):
        old = review.locator("img").get_attribute("src")
        if restart:
            page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        run_all(page)
        expect(review.locator("img")).not_to_have_attribute("src", old)
        for output, place in [(review, "3 of 5"), (game, "2 of 5"), (editor, "2 of 6")]:
            expect(output).to_contain_text(place)
    double_click(editor, "Back", then="1 of 6")
    expect(editor.locator(".widget-readout").first).to_have_text(tilt)
    expect(page.locator(ERRORS)).to_have_count(0)
    assert pd.read_csv(answers / "label_review.csv").answer.tolist() == [3, 1]
    assert pd.read_csv(answers / "grading_game.csv").answer.tolist() == [4]
    assert pd.read_csv(answers / "scores_boxes.csv")["box checked"].count() == 1


def test_download_button_shows_one_error_and_survives_an_interrupt(open_notebook):
    page = open_notebook("download", DOWNLOAD)
    run_all(page)
    output = page.locator(".jp-Cell-outputArea").first
    button = output.get_by_role("button", name="Download")
    for number in (1, 2):
        button.click()
        expect(output).to_contain_text(f"Failure {number}")
    expect(output).not_to_contain_text("Failure 1")
    expect(output).not_to_contain_text("Under way")
    button.click()
    expect(output).to_contain_text("Under way")
    expect(button).to_be_disabled()
    page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel').then(() => null)")
    expect(output).to_contain_text("Stopped.")
    expect(button).to_be_enabled()
