"""Find the knee joints in a picture, or find that there are none (lesson 16).

A small network looks at one view and says how to move it onto the joint. Views start all over the
picture and move a few times. Those that end on a joint, by the network's own account, are kept.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from kneelab.data import finder_examples
from kneelab.images import geometry
from kneelab.system.storage import SHIPPED

if TYPE_CHECKING:
    from kneelab.backend import keras

RUN = SHIPPED / "joint-finder"
SURE = 0.8  # the least chance that we accept; over 99.5% of the validation crops reach it
ALREADY_CUT = np.array([0.06, 0.08, 0.2, 0.2, 0.15])  # corrections too small to be worth making
SEARCH_SIDE = 320  # the picture's shorter side is shrunk to this for the search
SMALLEST = 80  # pixels across a crop; below this, a joint space is hardly a pixel high
MOVES = 5


class Joint(NamedTuple):
    pose: np.ndarray
    chance: float


@cache
def network() -> "keras.Model":
    from kneelab import models

    return models.load(RUN)


def look(views: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each view, its correction and the chance that it already lies on a joint."""
    from kneelab.models import inference

    outputs = inference.predict(network(), np.stack(views), batch_size=128)
    return outputs[:, :5].clip(-finder_examples.REACH, finder_examples.REACH), expit(outputs[:, 5])


def _starts(picture: np.ndarray) -> list[np.ndarray]:
    """Overlapping squares of four sizes."""
    height, width = picture.shape
    starts = []
    for side in min(height, width) * np.array([1.3, 0.85, 0.52, 0.32]):
        xs, ys = (
            (np.arange(count) + 0.5) * extent / count
            for extent in (width, height)
            for count in [int(np.ceil(extent / (0.7 * side)))]
        )
        starts += [np.array([x, y, side, side, 0]) for x in xs for y in ys]
    return starts


def _distinct(joints: list[Joint], apart: float) -> list[Joint]:
    """The surest of each group whose places and sizes differ by under `apart` of their size."""
    boxes, kept = np.reshape([joint.pose[:4] for joint in joints], (-1, 4)), []
    left = np.ones(len(joints), bool)
    for row in np.argsort([-joint.chance for joint in joints]):
        if left[row]:
            kept.append(joints[row])
            left &= (np.abs(boxes - boxes[row]) > apart * np.tile(boxes[row, 2:], 2)).any(axis=1)
    return kept


def _plausible(pose: np.ndarray, picture: np.ndarray) -> bool:
    """Upright, not squeezed beyond belief, and with both ends of the joint in the picture."""
    x, y, width, height, tilt = pose
    across = 0.3 * width < x < picture.shape[1] - 0.3 * width
    shapely = width >= SMALLEST and 0.4 < width / height < 2.5 and abs(tilt) < 0.6
    return across and 0 < y < picture.shape[0] and shapely


def search(picture: np.ndarray) -> list[Joint]:
    """Every joint in a grey uint8 picture, from left to right."""
    scale = min(SEARCH_SIDE / min(picture.shape), 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    views = _starts(small)
    for move in range(MOVES):
        corrections, chances = look([finder_examples.view(small, pose) for pose in views])
        moved = [
            Joint(geometry.corrected(pose, correction), float(chance))
            for pose, correction, chance in zip(views, corrections, chances, strict=True)
            if move < 2 or chance > 0.02  # give up on views that are getting nowhere
        ]
        moved = _distinct(moved, apart=0.08)  # views that have met would only repeat each other
        views = [joint.pose for joint in moved]
        if not views:
            return []

    joints = [Joint(geometry.enlarged(pose, 1 / scale), chance) for pose, chance in moved]
    good = [joint for joint in joints if joint.chance >= SURE and _plausible(joint.pose, picture)]
    return sorted(_distinct(good, apart=0.7), key=lambda joint: joint.pose[0])


def find(pictures: Sequence[np.ndarray] | np.ndarray) -> list[list[Joint]]:
    """Each picture's joints. One that is already cut out like a training knee is left whole."""
    wholes = [geometry.whole(picture) for picture in pictures]
    side = (finder_examples.VIEW, finder_examples.VIEW)
    corrections, chances = look(
        [cv2.resize(picture, side, interpolation=cv2.INTER_AREA) for picture in pictures]
    )
    found = []
    for picture, pose, correction, chance in zip(
        pictures, wholes, corrections, chances, strict=True
    ):
        ready = chance >= SURE and (np.abs(correction) <= ALREADY_CUT).all()
        found.append([Joint(pose, float(chance))] if ready else search(picture))
    return found
