"""Grade pictures and files with a shipped model, or with a run of your own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from kneelab import KneelabError, finder, images, pipelines, poses, runs
from kneelab.knees import N_GRADES, SIZE
from kneelab.preprocessing import correct_inversion, preprocess

if TYPE_CHECKING:
    from kneelab.backend import keras

PROBABILITIES = [f"p{grade}" for grade in range(N_GRADES)]
POSE = ["x", "y", "width", "height", "tilt"]
COLUMNS = ["grade", *PROBABILITIES, "note", "knee", *POSE]
NO_KNEE = "No upright front view of a knee joint was found"
BYTES_AT_ONCE = 256 * SIZE * SIZE  # of decoded pictures

Pictures = Sequence[np.ndarray] | np.ndarray


class Grader:
    """`Grader("classroom")`, or `Grader("runs/mine")`."""

    def __init__(self, model: str | Path = "best") -> None:
        self.pipeline = pipelines.find(model)
        if self.pipeline.records[0].recipe.finds_joints:
            raise KneelabError(f"{model} holds a joint finder, which gives no grades.")

    @cached_property
    def models(self) -> list["keras.Model"]:
        return [runs.load_model(folder) for folder in self.pipeline.folders]

    def probabilities(self, crops: Pictures) -> np.ndarray:
        """The networks' answer to raw 224×224 crops, whatever they show."""
        from kneelab import inference

        records = self.pipeline.records
        raw = np.asarray(crops)
        ready = raw if all(r.recipe.raw for r in records) else np.stack([*map(preprocess, raw)])
        opinions = [
            inference.predict(model, raw if recipe.raw else ready, flip)
            for model, recipe in zip(self.models, (run.recipe for run in records), strict=True)
            for flip in [self.pipeline.flip and not recipe.symmetric]
        ]
        return np.mean(opinions, axis=0)

    def grade(self, pictures: Pictures, cropped: bool = False) -> pd.DataFrame:
        """A row for each knee, indexed by its picture's position. A declined picture has a note.

        `cropped` vouches that each picture is one knee, cut out as the training knees are.
        """
        if not len(pictures) or any(np.ndim(p) != 2 or p.dtype != np.uint8 for p in pictures):
            raise KneelabError("Give a list of grey uint8 pictures, as `images.read` returns.")
        notes = [images.unusable(picture) for picture in pictures]
        usable = {row: pictures[row] for row, note in enumerate(notes) if not note}
        if cropped or not usable:
            found = [[poses.whole(picture)] for picture in usable.values()]
        else:
            found = [[joint.pose for joint in js] for js in finder.find(list(usable.values()))]
        knees = [
            (row, number, pose)
            for row, places in zip(usable, found, strict=True)
            for number, pose in enumerate(places, 1)
        ]

        table = pd.DataFrame(np.nan, [row for row, _, _ in knees], COLUMNS).assign(note="")
        if knees:
            crops = [poses.cut(usable[row], pose, SIZE) for row, _, pose in knees]
            probabilities = self.probabilities([*map(correct_inversion, crops)])
            table[PROBABILITIES] = probabilities.astype(float)
            table["grade"] = self.pipeline.decide(probabilities)
            table[["knee", *POSE]] = [[n, *pose[:4], np.degrees(pose[4])] for _, n, pose in knees]
        declined = {
            row: note or NO_KNEE for row, note in enumerate(notes) if row not in table.index
        }
        return _with_notes(table, declined)


def _with_notes(table: pd.DataFrame, notes: dict[int, str]) -> pd.DataFrame:
    whole = pd.concat([table, pd.Series(notes, name="note", dtype=str).to_frame()])
    whole = whole.reindex(columns=COLUMNS).sort_index(kind="stable")
    return whole.astype({"grade": "Int64", "knee": "Int64"})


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


def _picture_or_note(file: Path) -> np.ndarray | str:
    try:
        return images.read(file)
    except KneelabError as problem:
        return f"The file {problem}"


def _decoded(files: list[Path]) -> Iterator[np.ndarray | str]:
    """In order, on all cores, and only a few at a time: a full-size X-ray is large."""
    cores = joblib.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        for start in range(0, len(files), 8 * cores):
            yield from pool.map(_picture_or_note, files[start : start + 8 * cores])


def grade_files(
    paths: Sequence[str | Path],
    model: str | Path | Grader = "best",
    progress: bool = False,
    cropped: bool = False,
) -> pd.DataFrame:
    """A row for each knee in the files and folders. A declined file has a note and no grade."""
    files, grader = _files(paths), model if isinstance(model, Grader) else Grader(model)
    tables, unreadable, waiting, size = [pd.DataFrame()], {}, {}, 0
    bar = tqdm(_decoded(files), total=len(files), leave=False, disable=None if progress else True)
    for row, picture in enumerate(bar):
        if isinstance(picture, str):
            unreadable[row] = picture
        else:
            waiting[row], size = picture, size + picture.nbytes
        if waiting and (size >= BYTES_AT_ONCE or row == len(files) - 1):
            graded = grader.grade(list(waiting.values()), cropped)
            tables.append(graded.set_axis(np.array(list(waiting))[graded.index]))
            waiting, size = {}, 0
    table = _with_notes(pd.concat(tables), unreadable)
    table.insert(0, "file", [str(files[row]) for row in table.index])
    return table.reset_index(drop=True)


def write_csv(table: pd.DataFrame, target: Path | TextIO) -> None:
    # A spreadsheet would run a name that starts like a formula. With ./ it is the same path.
    names = table.file.str.replace(r"^(?=[=+\-@\s])", "./", regex=True)
    table.assign(file=names).to_csv(target, index=False, float_format="%.4f", lineterminator="\n")
