"""Exercises of lessons 11 and 12."""

import numpy as np

from kneelab.exercises.marking import exercise

_MAPS = np.array([[[1.0, 0, 2], [0, 3, 1]], [[2, 2, 0], [0, 1, 0]]])
_HEAT = np.array([[0.0, 0.2, 0.1], [0.4, 0.1, 0.8]])
_REGION = np.array([[False, False, False], [True, True, False]])


@exercise(
    "maps @ weights adds up the weighted maps. np.maximum(..., 0) drops what is negative.",
    [(_MAPS, np.array([1.0, -1.0, 0.5]))],
    {
        "Negative values are evidence against the grade. Set them to 0.": np.matmul,
        "np.abs turns evidence against into evidence for.": lambda maps, w: np.abs(maps @ w),
        "Drop the negatives after the sum, not from the weights.": lambda m, w: m @ w.clip(0),
    },
)
def weighted_maps(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.maximum(maps @ weights, 0)


@exercise(
    "Divide each map by its own maximum, then average.",
    [(_HEAT, 100 * _HEAT[::-1])],
    {
        "The map with larger numbers drowns the other. Scale each first.": lambda a, b: (a + b) / 2,
        "That is the sum. Halve it.": lambda a, b: a / a.max() + b / b.max(),
    },
)
def fair_average(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first / first.max() + second / second.max()) / 2


@exercise(
    "heat[region] picks the region's pixels, and region.mean() is its share of the area.",
    [(_HEAT, _REGION), (_HEAT, ~_REGION)],
    {
        "That is the share of heat. Divide it by the share of area.": (
            lambda heat, region: heat[region].sum() / heat.sum()
        ),
        "Divide by the region's share of the pixels, not by their number.": (
            lambda heat, region: heat[region].sum() / heat.sum() / region.sum()
        ),
    },
)
def concentration(heat: np.ndarray, region: np.ndarray) -> float:
    return heat[region].sum() / heat.sum() / region.mean()


@exercise(
    "heat.argmax() is a position in the flattened map, so flatten the mask too.",
    [(_HEAT, _REGION), (_HEAT, _HEAT > 0.3)],
    {
        "That tests the coldest pixel.": lambda heat, lesion: lesion.ravel()[heat.argmin()],
        "That asks whether any heat at all is on the lesion.": lambda h, lesion: h[lesion].any(),
    },
)
def points_at(heat: np.ndarray, lesion: np.ndarray) -> bool:
    return lesion.ravel()[heat.argmax()]
