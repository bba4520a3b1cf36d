"""Exercises of lessons 13 to 16."""

import numpy as np

from kneelab.exercises.marking import exercise


@exercise(
    "Subtract the image's own mean, and then divide by its standard deviation.",
    [(np.array([[0.0, 100], [200, 100]]),), (np.array([[10.0, 20], [30, 60]]),)],
    {
        "That gives 0 to 1, and not a mean of 0.": lambda image: image / 255,
        "Divide by the standard deviation, not the variance.": lambda x: (x - x.mean()) / x.var(),
        "Use one mean for the whole image.": lambda x: (x - x.mean(axis=0)) / x.std(),
    },
)
def standardise(image: np.ndarray) -> np.ndarray:
    return (image - image.mean()) / image.std()


@exercise(
    "F2 is 5 × precision × recall / (4 × precision + recall).",
    [(0.5, 1.0), (0.8, 0.4)],
    {
        "That is F1, which weighs the two alike.": lambda p, r: 2 * p * r / (p + r),
        "That favours precision. F2 favours recall.": lambda p, r: 5 * p * r / (p + 4 * r),
    },
)
def f2_score(precision: float, recall: float) -> float:
    return 5 * precision * recall / (4 * precision + recall)


_BELIEFS = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.5, 0.45, 0.05], [0.2, 0.2, 0.6]])


@exercise(
    "Pick one probability from each row with probabilities[np.arange(n), grades], then argsort.",
    [(np.array([0, 1, 2, 2]), _BELIEFS), (np.array([2, 2, 1, 0]), _BELIEFS)],
    {
        "That puts the most believable first.": lambda g, p: np.argsort(-p[np.arange(4), g]),
        "Return the positions, not the probabilities.": lambda g, p: np.sort(p[np.arange(4), g]),
    },
)
def most_doubted(grades: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.argsort(probabilities[np.arange(len(grades)), grades])


@exercise(
    "The model was wrong on every label that changes, and is right on it afterwards.",
    [(0.66, 0.5), (0.4, 0.25)],
    {
        "Only its mistakes are relabelled: take the share of those.": lambda a, s: a + s,
        "That is the gain. Add the old accuracy.": lambda a, s: s * (1 - a),
    },
)
def accuracy_after(accuracy: float, share_of_mistakes: float) -> float:
    return accuracy + share_of_mistakes * (1 - accuracy)


@exercise(
    "np.isin(a, b) says which entries of a are somewhere in b.",
    [(np.array([1, 1, 2, 3, 5]), np.array([2, 3, 4, 4])), (np.array([7, 8, 8]), np.array([8, 9]))],
    {
        "That is the share of the training knees.": lambda a, b: np.isin(a, b).mean(),
        "That is a count. Return a share.": lambda a, b: np.isin(b, a).sum(),
    },
)
def leaked_share(train_patients: np.ndarray, test_patients: np.ndarray) -> float:
    return np.isin(test_patients, train_patients).mean()


@exercise(
    "Work out the chance that every one of the other copies misses the training split.",
    [(3, 0.7), (2, 0.8)],
    {
        "The test image is itself one of the copies.": lambda n, s: 1 - (1 - s) ** n,
        "That is the chance of having no copy there.": lambda n, s: (1 - s) ** (n - 1),
        "One copy in training is enough: it need not be all.": lambda n, s: s ** (n - 1),
    },
)
def chance_of_a_twin(copies: int, train_share: float) -> float:
    return 1 - (1 - train_share) ** (copies - 1)


@exercise(
    "Raise each probability to the power 1 / temperature, and make them add up to 1 again.",
    [(np.array([0.8, 0.2]), 2.0), (np.array([0.5, 0.3, 0.2]), 0.5)],
    {
        "They no longer add up to 1.": lambda p, t: p ** (1 / t),
        "A high temperature should soften, not sharpen.": lambda p, t: p**t / (p**t).sum(),
    },
)
def soften(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    powers = probabilities ** (1 / temperature)
    return powers / powers.sum()


@exercise(
    "A set holds the truth when lowest <= truth and truth <= highest. Take the mean.",
    [(np.array([0, 1, 2, 4, 3]), np.array([0, 2, 1, 2, 3]), np.array([1, 3, 3, 3, 3]))],
    {
        "Both ends belong to the set.": lambda t, a, b: np.mean((a < t) & (t < b)),
        "Both conditions must hold: use &.": lambda t, a, b: np.mean((a <= t) | (t <= b)),
    },
)
def share_covered(truth: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> float:
    return ((lowest <= truth) & (truth <= highest)).mean()
