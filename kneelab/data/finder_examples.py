"""The joint finder's training examples: views of crops whose true pose is known (lesson 16)."""

import cv2
import numpy as np

from kneelab.data import decoys
from kneelab.data.preprocessing import correct_inversion
from kneelab.images import geometry
from kneelab.knees import SIZE

VIEW = 64  # pixels a side
# How far a view may be from the crop, in each number of a correction.
REACH = np.array([0.42, 0.42, 0.65, 0.65, 0.35])
TOLERANCE = np.array([0.13, 0.13, 0.25, 0.3, 0.22])  # and still count as lying on the joint
DECOY_SHARE = 0.2


def view(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """What the finder is shown."""
    return geometry.cut(image, pose, VIEW, finest=2)


def _trimmed(crop: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The crop with its edges cut off at random, and its pose in what is left.

    Otherwise the finder would learn to find the crop's edges, which other pictures do not have.
    """
    most = np.array([95, 85, 35, 35]) * (rng.random() < 0.8)
    top, bottom, left, right = (most * rng.random(4) ** 2).astype(int)
    truth = geometry.whole(crop) - [left, top, 0, 0, 0]
    return crop[top : SIZE - bottom, left : SIZE - right], truth


def _in_air(seen: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Darken the view beyond the sides of an imagined leg."""
    across = (np.linspace(-0.5, 0.5, VIEW) - wanted[0]) / np.exp(wanted[2])
    edges, softness = rng.uniform(0.45, 1, 2), rng.uniform(0.02, 0.25)
    inside = np.clip(np.minimum(edges[0] + across, edges[1] - across) / softness, 0, 1)
    return seen * inside.astype(np.float32)


def example(knee: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A view, and its target: the correction, how well it lies on a joint, and 1 for a knee."""
    knee = correct_inversion(knee)
    is_knee = rng.random() > DECOY_SHARE
    source = knee if is_knee else decoys.draw(knee, rng)
    picture, truth = _trimmed(cv2.flip(source, 1) if rng.random() < 0.5 else source, rng)
    pose = geometry.corrected(truth, REACH * rng.uniform(-1, 1, 5) * rng.choice([0.12, 0.35, 1, 1]))
    wanted = geometry.correction(pose, truth)

    seen = view(picture, pose).astype(np.float32)
    seen = ((seen - seen.min()) / max(np.ptp(seen), 1)) ** np.exp(rng.uniform(-0.6, 0.6))
    if rng.random() < 0.5:
        seen = _in_air(seen * (1 - (haze := rng.uniform(0, 0.5))) + haze, wanted, rng)
    seen = seen + rng.uniform(-0.5, 1) * (seen - cv2.blur(seen, (5, 5)))  # softer or sharper
    grey = cv2.convertScaleAbs(seen.clip(0), alpha=255 * rng.uniform(0.6, 1.2))
    on_joint = is_knee / (1 + np.sum((wanted / TOLERANCE) ** 2) ** 3)
    target = np.array([*wanted, on_joint, is_knee], np.float32)
    return (255 - grey if rng.random() < 0.12 else grey), target


def batch(knees: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    views, targets = zip(*(example(knee, rng) for knee in knees), strict=True)
    return np.stack(views)[..., None], np.stack(targets)
