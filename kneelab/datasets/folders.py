"""Labels that lie in the names of folders and files: [split/]grade/[patient/]file."""

import re
from pathlib import Path

import pandas as pd

from kneelab import KneelabError, audit
from kneelab.data import splitting
from kneelab.knees import N_GRADES

# 0, 0Normal, "2 Mild OA", KL2 or "KL grade 3"
GRADE_FOLDER = re.compile(r"(?:(?:grade|kl)[ _-]*)*(\d+)(?:[ _.-]*[^\W\d].*)?", re.IGNORECASE)


def _number(name: str) -> int:
    return int(found[1]) if (found := GRADE_FOLDER.fullmatch(name)) else -1


def _place(root: Path, file: Path) -> dict[str, object]:
    """The file's grade, the folder that holds the grades, and those below its grade."""
    above = file.relative_to(root).parts[:-1]
    for depth, name in enumerate(above):
        if 0 <= (grade := _number(name)) < N_GRADES:
            below = [name for name in above[depth + 1 :] if not splitting.split_named(name)]
            holder = root.joinpath(*above[:depth])
            return {"grade": grade, "holder": holder, "below": below}
    if above and (grade := max(map(_number, above))) >= N_GRADES:
        raise KneelabError(f"{file.parent} is named for grade {grade}. KL grades are 0 to 4.")
    return {"grade": -1, "holder": None, "below": []}


def _patient(file: Path, below: list[str], pattern: str) -> str:
    *in_folders, in_file = (splitting.patient_in(name, pattern) for name in (*below, file.stem))
    if below and not any(in_folders) and pattern == audit.SEVEN_DIGITS:
        if in_file:  # scanners number their files with seven digits too
            raise KneelabError(
                f"In {file}, is the patient the folder {below[0]}, or the number in the file's "
                r"name? For the folder, give the pattern .+ as the patient. For the number, \d{7}"
            )
        return splitting.identity(below[0])
    if patient := next(filter(None, [*in_folders, in_file]), None):
        return patient
    raise KneelabError(
        f"The name of {file} holds no patient like {pattern}, so it cannot be kept "
        "with that patient's other images. Give your own pattern, or a table. If every image "
        "is of a different person, say so with patient=None, or --patient none."
    )


def labels(root: Path, found: list[Path], pattern: str | None) -> pd.DataFrame:
    """A row for each of the images `found` under `root`."""
    files = pd.DataFrame([_place(root, file) for file in found]).assign(file=found, note="")
    if not (holders := sorted(set(files.holder.dropna()))):
        raise KneelabError(
            f"{root} has no images in folders named by grade, such as 0 or 0Normal. "
            "Arrange them so, or give a table of labels."
        )
    inner = files.below.explode().dropna().map(_number)
    if inner.between(0, N_GRADES - 1).any() and inner.max() < 10:  # or else they number patients
        file = files.file[inner.between(0, N_GRADES - 1).idxmax()]
        raise KneelabError(
            f"Two folders in {file.parent} look like grades. Give a table of labels."
        )
    files.loc[files.grade < 0, "note"] = "Not in a folder named by grade"
    files = with_splits(root, files)
    if files.split.isna().all() and len(holders) > 1:
        raise KneelabError(
            f"{holders[0]} and {holders[1]} both hold folders of grades. If they are splits, call "
            "them train, val or test. If not, choose one, or merge them."
        )
    if pattern:
        kept = files[files.note == ""]
        patients = [_patient(*place, pattern) for place in zip(kept.file, kept.below, strict=True)]
        files["patient"] = pd.Series(patients, kept.index)
    return files


def with_splits(root: Path, files: pd.DataFrame) -> pd.DataFrame:
    """Each usable file's split, if any lies in a folder called train, val or test."""

    def split_of(file: Path) -> str | None:
        named = map(splitting.split_named, file.relative_to(root).parts[:-1])
        return next(filter(None, named), None)

    usable = files.note == ""
    files = files.assign(split=files.file[usable].map(split_of))
    if files.split.notna().any():
        files.loc[usable & files.split.isna(), "note"] = "Not in a folder called train, val or test"
    return files
