"""Grade images and files with a shipped model, or with a run of your own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np
import pandas as pd
from tqdm import tqdm

from kneelab import KneelabError, images, pipelines, runs
from kneelab.knees import N_GRADES, SIZE
from kneelab.preprocessing import preprocess

if TYPE_CHECKING:
    from kneelab.backend import keras

PROBABILITIES = [f"p{grade}" for grade in range(N_GRADES)]
FILES_AT_ONCE = 256


class Grader:
    """`Grader("classroom")`, or `Grader("runs/mine")`."""

    def __init__(self, model: str | Path = "best") -> None:
        self.pipeline = pipelines.find(model)

    @cached_property
    def models(self) -> list["keras.Model"]:
        return [runs.load_model(folder) for folder in self.pipeline.folders]

    def grade(self, raw_images: Sequence[np.ndarray] | np.ndarray) -> pd.DataFrame:
        """The grade and probabilities of (224, 224) uint8 images, not yet preprocessed."""
        from kneelab import inference

        if any(np.shape(image) != (SIZE, SIZE) or image.dtype != np.uint8 for image in raw_images):
            raise KneelabError("Give a list of 224×224 uint8 images, as `images.read` returns.")
        raw, ready = np.stack(list(raw_images)), np.stack(list(map(preprocess, raw_images)))
        opinions = [
            inference.predict(model, raw if run.recipe.raw else ready, self.pipeline.flip)
            for model, run in zip(self.models, self.pipeline.records, strict=True)
        ]
        probabilities = np.mean(opinions, axis=0)
        table = pd.DataFrame(probabilities.astype(float), columns=PROBABILITIES)
        table.insert(0, "grade", self.pipeline.decide(probabilities))
        return table


def _files(paths: Sequence[str | Path]) -> list[Path]:
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise KneelabError(f"{path} does not exist. Check the path.")
        found = images.find(path) if path.is_dir() else [path]
        if not found:
            raise KneelabError(f"{path} holds no PNG, JPEG, TIFF or BMP images.")
        files += found
    return files


def grade_files(
    paths: Sequence[str | Path], model: str | Path = "best", progress: bool = False
) -> pd.DataFrame:
    """A row for each image in the files and folders. A declined one has a note and no grade."""
    files, grader = _files(paths), Grader(model)
    table = pd.DataFrame({"file": map(str, files)})
    table[["grade", *PROBABILITIES]] = np.nan
    table["note"] = ""
    readable = {}
    for row, file in enumerate(tqdm(files, leave=False, disable=None if progress else True)):
        try:
            readable[row] = images.read(file)
        except KneelabError as problem:
            table.loc[row, "note"] = f"The file {problem}"
        if readable and (len(readable) == FILES_AT_ONCE or row == len(files) - 1):
            graded = grader.grade(list(readable.values()))
            table.loc[list(readable), graded.columns] = graded.to_numpy()
            readable = {}
    return table.astype({"grade": "Int64"})


def write_csv(table: pd.DataFrame, target: Path | TextIO) -> None:
    # A spreadsheet would run a name that starts like a formula. With ./ it is the same path.
    names = table.file.str.replace(r"^(?=[=+\-@\s])", "./", regex=True)
    table.assign(file=names).to_csv(target, index=False, float_format="%.4f", lineterminator="\n")
