"""Grade pictures and files with a shipped model, or with a run of your own."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kneelab import KneelabError, runs
from kneelab.data.preprocessing import preprocess
from kneelab.grading.cutting import Pictures, cut_out
from kneelab.images import many_files
from kneelab.knees import N_GRADES
from kneelab.runs import catalogue

if TYPE_CHECKING:
    from kneelab.backend import keras

PROBABILITIES = [f"p{grade}" for grade in range(N_GRADES)]
POSE = ["x", "y", "width", "height", "tilt"]
COLUMNS = ["grade", *PROBABILITIES, "note", "knee", *POSE]
WHOLE_NUMBERS = {"grade": "Int64", "knee": "Int64"}


class Grader:
    """`Grader("classroom")`, or `Grader("runs/mine")`."""

    def __init__(self, model: str | Path = "best") -> None:
        self.pipeline = catalogue.find(model)
        recipe = self.pipeline.records[0].recipe
        if recipe.locates:
            raise KneelabError(f"{model} holds {recipe.name}, which only finds things.")
        if recipe.histology:
            raise KneelabError(f"{model} scores sections of cartilage. Use `kneelab score`.")

    @cached_property
    def models(self) -> list["keras.Model"]:
        return [runs.load_model(folder) for folder in self.pipeline.folders]

    def probabilities(self, crops: Pictures) -> np.ndarray:
        """The networks' answer to raw 224×224 crops, whatever they show."""
        from kneelab.models import inference

        records = self.pipeline.records
        raw = np.asarray(crops)
        ready = raw if all(r.recipe.raw for r in records) else np.stack([*map(preprocess, raw)])
        opinions = [
            inference.predict(model, raw if recipe.raw else ready, flip)
            for model, recipe in zip(self.models, (run.recipe for run in records), strict=True)
            for flip in [self.pipeline.flip and not recipe.symmetric]
        ]
        return np.mean(opinions, axis=0)

    def grade_crops(self, crops: Pictures) -> np.ndarray:
        """Those probabilities, decided by the model's rule."""
        return self.pipeline.decide(self.probabilities(crops))

    def grade(self, pictures: Pictures, cropped: bool = False) -> pd.DataFrame:
        """A row for each knee, indexed by its picture's position. A declined picture has a note.

        `cropped` vouches that each picture is one knee, cut out as the training knees are.
        """
        if not len(pictures) or any(np.ndim(p) != 2 or p.dtype != np.uint8 for p in pictures):
            raise KneelabError("Give a list of grey uint8 pictures, as `images.read` returns.")
        knees, declined = cut_out(pictures, cropped)
        table = pd.DataFrame(np.nan, [knee.row for knee in knees], COLUMNS).assign(note="")
        if knees:
            probabilities = self.probabilities([knee.crop for knee in knees])
            table[PROBABILITIES] = probabilities.astype(float)
            table["grade"] = self.pipeline.decide(probabilities)
            table[["knee", *POSE]] = [[k.number, *k.pose[:4], np.degrees(k.pose[4])] for k in knees]
        whole = pd.concat([table, pd.Series(declined, name="note", dtype=str).to_frame()])
        return whole.sort_index(kind="stable").astype(WHOLE_NUMBERS)


def grade_files(
    paths: Sequence[str | Path],
    model: str | Path | Grader = "best",
    progress: bool = False,
    cropped: bool = False,
) -> pd.DataFrame:
    """A row for each knee in the files, folders and zips. A declined file has only a note."""
    grader = model if isinstance(model, Grader) else Grader(model)
    table = many_files.run(paths, partial(grader.grade, cropped=cropped), progress=progress)
    return table.reindex(columns=["file", *COLUMNS]).astype(WHOLE_NUMBERS)
