"""Shipped results on the real X-rays. They need no download and no TensorFlow."""

from functools import cache

import numpy as np
import pandas as pd

from kneelab import KneelabError, runs
from kneelab.knees import N_GRADES
from kneelab.runs import catalogue
from kneelab.system.storage import SHIPPED

PREDICTIONS = "predictions.csv.gz"
STUDIES = SHIPPED / "studies"
AS_GIVEN = [f"p{grade}" for grade in range(N_GRADES)]
MIRRORED = [f"m{grade}" for grade in range(N_GRADES)]

_read = cache(pd.read_csv)


def knees(split: str | None = None) -> pd.DataFrame:
    """A row for each real knee: split, patient, side, grade, and statistics of its image."""
    table = _read(SHIPPED / "knees.csv.gz")
    return (table[table.split == split] if split else table).reset_index(drop=True)


def run_names() -> list[str]:
    return sorted(record.parent.name for record in catalogue.SHIPPED_RUNS.glob(f"*/{runs.RECORD}"))


def run(name: str) -> runs.Run:
    return runs.read(catalogue.SHIPPED_RUNS / name)


def history(name: str) -> pd.DataFrame:
    """A row for each epoch of a shipped run."""
    table = pd.DataFrame(run(name).history)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="Epoch"))


def pipeline(name: str) -> catalogue.Pipeline:
    """A shipped model, or any single shipped run with flip averaging."""
    single = {run: catalogue.Pipeline((catalogue.SHIPPED_RUNS / run,), True) for run in run_names()}
    known = single | catalogue.shipped()
    if name not in known:
        raise KneelabError(f"No shipped results for {name!r}. There are: {', '.join(known)}.")
    return known[name]


def probabilities(name: str, split: str = "val", flip: bool | None = None) -> np.ndarray:
    """A shipped model's or run's probabilities, in the order of `knees(split)`.

    `flip` turns flip averaging on or off; by default the model decides.
    """
    chosen = pipeline(name)
    views = [AS_GIVEN, MIRRORED] if (chosen.flip if flip is None else flip) else [AS_GIVEN]
    tables = [_read(folder / PREDICTIONS) for folder in chosen.folders]
    if not all((table.split == split).any() for table in tables):
        raise KneelabError(f"{name!r} has not been scored on the {split!r} split.")
    return np.mean([t.loc[t.split == split, view] for t in tables for view in views], axis=0)


def grades(name: str, split: str = "val") -> np.ndarray:
    """The grades that a shipped model gives, by its own rule. For a run, prior-adjusted."""
    return pipeline(name).decide(probabilities(name, split))


def study(name: str) -> pd.DataFrame:
    """The table that `tools/study_NAME.py` made from the real X-rays."""
    return _read(STUDIES / f"{name}.csv.gz").copy()


def training_speed() -> pd.DataFrame:
    """Lesson 07's savings one by one, as `benchmarks/training_speed.py` measured them."""
    return pd.read_csv(STUDIES / "training_speed.csv", index_col=0)
