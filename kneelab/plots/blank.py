"""Make a blank figure fail its lesson. nbval compares no pictures, so by itself it would pass."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

_print_figure = FigureCanvasBase.print_figure  # a cell's figure and a widget's both pass here


def _varies(image: AxesImage) -> bool:
    pixels = image.to_rgba(np.ma.masked_invalid(np.asanyarray(image.get_array())), bytes=True)
    return bool((pixels != pixels[0, 0]).any())


def _shows_something(panel: Axes) -> bool:
    """Whether its data leave any ink. Labels, guide lines and an image of one colour are none."""
    if any(map(_varies, panel.images)):
        return True
    lines = [line for line in panel.lines if line.get_transform() == panel.transData]
    words = [] if panel.axison or panel.images else [*panel.texts, *panel.tables]  # a diagram
    width, height = np.ceil(panel.figure.bbox.max).astype(int)
    page = RendererAgg(width, height, panel.figure.dpi)
    for mark in [*lines, *panel.patches, *panel.collections, *words]:
        mark.draw(page)
    pixels = np.asarray(page.buffer_rgba())
    return bool((pixels[pixels[..., 3] > 0, :3] < 250).any())


def refuse(figure: Figure) -> None:
    """Every chart must show something. A grid of pictures may have gaps, but not only gaps."""
    panels = [
        panel for panel in figure.axes if panel.get_visible() and panel.get_label() != "<colorbar>"
    ]
    empty = [panel for panel in panels if not _shows_something(panel)]
    if empty == panels or any(panel.axison and not panel.images for panel in empty):
        raise AssertionError(
            f"The figure {figure.get_suptitle()!r} is blank, or has an empty chart."
        )


def refuse_from_now_on() -> None:
    def print_and_check(self: FigureCanvasBase, *arguments: Any, **options: Any) -> Any:
        printed = _print_figure(self, *arguments, **options)
        refuse(self.figure)
        return printed

    FigureCanvasBase.print_figure = print_and_check  # type: ignore[assignment]
