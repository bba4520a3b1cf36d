"""One epoch's training batches: sampled, augmented, labelled and weighted as a recipe says."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kneelab import augmentation, imbalance, placement
from kneelab.knees import N_GRADES, Knees
from kneelab.recipes import Recipe


def soft_labels(neighbour_share: float, n_grades: int = N_GRADES) -> np.ndarray:
    """Row g is the target for grade g: `neighbour_share` to each next grade, the rest to g."""
    neighbours = neighbour_share * (np.eye(n_grades, k=1) + np.eye(n_grades, k=-1))
    return (neighbours + np.diag(1 - neighbours.sum(axis=1))).astype(np.float32)


def epoch(
    knees: Knees, recipe: Recipe, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield (images, targets, weights). Every batch is full, since a fixed shape runs faster."""
    if recipe.balanced_sampling:
        chances = imbalance.class_weights(knees.grades)[knees.grades]
        order = rng.choice(len(knees), len(knees), p=chances / chances.sum())
    else:
        order = rng.permutation(len(knees))
    weights = imbalance.class_weights(knees.grades, recipe.class_weight_power).astype(np.float32)
    labels = soft_labels(recipe.neighbour_share) if recipe.neighbour_share else np.arange(N_GRADES)

    def batch(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        images, grades = knees.images[rows], knees.grades[rows]
        if recipe.finds_joints:
            return placement.batch(images, rng)
        if recipe.augmentation:
            augment = augmentation.STYLES[recipe.augmentation_style]
            images = np.stack([augment(image, rng, recipe.augmentation) for image in images])
        return images[..., None], labels[grades], weights[grades]

    plan = order[: len(order) - len(order) % recipe.batch_size].reshape(-1, recipe.batch_size)
    with ThreadPoolExecutor(1) as helper:  # makes the next batch while the model trains on this one
        coming = helper.submit(batch, plan[0])
        for rows in plan[1:]:
            ready, coming = coming.result(), helper.submit(batch, rows)
            yield ready
        yield coming.result()
