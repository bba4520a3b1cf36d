"""Stepping through items and answering each, for the grading game and the label and box editors."""

import hashlib
import html
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import cv2
import ipywidgets as ui
import numpy as np
import pandas as pd
import platformdirs

from kneelab import KneelabError
from kneelab.system import spreadsheets
from kneelab.widgets.controls import show

# A press this soon after a page is drawn is the rest of a double click, or waited for the kernel.
PAUSE_SECONDS = 0.6
# One size for every picture, so that the controls below it stay under the pointer.
FRAME = {"width": "560px", "height": "400px", "object_fit": "contain", "object_position": "left"}


def answers_file(name: str) -> Path:
    """In answers/ beside the notebook, or among the user's own data if that is read-only."""
    home = Path() if os.access(".", os.W_OK) else platformdirs.user_data_path("kneelab")
    return home / "answers" / name


def mark(content: bytes) -> str:
    """Ties an answer to the picture that it is about. A spreadsheet cannot take it for a number."""
    return "x" + hashlib.sha256(content).hexdigest()[:12]


class Stepper(ABC):
    """Shows one item at a time, from the first that has no answer, and then a last page.

    The file `save_as` is the only record. It is made by the first answer, and read again before
    each, so that what was changed in another tab or in a spreadsheet is kept.
    """

    def __init__(self, titles: Sequence[str], save_as: Path, controls: Sequence[ui.Widget]) -> None:
        if save_as.suffix.lower() != ".csv":
            raise KneelabError(f"Answers are saved as CSV, so end the name {save_as} in .csv.")
        self.titles, self.save_as = titles, save_as
        self.heading, self.message, self.status = ui.HTML(), ui.HTML(), ui.HTML()
        self.picture = ui.Image(layout=FRAME)
        self.back = self.button("Back", lambda: self.go(self.at - 1))
        self.forward = self.button("Skip", lambda: self.go(self.at + 1))
        self.controls = ui.VBox(controls)
        self.ending = ui.HBox()  # for buttons that only the last page has
        self.answers = self._read()
        self.go(min(set(range(len(titles) + 1)) - set(self.answers)))

    @abstractmethod
    def _read(self) -> dict[int, Any]:
        """The saved answers, by their items' positions."""

    @abstractmethod
    def _present(self) -> str:
        """Set the picture and the controls for the item in view. Returns a line about it."""

    def _summary(self) -> str:
        return f"You have answered {len(self.answers)} of {len(self.titles)}."

    def button(self, label: str, action: Callable[[], None]) -> ui.Button:
        def pressed(button: ui.Button) -> None:
            if button.disabled or monotonic() - self._drawn < PAUSE_SECONDS:
                return
            try:
                action()
            except (KneelabError, OSError) as problem:  # a callback's error is shown nowhere
                self.status.value = f"<b>That did not work.</b> {html.escape(str(problem))}"

        button = ui.Button(description=label)
        button.on_click(pressed)
        return button

    def draw(self, picture: np.ndarray) -> None:
        """Grey levels, or red, green and blue."""
        self.picture.value = cv2.imencode(".png", np.atleast_3d(picture)[..., ::-1])[1].tobytes()

    def write(self, table: pd.DataFrame) -> None:
        """If this fails, the item stays in view, unanswered."""
        try:
            spreadsheets.write(table, self.save_as)
        except OSError as problem:
            raise KneelabError(
                f"{self.save_as} could not be saved ({problem.strerror}). Close it if it is open "
                "in a spreadsheet, or give another place as save_as."
            ) from None
        self.answers = self._read()

    def go(self, position: int) -> None:
        """Show the item at this position, counted from 0."""
        self.at, count = position, len(self.titles)
        finished = position == count
        title = "Finished" if finished else f"{position + 1} of {count}: {self.titles[position]}"
        self.heading.value = f"<b>{html.escape(title)}</b>"
        where = f"Answers are saved in {self.save_as}." if self.answers else ""
        self.status.value = html.escape(where)
        self.back.disabled, self.forward.disabled = position == 0, finished
        self.forward.description = "Next" if position in self.answers else "Skip"
        try:
            message, in_view = self._summary() if finished else self._present(), not finished
        except KneelabError as problem:  # one unreadable picture must not bar the way to the rest
            message, in_view = str(problem), False
        self.message.value = html.escape(message)
        self.picture.layout.display = self.controls.layout.display = None if in_view else "none"
        self.ending.layout.display = None if finished else "none"
        self._drawn = monotonic()

    def _ipython_display_(self) -> None:
        moves = ui.HBox([self.back, self.forward, self.ending])
        parts = [self.heading, self.picture, self.message, self.controls, moves, self.status]
        still = {"image/png": bytes(self.picture.value)} if self.picture.value else {}
        show(ui.VBox(parts), still)
