"""From probabilities, a row for each knee, to grades (lesson 09)."""

import numpy as np


def argmax(probabilities: np.ndarray) -> np.ndarray:
    """The most probable grade: the rule for accuracy."""
    return probabilities.argmax(-1)


def prior_adjusted(probabilities: np.ndarray, prior: np.ndarray, strength: float = 1) -> np.ndarray:
    """The most probable grade once its frequency is divided out: the rule for balanced accuracy.

    A grade with a prior of zero was never seen in training, and is never chosen.
    """
    return (probabilities / np.where(prior > 0, prior**strength, np.inf)).argmax(-1)


def median(probabilities: np.ndarray) -> np.ndarray:
    """The grade at which the running total reaches one half: the rule for MAE."""
    return (probabilities.cumsum(-1) < 0.5).sum(-1)


def least_cost(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The grade with the lowest expected cost, given `costs[true grade, chosen grade]`."""
    return (probabilities @ costs).argmin(-1)


def decide(probabilities: np.ndarray, rule: str, prior: np.ndarray) -> np.ndarray:
    """Apply the rule called "argmax", "prior-adjusted" or "median"."""
    if rule == "prior-adjusted":
        return prior_adjusted(probabilities, prior)
    return {"argmax": argmax, "median": median}[rule](probabilities)


def top_two(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The truth if it is one of the two most probable grades, or else the most probable.

    This is a way of marking. It needs the answer, so no model can decide by it.
    """
    second, first = probabilities.argsort(-1)[:, -2:].T
    return np.where(second == truth, second, first)
