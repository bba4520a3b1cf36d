"""The course's look: one colour-blind-safe colour for each grade, and one for each series."""

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

# Ordered from light to dark, so that severity also reads in greyscale.
GRADE_COLOURS = ("#e0c51f", "#5ec962", "#21918c", "#3b528b", "#440154")
SERIES_COLOURS = ("#0072b2", "#d55e00", "#555555", "#cc79a7", "#56b4e9")


def grade_colours(n_grades: int) -> list[str]:
    """A colour for each step of a scale of any length."""
    return list(sns.blend_palette(GRADE_COLOURS, n_grades).as_hex())


def apply() -> None:
    sns.set_theme(style="ticks", palette=SERIES_COLOURS, font="DejaVu Sans", font_scale=0.9)
    mpl.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "figure.dpi": 90})
    mpl.rcParams["axes.titley"] = 1.0  # or each title's place is searched for at every redraw
    mpl.rcParams["text.parse_math"] = False  # a $ in a learner's own names is no formula


def panels(
    title: str, width: float, height: float, columns: int = 1, rows: int = 1
) -> tuple[Figure, np.ndarray]:
    """A titled figure and its axes, flat. Not through pyplot, which would keep it for ever."""
    figure = Figure((width, height), layout="tight")
    figure.suptitle(title, fontsize=11, fontweight="bold")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()
