"""Scores for any ordered scale, all computed from the confusion matrix (lesson 02)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kneelab.knees import N_GRADES


def cells(truth: ArrayLike, predicted: ArrayLike, n_grades: int = N_GRADES) -> np.ndarray:
    """Each knee's cell in the flattened confusion matrix."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.shape != predicted.shape or truth.ndim != 1 or not len(truth):
        raise ValueError(f"need one prediction a grade; shapes: {truth.shape}, {predicted.shape}")
    if not np.isin([truth, predicted], np.arange(n_grades)).all():
        raise ValueError(f"grades must be whole numbers from 0 to {n_grades - 1} ({n_grades=})")
    return truth.astype(int) * n_grades + predicted.astype(int)


def confusion(truth: ArrayLike, predicted: ArrayLike, n_grades: int = N_GRADES) -> np.ndarray:
    """Counts, with the true grade down the rows and the predicted grade across."""
    counts = np.bincount(cells(truth, predicted, n_grades), minlength=n_grades**2)
    return counts.reshape(n_grades, n_grades)


def by_grade(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """Each grade's scores, for one matrix or a stack. NaN where one is undefined."""
    right, actual, called = np.diagonal(matrices, 0, -2, -1), matrices.sum(-1), matrices.sum(-2)
    with np.errstate(invalid="ignore"):
        f1 = 2 * right / (actual + called)
        return {"precision": right / called, "recall": right / actual, "F1": f1}


def from_confusion(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """Every score of one matrix, or of a stack of them at once.

    As in scikit-learn, an average over grades leaves out those for which it is undefined.
    """
    grades = np.arange(matrices.shape[-1])
    distance = np.abs(grades[:, None] - grades)
    actual, called = matrices.sum(-1), matrices.sum(-2)
    right, total = matrices[..., grades, grades], actual.sum(-1)
    each = by_grade(matrices)
    by_chance = ((actual @ distance**2) * called).sum(-1) / total
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": right.sum(-1) / total,
            "balanced accuracy": np.nanmean(each["recall"], -1),
            "macro F1": np.nanmean(each["F1"], -1),
            "QWK": 1 - (matrices * distance**2).sum((-2, -1)) / by_chance,
            "MAE": (matrices * distance).sum((-2, -1)) / total,
        }


def scores(truth: ArrayLike, predicted: ArrayLike, n_grades: int = N_GRADES) -> pd.Series:
    """Accuracy, balanced accuracy, macro F1, quadratic weighted kappa and mean absolute error.

    >>> float(scores([0, 0, 0, 1], [0, 0, 0, 0])["balanced accuracy"])
    0.5
    """
    return pd.Series(from_confusion(confusion(truth, predicted, n_grades)), dtype=float)


def compare(
    truth: ArrayLike, predictions: Mapping[str, ArrayLike], n_grades: int = N_GRADES
) -> pd.DataFrame:
    """A row of scores for each named set of predicted grades."""
    rows = {name: scores(truth, grades, n_grades) for name, grades in predictions.items()}
    return pd.DataFrame(rows).T


def per_grade(truth: ArrayLike, predicted: ArrayLike, n_grades: int = N_GRADES) -> pd.DataFrame:
    """Precision and recall. Precision is NaN for a grade that was never predicted."""
    matrix = confusion(truth, predicted, n_grades)
    table = pd.DataFrame({"knees": matrix.sum(axis=1)} | by_grade(matrix))
    return table.drop(columns="F1").rename_axis("grade")
