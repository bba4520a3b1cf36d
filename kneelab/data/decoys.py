"""Pictures that are not upright knees, from which the joint finder learns to say no."""

import cv2
import numpy as np

from kneelab.knees import JOINT_ROW, SIZE


def _clouds(rng: np.random.Generator) -> np.ndarray:
    """Noise at several scales, from 0 to 1."""
    roughness, total = rng.uniform(0.3, 1.6), np.zeros((SIZE, SIZE), np.float32)
    for cells in (3, 7, 16, 48):
        noise = rng.random((cells, cells), np.float32) / cells**roughness
        total += cv2.resize(noise, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    return cv2.normalize(total, total, 0, 1, cv2.NORM_MINMAX)


def _shapes(rng: np.random.Generator) -> np.ndarray:
    """Overlapping ovals and boxes, whose edges are much like a photograph's."""
    image = (255 * _clouds(rng)).astype(np.uint8)
    for _ in range(int(np.exp(rng.uniform(0.7, 4)))):
        centre, sides = rng.uniform(0, SIZE, 2).tolist(), np.exp(rng.uniform(1.5, 5.3, 2)).tolist()
        box = centre, sides, rng.uniform(0, 180)
        grey = rng.uniform(0, 255)
        if rng.random() < 0.7:
            cv2.ellipse(image, box, grey, -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), grey)
    return cv2.addWeighted(image, 0.75, (255 * _clouds(rng)).astype(np.uint8), 0.25, 0)


def _other_joint(rng: np.random.Generator) -> np.ndarray:
    """Two rounded bones with a gap between them."""
    image = np.full((SIZE, SIZE), rng.uniform(0, 90), np.uint8)
    gap, width = rng.uniform(1, 10), rng.uniform(50, 200)
    for side in (-1, 1):
        height, grey = rng.uniform(40, 260), rng.uniform(130, 230)
        x, y = rng.normal(112, 8), JOINT_ROW + side * (gap + height / 2)
        cv2.ellipse(image, ((x, y), (width * rng.uniform(0.8, 1.2), height), 0), grey, -1)
        cv2.line(image, (int(x), int(y)), (int(x), 112 + side * 400), grey, int(width / 2))
    return (cv2.blur(image, (5, 5)) * (0.6 + 0.4 * _clouds(rng))).astype(np.uint8)


def _melted(knee: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An X-ray's textures, in shapes that no knee has."""
    across, down = (SIZE * _clouds(rng) for _ in range(2))
    return cv2.remap(knee, across, down, cv2.INTER_LINEAR)


def draw(knee: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One decoy, 224 pixels square. Some are made from `knee`."""
    femur, tibia = knee[: JOINT_ROW - 6], knee[-SIZE // 2 :]
    makers = [
        lambda: (255 * _clouds(rng)).astype(np.uint8),
        lambda: _shapes(rng),
        lambda: _shapes(rng),
        lambda: _other_joint(rng),
        lambda: _melted(knee, rng),
        lambda: np.rot90(knee, int(rng.integers(1, 4))),
        lambda: np.vstack([femur, femur[::-1]] if rng.random() < 0.5 else [tibia[::-1], tibia]),
    ]
    return np.ascontiguousarray(makers[rng.integers(len(makers))]())
