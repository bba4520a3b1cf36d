"""Random changes that leave a knee's grade alone (lesson 03)."""

import cv2
import numpy as np


def transform(
    image: np.ndarray,
    *,
    flip: bool = False,
    degrees: float = 0,
    zoom: float = 1,
    right: float = 0,
    down: float = 0,
    brightness: float = 0,
    contrast: float = 1,
) -> np.ndarray:
    """Shifts are shares of the image's size, and brightness a share of the grey range."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    matrix[:, 2] += right * width, down * height
    source = cv2.flip(image, 1) if flip else image
    moved = cv2.warpAffine(source, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.addWeighted(moved, contrast, moved, 0, 127.5 * (1 - contrast) + 255 * brightness)


def augment(image: np.ndarray, rng: np.random.Generator, strength: float = 1) -> np.ndarray:
    """At strength 1: a flip, ±10°, ±10% zoom, ±5% shift, ±10% brightness and contrast."""
    if strength == 0:
        return image
    turn, zoom, right, down, brightness, contrast = rng.uniform(-strength, strength, 6)
    return transform(
        image,
        flip=rng.random() < 0.5,
        degrees=10 * turn,
        zoom=1 + 0.1 * zoom,
        right=0.05 * right,
        down=0.05 * down,
        brightness=0.1 * brightness,
        contrast=1 + 0.1 * contrast,
    )
