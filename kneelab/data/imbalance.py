"""How common each grade is, and weights that even the grades out (lesson 02)."""

import numpy as np

from kneelab import KneelabError
from kneelab.knees import N_GRADES


def prior(grades: np.ndarray, n_grades: int = N_GRADES) -> np.ndarray:
    """Each grade's share of the knees."""
    return np.bincount(grades, minlength=n_grades) / len(grades)


def class_weights(grades: np.ndarray, power: float = 1, n_grades: int = N_GRADES) -> np.ndarray:
    """Weights of 1 / share ** power, scaled so that the average knee weighs 1."""
    shares = prior(grades, n_grades)
    if power and not shares.all():
        raise KneelabError(f"Grade {shares.argmin()} has no images, so it cannot be weighted.")
    weights = shares**-power
    return weights / (weights @ shares)
