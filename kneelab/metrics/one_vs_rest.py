"""The longer list of scores that papers report, from scikit-learn (lesson 13)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import metrics


def per_grade(truth: ArrayLike, probabilities: np.ndarray) -> pd.DataFrame:
    """Each grade against the rest. The areas judge the probabilities, and the others argmax."""
    rows, given = [], probabilities.argmax(axis=1)
    for grade, chance in enumerate(probabilities.T):
        has, called = np.asarray(truth) == grade, given == grade
        rows.append(
            {
                "precision": metrics.precision_score(has, called, zero_division=0),
                "recall": metrics.recall_score(has, called, zero_division=0),
                "F1": metrics.f1_score(has, called, zero_division=0),
                "F2": metrics.fbeta_score(has, called, beta=2, zero_division=0),
                "ROC area": metrics.roc_auc_score(has, chance),
                "PR area": metrics.average_precision_score(has, chance),
                "knees": has.sum(),
            }
        )
    return pd.DataFrame(rows).rename_axis("grade")


def averages(table: pd.DataFrame) -> pd.DataFrame:
    """Means over the grades: macro counts each grade once, and weighted counts each knee once."""
    scores = table.drop(columns="knees")
    weighted = table.knees @ scores / table.knees.sum()
    return pd.DataFrame({"macro": scores.mean(), "weighted": weighted}).T


def overall(truth: ArrayLike, given: ArrayLike) -> pd.Series:
    return pd.Series(
        {
            "accuracy": metrics.accuracy_score(truth, given),
            "Cohen's kappa": metrics.cohen_kappa_score(truth, given),
            "MAE": metrics.mean_absolute_error(truth, given),
            "MSE": metrics.mean_squared_error(truth, given),
            "RMSE": metrics.root_mean_squared_error(truth, given),
        }
    )


def curves(truth: ArrayLike, probabilities: np.ndarray, grade: int) -> dict[str, np.ndarray]:
    """The x and y values of one grade's ROC and precision-recall curves."""
    has, chance = np.asarray(truth) == grade, probabilities[:, grade]
    precision, recall, _ = metrics.precision_recall_curve(has, chance)
    return {
        "ROC": np.array(metrics.roc_curve(has, chance)[:2]),
        "PR": np.array([recall, precision]),
    }


def macro_curves(truth: ArrayLike, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of the grades' curves, over those grades that occur."""
    x = np.linspace(0, 1, 201)
    each = [curves(truth, probabilities, grade) for grade in np.unique(truth)]
    return {
        "ROC": np.array([x, np.mean([np.interp(x, *both["ROC"]) for both in each], axis=0)]),
        "PR": np.array([x, np.mean([np.interp(x, *both["PR"][:, ::-1]) for both in each], axis=0)]),
    }


def macro_point(truth: ArrayLike, given: ArrayLike) -> pd.Series:
    """Where someone who gives grades, and no probabilities, lies among those curves."""
    counts = metrics.multilabel_confusion_matrix(truth, given, labels=np.unique(truth))
    (right_no, false_alarms), (missed, found) = counts.transpose(1, 2, 0)
    shares = {
        "false alarms": false_alarms / (false_alarms + right_no),
        "recall": found / (found + missed),
        "precision": found / (found + false_alarms).clip(1),
    }
    return pd.DataFrame(shares).mean()
