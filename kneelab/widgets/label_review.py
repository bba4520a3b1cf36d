"""A widget for looking through doubted labels (lesson 14)."""

from functools import partial

import cv2
import ipywidgets as ui
import pandas as pd

from kneelab.knees import Knees
from kneelab.widgets.controls import show


class LabelReview:
    """Shows the doubted knees of a relabelling table, most doubted first.

    Your decisions go into the column "reviewed" of `table`. No image or label is changed.
    """

    def __init__(self, knees: Knees, relabelling: pd.DataFrame) -> None:
        self.knees = knees
        doubted = relabelling[relabelling.doubted].sort_values("belief in recorded")
        self.table = doubted.assign(reviewed=pd.Series(dtype="Int64"))
        self.done = 0
        self.picture = ui.Image(format="png", width=400, layout={"align_self": "flex-start"})
        self.message = ui.HTML()
        self.buttons = {"recorded": ui.Button(), "cleaned": ui.Button()}
        for column, button in self.buttons.items():
            button.on_click(partial(self._choose, column))
        self._update()

    def _choose(self, column: str, _: object) -> None:
        if self.done < len(self.table):
            row = self.table.index[self.done]
            self.table.loc[row, "reviewed"] = self.table.loc[row, column]
            self.done += 1
            self._update()

    def _update(self) -> None:
        if self.done == len(self.table):
            self.message.value = f"<b>Finished.</b> You have reviewed {self.done} knees."
            for button in self.buttons.values():
                button.disabled = True
            return
        row = self.table.iloc[self.done]
        self.message.value = (
            f"<b>Doubt {self.done + 1} of {len(self.table)}</b> ({self.knees.source}). The model "
            f"gives the recorded grade a probability of {row['belief in recorded']:.2f}."
        )
        self.buttons["recorded"].description = f"Keep grade {row.recorded}"
        self.buttons["cleaned"].description = f"Change to {row.cleaned}"
        self.picture.value = cv2.imencode(".png", self.knees.images[row.name])[1].tobytes()

    def _ipython_display_(self) -> None:
        show(ui.VBox([self.message, self.picture, ui.HBox(list(self.buttons.values()))]), {})
