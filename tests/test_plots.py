import numpy as np
import pytest

from kneelab import plots

SCALES = [["well", "ill"], list("01234"), ["0", "0.5", "1", "2", "3", "4", "5", "6"]]


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("labels", SCALES)
def test_bars_show_any_scale_from_light_to_dark(labels):
    chances = np.random.default_rng(0).dirichlet(np.ones(len(labels)))
    axes = plots.with_probabilities(np.eye(4), chances, "title", "source", labels).axes[1]
    assert texts(axes.get_xticklabels()) == labels
    assert [bar.get_height() for bar in axes.patches] == pytest.approx(chances)
    lightness = [np.dot(bar.get_facecolor()[:3], [0.3, 0.59, 0.11]) for bar in axes.patches]
    assert (np.diff(lightness) < 0).all()


def test_bars_count_grades_from_zero_and_allow_a_missing_value():
    (axes,) = plots.by_grade({"": [np.nan, 0.5, 0.25]}, "title", "Recall").axes
    assert texts(axes.get_xticklabels()) == ["0", "1", "2"]
    assert 0.5 < axes.get_ylim()[1] < 0.6


@pytest.mark.parametrize("labels", SCALES)
def test_confusion_has_the_truth_down_its_rows(labels):
    last = len(labels) - 1
    (axes,) = plots.confusion([0, 0, last], {"": [last] * 3}, "title", labels=labels).axes
    assert texts(axes.get_xticklabels()) == texts(axes.get_yticklabels()) == labels
    counts = {text.get_position(): text.get_text() for text in axes.texts if text.get_text() != "0"}
    assert counts == {(last, 0): "2", (last, last): "1"}
