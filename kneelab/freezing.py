"""Freeze a run of your own, and only then score it on the test split (lessons 10 and 19)."""

import json
from pathlib import Path

import numpy as np

from kneelab import KneelabError, grading
from kneelab.knees import Knees
from kneelab.runs import catalogue
from kneelab.system import storage

RECORD = "frozen.json"


def _state(folder: Path, test: Knees) -> dict[str, str]:
    return {"model": catalogue.find(folder).fingerprint(), "test": test.fingerprint()}


def freeze(folder: str | Path, test: Knees) -> str:
    """Record the model, and the test knees with their labels. Returns the model's fingerprint."""
    state, record = _state(Path(folder), test), Path(folder, RECORD)
    if record.exists() and json.loads(record.read_text()) != state:
        raise KneelabError(f"{folder} is frozen already, with another model or other test knees.")
    with storage.replacing(record) as draft:
        draft.write_text(json.dumps(state, indent=1) + "\n")
    return state["model"]


def test_grades(folder: str | Path, test: Knees) -> np.ndarray:
    """The run's grades for the raw test knees, if nothing has changed since it was frozen."""
    if not (record := Path(folder, RECORD)).exists():
        raise KneelabError("This run is not frozen. Make your last choice, and freeze it first.")
    frozen, now = json.loads(record.read_text()), _state(Path(folder), test)
    if changed := [part for part in now if now[part] != frozen[part]]:
        what = {"model": "The model has", "test": "The test knees or their labels have"}
        raise KneelabError(f"{what[changed[0]]} changed since the freeze.")
    return grading.Grader(Path(folder)).grade_crops(test.images)
