"""2,000 resamples of five scores on 1,656 knees, against a loop over scikit-learn."""

import time
import timeit

import numpy as np
from sklearn import metrics

from kneelab import intervals, results
from kneelab.metrics import auc


def by_scikit_learn(truth: np.ndarray, predicted: np.ndarray) -> list[float]:
    return [
        metrics.accuracy_score(truth, predicted),
        metrics.balanced_accuracy_score(truth, predicted),
        metrics.f1_score(truth, predicted, average="macro"),
        metrics.cohen_kappa_score(truth, predicted, weights="quadratic"),
        metrics.mean_absolute_error(truth, predicted),
    ]


if __name__ == "__main__":
    truth, predicted = results.knees("test").grade.to_numpy(), results.grades("classroom", "test")
    draws = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
    started = time.perf_counter()
    expected = [by_scikit_learn(truth[rows], predicted[rows]) for rows in draws]
    loop = time.perf_counter() - started

    ours = np.median(timeit.repeat(lambda: intervals.bootstrap(truth, predicted), number=1))
    gap = np.abs(intervals.bootstrap(truth, predicted).to_numpy() - expected).max()
    print(
        f"scikit-learn {loop:.1f} s, kneelab {1000 * ours:.0f} ms: {loop / ours:.0f} times faster"
    )
    print(f"largest difference between their values: {gap:.0e}")

    knees, chances = results.knees("val"), results.probabilities("classroom")[:, 2:].sum(axis=1)
    for score in (auc, metrics.roc_auc_score):
        started = time.perf_counter()
        intervals.interval(knees.grade >= 2, chances, knees.patient, score=score)
        seconds = time.perf_counter() - started
        print(f"an interval for {score.__name__} on {len(knees)} knees: {seconds:.2f} s")
