"""One epoch's training batches: sampled, augmented, labelled and weighted as a recipe says."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from kneelab.data import imbalance
from kneelab.knees import N_GRADES
from kneelab.models import inference
from kneelab.models.kinds import Kind
from kneelab.recipes import Recipe

# `Knees`, or other images that offer the same, with the `kinds` of network that suit them.
Examples = Any


def soft_labels(neighbour_share: float, n_grades: int = N_GRADES) -> np.ndarray:
    """Row g is the target for grade g: `neighbour_share` to each next grade, the rest to g."""
    neighbours = neighbour_share * (np.eye(n_grades, k=1) + np.eye(n_grades, k=-1))
    return (neighbours + np.diag(1 - neighbours.sum(axis=1))).astype(np.float32)


def epoch(
    examples: Examples, recipe: Recipe, kind: Kind, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield (images, targets, weights). Every batch is full, since a fixed shape runs faster."""
    count, grades, n_grades = len(examples), examples.grades, examples.n_grades
    if recipe.balanced_sampling:
        chances = imbalance.class_weights(grades, 1, n_grades)[grades]
        order = rng.choice(count, count, p=chances / chances.sum())
    else:
        order = rng.permutation(count)
    weights = imbalance.class_weights(grades, recipe.class_weight_power, n_grades).astype("float32")
    labels = soft_labels(recipe.neighbour_share, n_grades)

    def batch(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        if kind.views:
            return kind.views(examples[rows], rng)
        images = examples.images[rows]
        if recipe.augmentation:
            augment = kind.styles[recipe.augmentation_style]
            images = np.stack([augment(image, rng, recipe.augmentation) for image in images])
        return inference.with_channels(images), labels[grades[rows]], weights[grades[rows]]

    plan = order[: len(order) - len(order) % recipe.batch_size].reshape(-1, recipe.batch_size)
    with ThreadPoolExecutor(1) as helper:  # makes the next batch while the model trains on this one
        coming = helper.submit(batch, plan[0])
        for rows in plan[1:]:
            ready, coming = coming.result(), helper.submit(batch, rows)
            yield ready
        yield coming.result()
