"""Random changes that leave a section's grade alone."""

import cv2
import numpy as np

from kneelab.data.augmentation import transform
from kneelab.histology.sections import WHITE


def zoom_and_flip(image: np.ndarray, rng: np.random.Generator, strength: float = 1) -> np.ndarray:
    """The cartilage paper's, which gives no amounts: a flip, ±10% zoom and ±10% brightness."""
    zoom, brightness = rng.uniform(-strength, strength, 2)
    return transform(
        image, flip=rng.random() < 0.5, zoom=1 + 0.1 * zoom, brightness=0.1 * brightness
    )


def restained(image: np.ndarray, rng: np.random.Generator, strength: float = 1) -> np.ndarray:
    """An RGB section in the colours of some other batch of stain. Empty slide stays pale."""
    mixing = np.eye(3) + rng.normal(0, 0.1 * strength, (3, 3))
    mixing *= np.exp(strength * rng.uniform(-0.45, 0.25)) / mixing.sum(axis=1, keepdims=True)
    offset = WHITE * (1 - mixing.sum(axis=1)) + rng.normal(0, 5 * strength, 3)
    return cv2.transform(image, np.column_stack([mixing, offset]))


def other_lab(image: np.ndarray, rng: np.random.Generator, strength: float = 1) -> np.ndarray:
    """`restained`, flipped, and cut a little differently."""
    turn, zoom, right, down = rng.uniform(-strength, strength, 4)
    moves = {"degrees": turn, "zoom": 1 + 0.05 * zoom, "right": 0.03 * right, "down": 0.1 * down}
    return transform(restained(image, rng, strength), flip=rng.random() < 0.5, **moves)


STYLES = {"zoom and flip": zoom_and_flip, "other lab": other_lab}
