"""A widget for correcting the detector's boxes (lesson 17)."""

from pathlib import Path

import cv2
import ipywidgets as ui
import numpy as np

from kneelab import KneelabError
from kneelab.histology import framing
from kneelab.histology.alignment import Aligner
from kneelab.histology.studies import BOX, ENDS, Study
from kneelab.images import geometry
from kneelab.system import storage
from kneelab.widgets import show

WIDTH = 560  # pixels on the page


class BoxEditor:
    """Shows each section, levelled, under sliders for its tilt and its box.

    `table` is the study's table with the boxes that you have kept. With `save_as`, a new file, it
    is written there after each one.
    """

    def __init__(
        self, study: Study, aligner: Aligner | None = None, save_as: str | Path | None = None
    ) -> None:
        if save_as and Path(save_as).exists():
            raise KneelabError(f"{save_as} exists. Choose a new name for the corrected table.")
        self.table, self.save_as, self.done = study.spreadsheet(), save_as, 0
        self.study, self.aligner = study, aligner or Aligner()
        look = {"continuous_update": False, "layout": {"width": f"{WIDTH}px"}}
        self.tilt = ui.FloatSlider(description="tilt", min=-45, max=45, step=0.5, **look)
        self.across = ui.FloatRangeSlider(description="across, %", max=100, step=0.5, **look)
        self.down = ui.FloatRangeSlider(description="down, %", max=100, step=0.5, **look)
        self.picture = ui.Image(format="png", layout={"align_self": "flex-start"})
        self.message, self.button = ui.Label(), ui.Button(description="Keep, and next")
        self._suggest()
        for slider in (self.tilt, self.across, self.down):
            slider.observe(self._draw, "value")
        self.button.on_click(self._keep)

    def _suggest(self) -> None:
        (self.section,) = self.study[[self.done]].pictures()
        tilts = self.aligner.tilts([self.section])
        (found,) = self.aligner.boxes([self.section], tilts)
        size = np.tile(framing.frame(self.section.shape, tilts[0])[2:4], 2)
        left, top, right, bottom = 100 * found[0, :4] / size if len(found) else (10, 10, 90, 40)
        self.tilt.value = np.degrees(tilts[0])
        self.across.value, self.down.value = (left, right), (top, bottom)
        where = f"{self.done + 1} of {len(self.study)} ({self.study.source})"
        self.message.value = f"Section {where}" + ("" if len(found) else ": no cartilage was found")
        self._draw()

    def _frame_and_box(self) -> tuple[np.ndarray, np.ndarray]:
        around = framing.frame(self.section.shape, np.radians(self.tilt.value))
        return around, (
            np.transpose([self.across.value, self.down.value]) * around[2:4] / 100
        ).ravel()

    def _draw(self, _: object = None) -> None:
        around, box = self._frame_and_box()
        scale = WIDTH / around[2]
        seen = framing.cut(self.section, around, (round(scale * around[3]), WIDTH), finest=2)
        near, far = (scale * box).astype(int).reshape(2, 2).tolist()
        cv2.rectangle(seen, near, far, (0, 0, 0), 2)
        self.picture.value = cv2.imencode(".png", seen[..., ::-1])[1].tobytes()
        self.button.disabled = bool((box[2:] <= box[:2]).any()) or self.done == len(self.study)

    def _keep(self, _: object) -> None:
        if self.button.disabled:
            return
        around, box = self._frame_and_box()
        ends = geometry.box(framing.pose_of(around, box))[:2]  # only their tilt matters
        self.table.loc[self.table.index[self.done], ENDS + BOX] = np.round([*ends.ravel(), *box], 1)
        self.done += 1
        if self.save_as:
            with storage.replacing(Path(self.save_as)) as draft:
                self.table.to_csv(draft, index=False)
        if self.done < len(self.study):
            self._suggest()
        else:
            self.message.value, self.button.disabled = f"Finished: {self.done} kept.", True

    def _ipython_display_(self) -> None:
        parts = [self.message, self.picture, self.tilt, self.across, self.down, self.button]
        show(ui.VBox(parts), {"image/png": bytes(self.picture.value)})
