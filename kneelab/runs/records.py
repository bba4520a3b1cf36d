"""A training run on disk. docs/runs.md describes the format."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kneelab import KneelabError
from kneelab.metrics.decisions import DEFAULT_RULE
from kneelab.recipes import Recipe
from kneelab.system import storage

FORMAT = 4
RECORD, WEIGHTS, FROZEN = "run.json", "weights.npz", "frozen.json"
PREDICTIONS, SEEN = "predictions.csv.gz", "seen.npz"


@dataclass
class Run:
    """The record of a run: what was trained, on what, and how it went."""

    recipe: Recipe
    seed: int
    data: dict[str, Any]  # source, and fingerprints of the training and validation knees
    preprocessing: dict[str, float] | None  # None for raw images
    prior: list[float]
    environment: dict[str, Any]
    history: list[dict[str, float]] = field(default_factory=list)
    kept_epoch: int = 0  # whose weights are stored, counting from 1
    finished: bool = False
    rule: str = DEFAULT_RULE
    started_from: str = ""  # a fingerprint of the weights, if it was given any

    def learned_prior(self) -> np.ndarray:
        """Each grade's share as the network met it, after weighting and resampling."""
        evened = self.recipe.class_weight_power + self.recipe.balanced_sampling
        shares = np.array(self.prior)
        shares[shares > 0] **= 1 - evened
        return shares / shares.sum()

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1) + "\n"

    @staticmethod
    def from_json(text: str) -> "Run":
        fields = json.loads(text)
        if (version := fields.pop("format")) > FORMAT:
            raise KneelabError(f"This run has format {version}. Upgrade kneelab to open it.")
        recipe = Recipe(**fields["recipe"])  # settings that a format lacks take their defaults
        if version < 4:  # these stored no rule, and keep the one that they were graded by
            balanced = recipe.class_weight_power >= 1 or recipe.balanced_sampling
            fields["rule"] = "argmax" if balanced else "prior-adjusted"
        return Run(**fields | {"recipe": recipe})


@contextmanager
def reading(path: Path, advice: str = "Restore it from a copy.") -> Iterator[Path]:
    """For any file of a run: one that cannot be read gets a message."""
    try:
        yield path
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        BadZipFile,
    ) as error:
        raise KneelabError(f"{path} is missing or damaged. {advice}") from error


def read(folder: str | Path) -> Run:
    if not Path(folder, RECORD).exists():
        raise KneelabError(f"{folder} holds no run: {RECORD} is missing.")
    with reading(Path(folder, RECORD)) as path:
        return Run.from_json(path.read_text())


def write(folder: Path, run: Run) -> None:
    with storage.replacing(folder / RECORD) as draft:
        draft.write_text(run.to_json())


def weights(folder: Path) -> list[np.ndarray]:
    advice = "Restore it from a copy, or train into a new folder."
    with reading(folder / WEIGHTS, advice) as path, np.load(path) as stored:
        return [stored[name].astype(np.float32) for name in stored.files]


def weights_fingerprint(arrays: Sequence[np.ndarray]) -> str:
    joined = b"".join(np.asarray(array, np.float32).tobytes() for array in arrays)
    return hashlib.sha256(joined).hexdigest()[:16]
