"""What a model's name means: which runs, whether mirror images count, and by which rule."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kneelab import KneelabError
from kneelab.metrics import decisions
from kneelab.runs import records
from kneelab.system.storage import SHIPPED

SHIPPED_RUNS, NAMES = SHIPPED / "runs", SHIPPED / "models.json"


@dataclass(frozen=True)
class StoredModel:
    """Every choice between an image and a grade."""

    name: str
    folders: tuple[Path, ...]
    flip: bool
    rule: str
    frozen: str = ""  # a shipped model's fingerprint when it was cleared for the test split

    @cached_property
    def runs(self) -> list[records.Run]:
        return [records.read(folder) for folder in self.folders]

    def decide(self, probabilities: np.ndarray, rule: str | None = None) -> np.ndarray:
        return decisions.decide(probabilities, rule or self.rule, self.runs[0].learned_prior())

    def fingerprint(self) -> str:
        """A short hash that changes with the weights, preprocessing, prior, flipping or rule."""
        settings = [(run.recipe.network, run.preprocessing, run.prior) for run in self.runs]
        digest = hashlib.sha256(json.dumps([settings, self.flip, self.rule]).encode())
        for folder in self.folders:
            digest.update((folder / records.WEIGHTS).read_bytes())
        return digest.hexdigest()[:16]


def shipped() -> dict[str, StoredModel]:
    """The models whose weights ship."""
    return {
        name: StoredModel(name, tuple(SHIPPED_RUNS / run for run in entry.pop("runs")), **entry)
        for name, entry in json.loads(NAMES.read_text()).items()
    }


def find(model: str | Path) -> StoredModel:
    """A shipped model or shipped run by name, or the run in a folder."""
    named, folder = shipped(), Path(model)
    is_name, is_here = isinstance(model, str), (folder / records.RECORD).exists()
    if is_name and model in named:
        if is_here:
            raise KneelabError(
                f"{model!r} is both a shipped model and a run in this folder. Write "
                f"./{model} for your run, or work from another folder for the shipped one."
            )
        return named[str(model)]
    if is_name and not is_here and model in [run.name for run in SHIPPED_RUNS.iterdir()]:
        folder = SHIPPED_RUNS / model
    if not folder.is_dir():
        raise KneelabError(f"{model} is neither a run's folder nor one of {', '.join(named)}.")
    return StoredModel(folder.resolve().name, (folder,), True, records.read(folder).rule)


def choose_rule(folder: str | Path, rule: str) -> None:
    """Have your run decide by another rule. `results.rules(folder)` compares them."""
    stored = find(folder)
    folder, run = stored.folders[0], stored.runs[0]
    if decisions.known(rule) == stored.rule:
        return
    if (folder / records.FROZEN).exists() or SHIPPED in folder.resolve().parents:
        raise KneelabError(f"{stored.name} is frozen, so it keeps the {stored.rule} rule.")
    if not run.finished:
        raise KneelabError(f"{folder} has not finished training. Choose its rule afterwards.")
    records.write(folder, replace(run, rule=rule))
