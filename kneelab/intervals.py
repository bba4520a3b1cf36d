"""Bootstrap intervals for scores, and for differences between two models (lesson 10)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr

from kneelab import metrics
from kneelab.knees import N_GRADES

DRAWS_AT_ONCE = 200_000  # small enough to stay in the processor's cache


def resamples(size: int, count: int, seed: int) -> Iterator[np.ndarray]:
    """`count` rows in all, block by block. Each row is `size` draws from range(size)."""
    rng = np.random.default_rng(seed)
    rows = max(DRAWS_AT_ONCE // size, 1)
    for start in range(0, count, rows):
        yield rng.integers(size, size=(min(rows, count - start), size))


def bootstrap(
    truth: ArrayLike,
    predicted: ArrayLike,
    patients: ArrayLike | None = None,
    count: int = 2000,
    seed: int = 0,
    n_grades: int = N_GRADES,
) -> pd.DataFrame:
    """A row of scores for each resample: of whole patients if they are given, else of knees."""
    cells = metrics.cells(truth, predicted, n_grades)
    units = np.arange(len(cells)) if patients is None else np.unique_inverse(patients)[1]
    size = units.max() + 1
    # A resample's confusion matrix is the sum of its units' matrices, each as often as drawn.
    unit_matrices = np.zeros((size, n_grades**2), np.float32)
    np.add.at(unit_matrices, (units, cells), 1)
    matrices = []
    for draws in resamples(size, count, seed):
        draws += size * np.arange(len(draws))[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        matrices.append(times_drawn.astype(np.float32) @ unit_matrices)
    stack = np.concatenate(matrices, dtype=float).reshape(count, n_grades, n_grades)
    return pd.DataFrame(metrics.from_confusion(stack))


def _summary(estimate: pd.Series, resampled: pd.DataFrame) -> pd.DataFrame:
    low, high = resampled.quantile([0.025, 0.975]).to_numpy()
    return pd.DataFrame({"estimate": estimate, "low": low, "high": high})


def interval(
    truth: ArrayLike, predicted: ArrayLike, patients: ArrayLike | None = None, **options: int
) -> pd.DataFrame:
    """Each score with its 95% percentile interval. `options` are those of `bootstrap`."""
    estimate = metrics.scores(truth, predicted, options.get("n_grades", N_GRADES))
    return _summary(estimate, bootstrap(truth, predicted, patients, **options))


def difference(
    truth: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    patients: ArrayLike | None = None,
    **options: int,
) -> pd.DataFrame:
    """The first model's scores minus the second's. Both meet the same resamples."""
    n_grades = options.get("n_grades", N_GRADES)
    estimate = metrics.scores(truth, first, n_grades) - metrics.scores(truth, second, n_grades)
    one, other = (bootstrap(truth, grades, patients, **options) for grades in (first, second))
    return _summary(estimate, one - other)


def mcnemar(truth: ArrayLike, first: ArrayLike, second: ArrayLike) -> float:
    """The exact p-value for two models being right equally often, on independent knees."""
    one, other = (np.asarray(grades) == np.asarray(truth) for grades in (first, second))
    wins, losses = (one & ~other).sum(), (other & ~one).sum()
    return min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1)
