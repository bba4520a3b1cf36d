from unittest.mock import Mock

import pytest

from kneelab import KneelabError, plots, widgets
from kneelab.data import fetch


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


def test_download_button_can_be_pressed_again_until_it_works(miniature, monkeypatch):
    download, real = widgets.DownloadButton(), fetch.fetch
    problems = [(KneelabError("No <i>"), "No &lt;i&gt;"), (KeyboardInterrupt, "Stopped.")]
    for problem, message in problems:
        monkeypatch.setattr(fetch, "fetch", Mock(side_effect=problem))
        download.button.click()
        assert download.message.value.startswith(message) and not download.button.disabled
    monkeypatch.setattr(fetch, "fetch", lambda: real(miniature))
    download.button.click()
    assert download.message.value.startswith("Done.") and download.button.disabled
