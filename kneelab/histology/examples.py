"""Training examples for the tilt regressor and the detector: random views of known poses."""

import cv2
import numpy as np

from kneelab.histology import augmentation, detection, framing
from kneelab.histology.sections import OVERVIEW, WHITE, Sections
from kneelab.images import geometry

REACH = np.radians(35)  # the largest tilt in a view
EMPTY_SHARE = 0.1  # of the detector's views, which have no articular cartilage


def _view(picture: np.ndarray, around: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return augmentation.restained(framing.cut(picture, around, OVERVIEW, finest=2), rng)


def _frame(picture: np.ndarray, tilt: float, rng: np.random.Generator) -> np.ndarray:
    zoom = rng.uniform(-0.1, 0.15) + rng.uniform(0, 0.6) * (rng.random() < 0.6)
    shift = rng.uniform(-1, 1, 2) * [0.05, 0.12]
    around = geometry.corrected(geometry.whole(picture), np.array([*shift, zoom, zoom, 0]))
    return np.array([*around[:4], tilt])


def _without(picture: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Only what lies below the cartilage, so that a growth plate is never the best on offer."""
    above = geometry.box(pose * [1, 1, 4, 1.3, 1])
    above[:2, 1] -= len(picture)
    return cv2.fillConvexPoly(picture.copy(), above.astype(np.int32), [WHITE] * 3)


def example(
    picture: np.ndarray, pose: np.ndarray, kind: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A view and its target: for "tilt" in degrees, and for "detector" as a grid."""
    if rng.random() < 0.5:
        picture = cv2.flip(picture, 1)
        pose = np.array([picture.shape[1] - 1 - pose[0], *pose[1:4], -pose[4]])
    # Most views are nearly level, as they will be once the first guess has been undone.
    left = REACH * rng.uniform(-1, 1) * rng.choice([0.1, 0.3, 1] if kind == "tilt" else [0.1, 0.6])
    around = _frame(picture, pose[4] - left, rng)
    if kind == "tilt":
        return _view(picture, around, rng), np.degrees([left], dtype=np.float32)
    if rng.random() < EMPTY_SHARE:
        return _view(_without(picture, pose), around, rng), detection.encode(None)
    box = framing.box_in(around, pose) * OVERVIEW[1] / around[2]
    return _view(picture, around, rng), detection.encode(box)


def batch(kind: str, sections: Sections, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    pairs = zip(sections.images, sections.poses, strict=True)
    views, targets = zip(*(example(*pair, kind, rng) for pair in pairs), strict=True)
    return np.stack(views), np.stack(targets)
