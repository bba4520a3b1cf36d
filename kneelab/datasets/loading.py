"""A learner's own X-rays, as knees to train on (lesson 19). docs/own-images.md has the layouts."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from kneelab import KneelabError, audit, grading, images
from kneelab.data import splitting
from kneelab.data.preprocessing import preprocess
from kneelab.datasets.tables import Table
from kneelab.images import many_files
from kneelab.knees import N_GRADES, SPLITS, Knees
from kneelab.system import storage

# 0, 0Normal, "2 Mild OA" or "grade 3"
GRADE_FOLDER = re.compile(r"(?:grade|kl)?[ _-]*(\d+)(?:[ _.-]*[^\W\d].*)?", re.IGNORECASE)
SAME_PERSON = "This patient has an image in another split"


def _from_table(folder: Path, path: str | Path) -> pd.DataFrame:
    table = Table(path, ["file", "patient", "grade"])
    columns = {
        "file": table.files(folder),
        "patient": table.names("patient"),
        "grade": table.steps("grade", range(N_GRADES)),
        "split": table.splits("patient"),
    }
    listed = pd.DataFrame(columns).assign(note="")
    others = sorted(set(images.find(folder)) - set(listed.file))
    unlisted = pd.DataFrame({"file": others, "grade": -1, "note": "Not in the table"})
    return pd.concat([listed, unlisted], ignore_index=True) if others else listed


def _grade_of(file: Path, above: tuple[str, ...]) -> int:
    numbers = [int(found[1]) if (found := GRADE_FOLDER.fullmatch(name)) else -1 for name in above]
    *outer, grade = [-1, *numbers]
    if grade >= N_GRADES:
        raise KneelabError(f"{file.parent} is named for grade {grade}. KL grades are 0 to 4.")
    if grade >= 0 and any(0 <= number < N_GRADES for number in outer):
        raise KneelabError(
            f"Two folders in {file.parent} look like grades. Give a table of labels."
        )
    return grade


def _from_folders(folder: Path, pattern: str | None) -> pd.DataFrame:
    rows = []
    for file in images.find(folder):
        above = file.relative_to(folder).parts[:-1]
        patient = splitting.patient_in(file, pattern) if pattern else "/".join([*above, file.name])
        split = next(filter(None, map(splitting.split_named, above)), None)
        rows.append((file, patient, _grade_of(file, above), split))
    files = pd.DataFrame(rows, columns=["file", "patient", "grade", "split"]).assign(note="")
    if not (parents := sorted({file.parents[1] for file in files.file[files.grade >= 0]})):
        raise KneelabError(
            f"{folder} has no images in folders named by grade, such as 0 or 0Normal. "
            "Arrange them so, or give a table of labels."
        )
    files.loc[files.grade < 0, "note"] = "Not in a folder named by grade"
    if files.split.notna().any():
        files.loc[files.split.isna(), "note"] = "Not in a folder called train, val or test"
    elif len(parents) > 1:
        raise KneelabError(
            f"{parents[0]} and {parents[1]} both hold folders of grades. If they are splits, call "
            "them train, val or test. If not, choose one, or merge them."
        )
    if len(unknown := files.file[files.patient.isna() & (files.note == "")]):
        raise KneelabError(
            f"The name of {unknown.iloc[0]} holds no patient like {pattern}, so it cannot be kept "
            "with that patient's other images. Give your own pattern, or a table. If every image "
            "is of a different person, say so with patient=None, or --patient none."
        )
    for _, theirs in files[files.note == ""].groupby("patient"):
        if theirs.split.nunique() > 1:
            one, other = theirs.drop_duplicates("split").file.iloc[:2]
            raise KneelabError(
                f"{one} and {other} are one patient's, in two splits. Move one, or remove the "
                "split folders."
            )
    return files


def read(
    folder: str | Path, table: str | Path | None = None, patient: str | None = audit.SEVEN_DIGITS
) -> pd.DataFrame:
    """A row for each image: file, patient, grade, split, and a note if it cannot be used.

    Without a table, `patient` is a pattern that finds the patient in a file's name.
    """
    folder = storage.existing_folder(folder)
    files = _from_table(folder, table) if table else _from_folders(folder, patient)
    files = files.astype({"split": object})
    files.loc[files.split.isna() & (files.note == ""), "split"] = "train"
    # A held-out split that the dataset does not bring is dealt from its training patients.
    if missing := [split for split in SPLITS[1:] if split not in set(files.split)]:
        rows = (files.split == "train") & (files.note == "")
        dealt = splitting.by_group(files.patient[rows])
        files.loc[rows, "split"] = np.where(np.isin(dealt, missing), dealt, "train")
    return files.sort_values("file").reset_index(drop=True)


def _one_knee_each(pictures: list[np.ndarray]) -> pd.DataFrame:
    found, notes = grading.cut_out(pictures)
    notes |= {knee.row: "Two knees under one grade" for knee in found if knee.number > 1}
    crops = pd.Series({knee.row: knee.crop for knee in found}, dtype=object)
    return pd.DataFrame({"crop": crops, "note": pd.Series(notes, dtype=object)})


def load(
    files: pd.DataFrame, raw: bool = True, real: bool = True
) -> tuple[dict[str, Knees], pd.DataFrame]:
    """Each split's knees, cut out and audited, and the rows of `files` that were left out."""
    files, listed = files.copy(), files.index[files.note == ""]
    cut = many_files.judge_each(list(files.file[listed]), _one_knee_each, label="Finding joints")
    cut = cut.set_axis(listed[cut.index]).reindex(columns=["crop", "note"])
    files.loc[listed, "note"] = cut.note.fillna("")

    good = files[files.note == ""]
    if good.split.nunique() > 1:
        leaks = audit.dataset(cut.crop[good.index], list(good.split), names=list(good.index))
        # One film under two numbers is one person, so their other images must go too.
        files.loc[good.index[good.patient.isin(good.patient[leaks.image])], "note"] = SAME_PERSON
        for finding, _, row, split, other in leaks.itertuples(index=False):
            partner = f"{files.file[other].name}, in {split}"
            files.loc[row, "note"] = f"{finding.capitalize()} of {partner}"

    splits = {}
    for split in SPLITS:
        rows = files[(files.note == "") & (files.split == split)]
        if rows.empty:
            reasons = "; ".join(files.note[files.split == split].unique()[:3]) or "it has no files"
            raise KneelabError(f"The {split} split has no usable knee ({reasons}).")
        crops = np.stack([crop if raw else preprocess(crop) for crop in cut.crop[rows.index]])
        grades, sides = rows.grade.to_numpy(), np.full(len(rows), "")
        splits[split] = Knees(crops, grades, rows.patient.to_numpy(str), sides, real, raw)
    return splits, files[files.note != ""]
