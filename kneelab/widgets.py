"""Widget wiring. A lesson says what to draw, and this connects it to the controls."""

import gc
import io
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import ipywidgets as ui
import numpy as np
from IPython.display import display
from matplotlib.figure import Figure

from kneelab import KneelabError, chen, fetch
from kneelab.knees import GRADE_NAMES, Knees

answer_seconds: list[float] = []  # how long each redraw took; the lesson benchmark reads it


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def show(widget: ui.Widget, still: dict[str, Any]) -> None:
    """Display a widget, with `still` for readers who have no running kernel."""
    bundle = widget._repr_mimebundle_() | {"text/plain": "(run the cell to use the controls)"}
    display(bundle | still, raw=True)


def _control(name: str, choices: tuple[float, ...] | list[Any]) -> ui.Widget:
    look = {"description": name.replace("_", " "), "style": {"description_width": "110px"}}
    if isinstance(choices, list):
        return ui.Dropdown(options=choices, **look)
    low, high, step, start = choices
    slider = ui.IntSlider if all(isinstance(number, int) for number in choices) else ui.FloatSlider
    wide = {"width": "440px"}
    return slider(start, min=low, max=high, step=step, continuous_update=False, layout=wide, **look)


def explore(draw: Callable[..., Figure], **choices: tuple[float, ...] | list[Any]) -> None:
    """Show `draw`'s figure under a control for each of its arguments.

    A tuple (low, high, step, start) makes a slider, and a list makes a menu.
    """
    controls = {name: _control(name, choice) for name, choice in choices.items()}
    picture = ui.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
    layout: dict[str, float] = {}

    def redraw(_: object = None) -> None:
        started = time.perf_counter()
        figure = draw(**{name: control.value for name, control in controls.items()})
        if layout:  # reusing the first layout halves the time, and keeps the axes from jumping
            figure.set_layout_engine(None)
            figure.subplots_adjust(**layout)
        picture.value = _png(figure)
        if layout:
            answer_seconds.append(time.perf_counter() - started)
        layout.update(vars(figure.subplotpars))
        del figure
        gc.collect()  # now that the answer is sent; left alone, old figures stall a later one

    redraw()
    for control in controls.values():
        control.observe(redraw, "value")
        # nbval moves no sliders, so a broken callback would pass unless it is driven here.
        start = control.value
        ends = control.options if isinstance(control, ui.Dropdown) else (control.min, control.max)
        for value in (ends[0], ends[-1], start):
            control.value = value
    show(ui.VBox([*controls.values(), picture]), {"image/png": bytes(picture.value)})


class GradingGame:
    """Grade knees one by one, and see how often you agree with their recorded grades."""

    def __init__(self, knees: Knees, seed: int = 0) -> None:
        self.knees = knees[np.random.default_rng(seed).permutation(len(knees))]
        self.answers: list[int] = []
        self.picture = ui.Image(format="png", width=400, layout={"align_self": "flex-start"})
        self.message = ui.HTML()
        self.buttons = [ui.Button(description=f"{g}: {name}") for g, name in enumerate(GRADE_NAMES)]
        for grade, button in enumerate(self.buttons):
            button.on_click(partial(self.answer, grade))
        self._update()

    def answer(self, grade: int, _: object = None) -> None:
        if len(self.answers) < len(self.knees):
            self.answers.append(grade)
            self._update()

    def _update(self) -> None:
        done, total = len(self.answers), len(self.knees)
        text = f"<b>Knee {done + 1} of {total}</b>" if done < total else "<b>Finished</b>"
        text += f" ({self.knees.source}). "
        if done:
            gaps = np.abs(self.knees.grades[:done] - self.answers)
            judge = "the readers said" if self.knees.real else "it was drawn as"
            text += (
                f"You said {self.answers[-1]}; {judge} {self.knees.grades[done - 1]}. "
                f"Exactly right: {(gaps == 0).sum()} of {done}. "
                f"Within one grade: {(gaps <= 1).sum()} of {done}."
            )
        self.message.value = text
        image = self.knees.images[min(done, total - 1)]
        self.picture.value = cv2.imencode(".png", image)[1].tobytes()
        for button in self.buttons:
            button.disabled = done == total

    def _ipython_display_(self) -> None:
        show(ui.VBox([self.message, self.picture, ui.HBox(self.buttons)]), {})


class DownloadButton:
    """`kneelab fetch`, as a button."""

    def __init__(self) -> None:
        here = chen.locate() is not None
        label = "The real X-rays are here" if here else "Download the real X-rays"
        self.button = ui.Button(description=label, disabled=here, layout={"width": "260px"})
        self.button.on_click(self._download)
        self.progress, self.message = ui.Output(), ui.Label()

    def _download(self, _: object) -> None:
        self.button.disabled, self.message.value = True, ""
        with self.progress:
            try:
                fetch.fetch()
                self.message.value = "Done. Run a lesson from its top, and it will use them."
            except (KneelabError, OSError) as problem:
                print(problem)
                self.button.disabled = False

    def _ipython_display_(self) -> None:
        show(ui.VBox([self.button, self.progress, self.message]), {})
