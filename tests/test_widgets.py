import pytest

from kneelab import data, plots, widgets


@pytest.fixture
def shown(monkeypatch):
    boxes = []
    monkeypatch.setattr(widgets.controls, "show", lambda widget, still: boxes.append(widget))
    return boxes


def bars(height, label="a"):
    return plots.by_grade({label: [1, 1, 1, 1, 1 / height]}, "title", "label")


def test_moving_a_control_redraws(shown):
    widgets.explore(bars, height=(1, 9, 1, 3), label=["a", "b"])
    slider, menu, picture = shown[0].children
    assert (slider.value, menu.value) == (3, "a")
    seen = {bytes(picture.value)}
    for control, value in ((slider, 5), (menu, "b")):
        control.value = value
        seen.add(bytes(picture.value))
    assert len(seen) == 3


def test_callback_that_breaks_at_a_sliders_end_fails_the_cell(shown):
    with pytest.raises(ZeroDivisionError):
        widgets.explore(bars, height=(0, 9, 1, 3))


def test_game_keeps_score_and_ends():
    game = widgets.GradingGame(data.load("val", phantom=True).per_grade(1))
    for _ in range(6):
        game.buttons[0].click()
    assert game.answers == [0] * 5 and game.buttons[0].disabled
    assert "Exactly right: 1 of 5. Within one grade: 2 of 5." in game.message.value
