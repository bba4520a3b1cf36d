"""How well probabilities put knees in order, whatever the threshold."""

import numpy as np
from numpy.typing import ArrayLike


def auc(truth: ArrayLike, chances: ArrayLike) -> float:
    """The area under the ROC curve: how often a yes gets a higher chance than a no.

    With a column of chances for each grade, it is the mean of each grade against the rest. It
    equals scikit-learn's `roc_auc_score`, and is quick enough to call on thousands of resamples.

    >>> auc([False, False, True, True], [0.1, 0.6, 0.4, 0.9])
    0.75
    """
    truth, chances = np.asarray(truth), np.asarray(chances)
    n_grades = 2 if chances.ndim == 1 else chances.shape[1]
    if not np.array_equal(np.unique(truth), np.arange(n_grades)):
        raise ValueError(f"this AUC needs every grade from 0 to {n_grades - 1}, and no other")
    if np.isnan(chances).any():
        raise ValueError("some chances are missing")
    if chances.ndim > 1:
        return float(np.mean([auc(truth == grade, each) for grade, each in enumerate(chances.T)]))
    yes, no = np.sort(chances[truth == 1]), np.sort(chances[truth == 0])
    beaten, beaten_or_tied = np.searchsorted(no, yes, "left"), np.searchsorted(no, yes, "right")
    return float((beaten + beaten_or_tied).mean() / 2 / len(no))
