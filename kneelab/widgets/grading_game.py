"""A game in which the learner grades knees (lesson 01)."""

from functools import partial

import cv2
import ipywidgets as ui
import numpy as np

from kneelab.knees import GRADE_NAMES, Knees
from kneelab.widgets.controls import show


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
