"""Exercises of lessons 08 to 10."""

import numpy as np

from kneelab.exercises.marking import exercise

_ONE = np.array([[0.5, 0.3, 0.1, 0.05, 0.05], [0.0, 0.1, 0.2, 0.3, 0.4]])
_OTHER = np.array([[0.1, 0.6, 0.2, 0.05, 0.05], [0.1, 0.1, 0.5, 0.2, 0.1]])


@exercise(
    "The first model gets `weight`, and the second gets what is left of 1.",
    [(_ONE, _OTHER, 0.75), (_ONE, _OTHER, 0.1)],
    {
        "The weights are the wrong way round.": lambda a, b, w: (1 - w) * a + w * b,
        "The weights already add up to 1: no need to halve.": (
            lambda a, b, w: (w * a + (1 - w) * b) / 2
        ),
    },
)
def weighted_average(first: np.ndarray, second: np.ndarray, weight: float) -> np.ndarray:
    return weight * first + (1 - weight) * second


@exercise(
    "Compare each model with the truth, combine the two with &, and take the mean.",
    [(np.array([0, 1, 2, 3, 4]), np.array([0, 0, 1, 3, 3]), np.array([1, 0, 3, 3, 4]))],
    {
        "That is the share on which either is wrong.": lambda t, a, b: np.mean((a != t) | (b != t)),
        "That is the share on which they disagree.": lambda t, a, b: np.mean(a != b),
        "They can both be wrong in different ways.": lambda t, a, b: np.mean((a == b) & (a != t)),
    },
)
def both_wrong(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    return np.mean((first != truth) & (second != truth))


@exercise(
    "Multiply each probability by its grade, and add along each row. The @ operator does both.",
    [(_ONE,), (_OTHER,)],
    {
        "That is the most probable grade, not the average one.": lambda p: p.argmax(axis=1),
        "Grades run from 0 to 4, not from 1 to 5.": lambda p: p @ np.arange(1, 6),
    },
)
def expected_grade(probabilities: np.ndarray) -> np.ndarray:
    return probabilities @ np.arange(5)


@exercise(
    "Divide by the old prior, multiply by the new one, and make each row add up to 1 again.",
    [(_ONE, np.array([0.4, 0.2, 0.2, 0.15, 0.05]), np.array([0.1, 0.1, 0.2, 0.3, 0.3]))],
    {
        "The rows no longer add up to 1.": lambda p, old, new: p / old * new,
        "The priors are the wrong way round.": (
            lambda p, old, new: p * old / new / (p * old / new).sum(axis=1, keepdims=True)
        ),
    },
)
def move_to_clinic(probabilities: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    scores = probabilities / old * new
    return scores / scores.sum(axis=1, keepdims=True)


@exercise(
    "A 90% interval leaves out 5% at each end. Use np.percentile.",
    [(np.arange(101.0),), (np.arange(201.0) ** 2,)],
    {
        "That leaves out 10% at each end, so it holds 80%.": lambda v: np.percentile(v, [10, 90]),
        "That is the 95% interval.": lambda values: np.percentile(values, [2.5, 97.5]),
        "np.percentile takes 0 to 100, not 0 to 1.": lambda v: np.percentile(v, [0.05, 0.95]),
    },
)
def interval_90(resampled_scores: np.ndarray) -> np.ndarray:
    return np.percentile(resampled_scores, [5, 95])


@exercise(
    "The width shrinks with the square root of the number of patients.",
    [(800, 0.04, 0.02), (400, 0.06, 0.02)],
    {
        "Half the width takes four times the patients, not twice.": lambda n, a, b: n * a / b,
        "A narrower interval needs more patients, not fewer.": lambda n, a, b: n * (b / a) ** 2,
    },
)
def patients_needed(patients: int, width: float, wanted_width: float) -> float:
    return patients * (width / wanted_width) ** 2
