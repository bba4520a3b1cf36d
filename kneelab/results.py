"""Results of the shipped models on the real X-rays, and of your own runs on their validation knees.

A `model` is a shipped name or a run's folder. Nothing here needs a download or TensorFlow.

>>> results.compare(["classroom", "best"])
"""

from pathlib import Path

import numpy as np
import pandas as pd

from kneelab import KneelabError, intervals, metrics, runs
from kneelab.metrics import decisions
from kneelab.runs import catalogue, records
from kneelab.system.storage import SHIPPED

STUDIES = SHIPPED / "studies"
Model = str | Path


def knees(split: str | None = None) -> pd.DataFrame:
    """A row for each real knee: split, patient, side, grade, and statistics of its image."""
    table = pd.read_csv(SHIPPED / "knees.csv.gz")
    return (table[table.split == split] if split else table).reset_index(drop=True)


def run(model: Model) -> runs.Run:
    """A run's record: its recipe, seed, history and rule."""
    if len((stored := runs.find(model)).folders) > 1:
        members = ", ".join(folder.name for folder in stored.folders)
        raise KneelabError(f"{model} is an ensemble. Ask for one of its runs: {members}.")
    return stored.runs[0]


def history(model: Model) -> pd.DataFrame:
    """A row for each epoch."""
    table = pd.DataFrame(run(model).history)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="Epoch"))


def _predictions(folder: Path, split: str) -> pd.DataFrame:
    if not (folder / records.PREDICTIONS).exists():
        raise KneelabError(f"{folder} has no predictions yet. Repeat the call that trained it.")
    with records.reading(folder / records.PREDICTIONS) as path:
        table = pd.read_csv(path)
    if not (table.split == split).any():
        raise KneelabError(f"{folder.name} has not been scored on the {split!r} split.")
    return table[table.split == split].reset_index(drop=True)


def probabilities(model: Model, split: str = "val", flip: bool | None = None) -> np.ndarray:
    """A row for each knee, in the order of `labels(model, split)`.

    `flip` turns averaging with the mirror image on or off; by default the model decides.
    """
    stored = runs.find(model)
    letters = "pm" if (stored.flip if flip is None else flip) else "p"
    tables = [_predictions(folder, split) for folder in stored.folders]
    views = [table.filter(regex=rf"^{letter}\d") for table in tables for letter in letters]
    return np.mean([view for view in views if not view.empty], axis=0)


def grades(model: Model, split: str = "val") -> np.ndarray:
    """The grades that a model gives, by its own rule."""
    return runs.find(model).decide(probabilities(model, split))


def labels(model: Model, split: str = "val") -> pd.DataFrame:
    """The recorded grade, and a running number for the patient, of each knee that it predicted."""
    table = _predictions(runs.find(model).folders[0], split)
    table = table if "grade" in table else knees(split)  # the shipped runs share one list
    return pd.DataFrame({"grade": table.grade, "patient": pd.factorize(table.patient)[0]})


def rules(model: Model) -> pd.DataFrame:
    """A model's validation scores under each rule. `runs.choose_rule` stores your choice."""
    stored, chances = runs.find(model), probabilities(model)
    answers = {rule: stored.decide(chances, rule) for rule in decisions.RULES}
    return metrics.compare(labels(model).grade, answers)


def _shared_labels(models: list[Model], split: str) -> pd.DataFrame:
    first, *others = (labels(model, split) for model in models)
    # Raw knees and preprocessed ones have different fingerprints, so there may be one of each.
    prints = {(r.recipe.raw, r.data["val"]) for model in models for r in runs.find(model).runs}
    if not all(map(first.equals, others)) or len(dict(prints)) < len(prints):
        raise KneelabError("These models were scored on different knees, so cannot be compared.")
    return first


def compare(models: list[Model], split: str = "val") -> pd.DataFrame:
    """A row of scores for each model, by its own rule."""
    truth = _shared_labels(models, split).grade
    return metrics.compare(truth, {str(model): grades(model, split) for model in models})


def difference(first: Model, second: Model, split: str = "val") -> pd.DataFrame:
    """The first model's scores minus the second's, with paired 95% intervals by patient."""
    known = _shared_labels([first, second], split)
    one, other = grades(first, split), grades(second, split)
    return intervals.difference(known.grade, one, other, known.patient)


def _summary(folder: Path) -> dict[str, object]:
    found = runs.read(folder)
    epochs = f"{len(found.history)}" + ("" if found.finished else f" of {found.recipe.epochs}")
    row: dict[str, object] = {
        "recipe": found.recipe.name,
        "seed": str(found.seed),
        "epochs": epochs,
    }
    row |= {"images": found.data["source"], "rule": found.rule}
    if (folder / records.PREDICTIONS).exists():
        row |= {"knees": str(len(labels(folder)))} | compare([folder]).iloc[0].to_dict()
    return row


def listing(folder: str | Path = catalogue.SHIPPED_RUNS) -> pd.DataFrame:
    """A row for each run in a folder, with its validation scores if it has any."""
    rows = {}
    for record in sorted(Path(folder).glob(f"*/{records.RECORD}"), key=lambda path: path.parent):
        try:
            rows[record.parent.name] = _summary(record.parent)
        except KneelabError as problem:
            rows[record.parent.name] = {"note": str(problem)}
    if not rows:
        raise KneelabError(f"{folder} holds no runs. Name the folder that their folders are in.")
    return pd.DataFrame.from_dict(rows, orient="index")


def study(name: str) -> pd.DataFrame:
    """A table that a script in tools/ or benchmarks/ made."""
    return pd.read_csv(STUDIES / f"{name}.csv.gz")
