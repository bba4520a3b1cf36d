"""A training run on disk. The format is described in docs/reference.md."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from kneelab import KneelabError
from kneelab.data import preprocessing
from kneelab.recipes import Recipe
from kneelab.system import storage

if TYPE_CHECKING:
    from kneelab.backend import keras

FORMAT = 3
RECORD, WEIGHTS = "run.json", "weights.npz"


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

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1) + "\n"

    @staticmethod
    def from_json(text: str) -> "Run":
        fields = json.loads(text)
        if (version := fields.pop("format")) > FORMAT:  # earlier ones only lack recipe fields
            raise KneelabError(f"This run has format {version}. Upgrade kneelab to open it.")
        return Run(**fields | {"recipe": Recipe(**fields["recipe"])})


def read(folder: Path) -> Run:
    try:
        return Run.from_json((folder / RECORD).read_text())
    except FileNotFoundError:
        raise KneelabError(f"{folder} holds no run: {RECORD} is missing.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise KneelabError(f"{folder / RECORD} is not a kneelab run ({error}).") from error


def compact(weights: list[np.ndarray]) -> list[np.ndarray]:
    """Kernels are nearly all of the bytes. The rest stays exact: a variance may not fit."""
    return [array.astype(np.float16) if array.ndim == 4 else array for array in weights]


def write(folder: Path, run: Run, weights: list[np.ndarray]) -> None:
    with storage.replacing(folder / WEIGHTS) as draft:
        np.savez(draft, *compact(weights))
    with storage.replacing(folder / RECORD) as draft:
        draft.write_text(run.to_json())


def load_model(folder: str | Path) -> "keras.Model":
    """Rebuild a run's network and give it the stored weights. No code is read from the folder."""
    from kneelab import models  # here, so that reading a record does not load TensorFlow

    folder = Path(folder)
    run = read(folder)
    if run.preprocessing not in (None, preprocessing.SETTINGS):
        raise KneelabError(
            f"{folder} was trained with the preprocessing {run.preprocessing}, "
            f"but it is now {preprocessing.SETTINGS}. Restore those settings, or train again."
        )
    model = models.build(run.recipe.network)
    try:
        with np.load(folder / WEIGHTS, allow_pickle=False) as stored:
            model.set_weights([stored[name].astype(np.float32) for name in stored.files])
    except (OSError, EOFError, ValueError, BadZipFile) as error:
        raise KneelabError(
            f"{folder / WEIGHTS} is missing, damaged or from another network. "
            "Restore it, or train again."
        ) from error
    return model
