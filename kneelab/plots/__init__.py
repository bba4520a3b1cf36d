"""Charts and pictures. Each is a figure, which a notebook shows when it ends a cell."""

from kneelab.plots.charts import (
    by_grade,
    confusion,
    curves,
    dots,
    histograms,
    intervals,
    learning_curves,
    lines,
    macro_curves,
    reliability,
    scatter,
)
from kneelab.plots.pictures import (
    labelled_anatomy,
    show,
    with_histogram,
    with_poses,
    with_probabilities,
)

__all__ = [
    "by_grade",
    "confusion",
    "curves",
    "dots",
    "histograms",
    "intervals",
    "labelled_anatomy",
    "learning_curves",
    "lines",
    "macro_curves",
    "reliability",
    "scatter",
    "show",
    "with_histogram",
    "with_poses",
    "with_probabilities",
]
