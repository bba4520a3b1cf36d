"""Exercises of lessons 04 to 07."""

import numpy as np

from kneelab.exercises.marking import exercise


@exercise(
    "Each filter has a 3×3 grid of weights for every map that comes in. There is no bias.",
    [(1, 32), (32, 64), (256, 256)],
    {
        "These convolutions have no bias.": lambda maps, filters: (9 * maps + 1) * filters,
        "A filter reads every incoming map, not just one.": lambda maps, filters: 9 * filters,
        "Each pair of map and filter has 3×3 weights.": lambda maps, filters: maps * filters,
    },
)
def convolution_parameters(maps_in: int, filters: int) -> int:
    return 3 * 3 * maps_in * filters


@exercise(
    "Each block halves the side, and drops an odd pixel left over.",
    [(224, 4), (224, 3), (100, 3)],
    {
        "Halving n times divides by 2 ** n, not by 2 * n.": lambda side, n: side // (2 * n),
        "A map has a whole number of pixels. Divide with //.": lambda side, n: side / 2**n,
    },
)
def side_after(side: int, blocks: int) -> int:
    return side // 2**blocks


@exercise(
    "Each step keeps `momentum` of the old value. What do `steps` such steps keep?",
    [(0.99, 40), (0.9, 40), (0.99, 500)],
    {
        "That is the share learned from data. Return what is left.": lambda m, n: 1 - m**n,
        "Each step keeps momentum, not 1 - momentum.": lambda m, n: (1 - m) ** n,
    },
)
def share_of_start_left(momentum: float, steps: int) -> float:
    return momentum**steps


@exercise(
    "Find the position of the best score, and count the epochs that come after it.",
    [([0.3, 0.5, 0.4, 0.45],), ([0.2, 0.3, 0.6],), ([0.5, 0.2, 0.3, 0.4],)],
    {
        "One too many: if the last epoch is the best, the answer is 0.": (
            lambda scores: len(scores) - np.argmax(scores)
        ),
        "That is the best epoch's position. Count the epochs after it.": np.argmax,
        "For a score, higher is better.": lambda scores: len(scores) - 1 - np.argmin(scores),
    },
)
def epochs_since_best(scores: list[float]) -> int:
    return len(scores) - 1 - int(np.argmax(scores))


@exercise(
    "Compare the grade with each of 0, 1, 2 and 3.",
    [(0,), (2,), (4,)],
    {
        "The question is 'above k?', not 'k or above?'.": lambda grade: grade >= np.arange(4),
        "Five grades need only four questions.": lambda grade: grade > np.arange(5),
        "That marks the grade itself. Answer each 'above k?'.": lambda grade: np.eye(5)[grade],
    },
)
def coral_targets(grade: int) -> np.ndarray:
    return (grade > np.arange(4)).astype(int)


@exercise(
    "Two ways to be outside: below the lowest seed, or above the highest.",
    [(score, [0.60, 0.62, 0.61]) for score in (0.63, 0.615, 0.55)],
    {
        "A change can also make things worse.": lambda score, seeds: score > max(seeds),
        "Beating the mean is not enough: half of all seeds do.": (
            lambda score, seeds: score > np.mean(seeds)
        ),
    },
)
def outside_the_seeds(score: float, seed_scores: list[float]) -> bool:
    return score < min(seed_scores) or score > max(seed_scores)


@exercise(
    "A stride applies both down and across.",
    [(80, 104, 2), (80, 104, 4)],
    {
        "The stride thins out the columns as well as the rows.": lambda r, c, s: r * c // s,
        "That is a stride of 1.": lambda rows, columns, stride: rows * columns,
    },
)
def positions_computed(rows: int, columns: int, stride: int) -> int:
    return (rows // stride) * (columns // stride)


@exercise(
    "np.maximum compares two arrays element by element. np.concatenate joins the two results.",
    [(np.array([1.0, 4.0]), np.array([3.0, 2.0]))],
    {
        "Side by side, the halves would swap places in a mirrored knee.": lambda a, b: np.r_[a, b],
        "The maximum comes first, then the mean.": lambda a, b: np.r_[(a + b) / 2, np.fmax(a, b)],
    },
)
def join_halves(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.concatenate([np.maximum(left, right), (left + right) / 2])
