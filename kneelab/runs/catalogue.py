"""A pipeline is every choice between an image and a grade: the runs, flipping, and the rule."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kneelab import KneelabError
from kneelab.metrics import decisions
from kneelab.runs import records
from kneelab.system.storage import SHIPPED

SHIPPED_RUNS = SHIPPED / "runs"


@dataclass(frozen=True)
class Pipeline:
    folders: tuple[Path, ...]
    flip: bool = False
    rule: str = "prior-adjusted"

    @cached_property
    def records(self) -> list[records.Run]:
        return [records.read(folder) for folder in self.folders]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return decisions.decide(probabilities, self.rule, np.array(self.records[0].prior))

    def fingerprint(self) -> str:
        """A short hash that changes with the weights, preprocessing, prior, flipping or rule."""
        settings = [(run.recipe.network, run.preprocessing, run.prior) for run in self.records]
        digest = hashlib.sha256(json.dumps([settings, self.flip, self.rule]).encode())
        for folder in self.folders:
            digest.update((folder / records.WEIGHTS).read_bytes())
        return digest.hexdigest()[:16]


def shipped() -> dict[str, Pipeline]:
    return {
        name: Pipeline(tuple(SHIPPED_RUNS / run for run in entry.pop("runs")), **entry)
        for name, entry in json.loads((SHIPPED / "models.json").read_text()).items()
    }


def frozen() -> dict[str, str]:
    """The fingerprint that each shipped model had when it was cleared for the test split."""
    return dict(json.loads((SHIPPED / "frozen.json").read_text()))


def find(name_or_folder: str | Path) -> Pipeline:
    """A shipped model by name, or the run in a folder."""
    named, folder = shipped(), Path(name_or_folder)
    if isinstance(name_or_folder, str) and name_or_folder in named:
        if (folder / records.RECORD).exists():
            raise KneelabError(
                f"{name_or_folder!r} is both a shipped model and a run in this folder. Write "
                f"./{name_or_folder} for your run, or work from another folder for the shipped one."
            )
        return named[name_or_folder]
    if not folder.is_dir():
        raise KneelabError(
            f"{name_or_folder} is neither a run's folder nor one of {', '.join(named)}."
        )
    recipe = records.read(folder).recipe
    balanced = recipe.class_weight_power >= 1 or recipe.balanced_sampling  # never adjust twice
    return Pipeline((folder,), flip=True, rule="argmax" if balanced else "prior-adjusted")
