"""nbval compares no pictures, so the course looks at each figure itself."""

import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

from kneelab.commands import check
from kneelab.plots import blank

RAMP = np.arange(16).reshape(4, 4)


def drawn(*draws):
    figure = Figure()
    for panel, draw in zip(figure.subplots(1, len(draws), squeeze=False)[0], draws, strict=True):
        panel.set(title="A title", xlabel="A label")
        draw(panel)
    return figure


def line(panel):
    panel.plot([1, 2])


EMPTY = {
    "nothing": lambda panel: None,
    "no points": lambda panel: panel.scatter([], []),
    "not numbers": lambda panel: panel.plot([np.nan, np.nan], "o-"),
    "bars of no height": lambda panel: panel.bar_label(panel.bar([0, 1], [0, 0])),
    "out of view": lambda panel: (panel.plot([5, 6]), panel.set_ylim(0, 1)),
    "white on white": lambda panel: panel.plot([1, 2], color="white"),
    "only a guide line": lambda panel: panel.axvline(0.5),
}
NO_PICTURE = {
    "gap": lambda panel: panel.set_axis_off(),
    "one grey": lambda panel: panel.imshow(0 * RAMP),
    "one colour": lambda panel: panel.imshow(np.full((4, 4, 3), [1.0, 0, 0])),
    "not numbers": lambda panel: panel.imshow(np.nan * RAMP),
    "scaled twice": lambda panel: panel.imshow(RAMP / 255, cmap="gray", vmin=0, vmax=255),
}
FULL = {
    "line": line,
    "point": lambda panel: panel.scatter([1], [1]),
    "bars": lambda panel: panel.bar([0, 1], [0, 1]),
    "picture": lambda panel: panel.figure.colorbar(panel.imshow(RAMP)),
    "diagram": lambda panel: (panel.set_axis_off(), panel.text(0.5, 0.5, "conv")),
}


@pytest.mark.parametrize("draw", FULL.values(), ids=FULL)
def test_any_kind_of_mark_counts(draw):
    blank.refuse(drawn(draw))


@pytest.mark.parametrize("draw", EMPTY.values(), ids=EMPTY)
def test_empty_chart_is_refused_even_beside_a_full_one(draw):
    with pytest.raises(AssertionError, match="blank"):
        blank.refuse(drawn(line, draw))


@pytest.mark.parametrize("draw", NO_PICTURE.values(), ids=NO_PICTURE)
def test_grid_may_have_gaps_but_not_only_gaps(draw):
    blank.refuse(drawn(FULL["picture"], draw))
    with pytest.raises(AssertionError, match="blank"):
        blank.refuse(drawn(draw, draw))


def test_blank_figure_fails_the_check_but_never_stops_a_learner(tmp_path, monkeypatch):
    start = "from kneelab import course\nimport matplotlib.pyplot as plt\ncourse.start(False)"
    sources = [start, "plt.plot([1, 2]);", "plt.plot([]);"]
    ignored = {"tags": ["nbval-ignore-output"]}
    cells = [nbformat.v4.new_code_cell(source, metadata=ignored) for source in sources]
    notebook = nbformat.v4.new_notebook(cells=cells)
    monkeypatch.delenv("PYTEST_VERSION")
    nbformat.write(NotebookClient(notebook).execute(), tmp_path / "mine.ipynb")
    assert [output.output_type for output in notebook.cells[2].outputs] == ["display_data"]
    failure = check.run(tmp_path / "mine.ipynb").failure
    assert failure.startswith("cell [3]") and "A figure shows nothing" in failure
