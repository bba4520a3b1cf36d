"""The state from which an interrupted run goes on. One file, so it is never half updated."""

from pathlib import Path

import numpy as np

from kneelab.backend import keras
from kneelab.runs import Run, records
from kneelab.system import storage

FILE = "resume.npz"
ADVICE = "The run cannot go on from it. Train into a new folder."


def _variables(model: keras.Model) -> list[keras.Variable]:
    """Weights, dropout's random state and the optimizer's moments."""
    return [v for layer in model.layers for v in layer.variables] + model.optimizer.variables


def save(folder: Path, run: Run, model: keras.Model, kept: list[np.ndarray]) -> None:
    live = [variable.numpy() for variable in _variables(model)]
    with storage.replacing(folder / FILE) as draft:
        np.savez(draft, run.to_json(), *live, *kept)


def read_run(folder: Path) -> Run:
    with records.reading(folder / FILE, ADVICE) as path, np.load(path) as stored:
        return Run.from_json(str(stored["arr_0"]))


def restore(folder: Path, model: keras.Model) -> list[np.ndarray]:
    """Put the saved state into a compiled `model`, and return the weights kept so far."""
    with records.reading(folder / FILE, ADVICE) as path, np.load(path) as stored:
        arrays = [stored[name] for name in stored.files[1:]]
    variables = _variables(model)
    for variable, array in zip(variables, arrays, strict=False):
        variable.assign(array)
    return arrays[len(variables) :]
