"""Where in a picture a knee joint may be, and what the two networks make of each place.

A small network looks at one view and says how to move it onto a joint. Views start all over the
picture and move a few times. Where they end, a larger network takes a closer look.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from kneelab.data.finder_examples import CLOSE_VIEW, REACH, VIEW
from kneelab.images import frames, geometry
from kneelab.system.storage import SHIPPED

if TYPE_CHECKING:
    from kneelab.backend import keras

RUNS = {VIEW: SHIPPED / "joint-finder", CLOSE_VIEW: SHIPPED / "joint-checker"}
SMALLEST = 64  # pixels across a crop; below this, a joint space is hardly a pixel high
START_SIDES = 1.3 * 0.65 ** np.arange(6)  # as shares of the picture's shorter side
KEPT = [128, 64, 32, 10]  # views that go on after each move
CLOSER_LOOKS = 3
HOPELESS = 0.05  # a chance of a joint within reach
MIRRORED = np.array([-1, 1, 1, 1, -1])  # what a mirror does to a correction


class Sighting(NamedTuple):
    pose: np.ndarray
    on_joint: float  # the chance that the view lay on a whole knee joint
    in_reach: float  # that it showed at least part of one
    replaced: float  # that it showed a replacement


@cache
def network(size: int) -> "keras.Model":
    from kneelab import models

    return models.load(RUNS[size])


def look(views: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each view, its correction and a `Sighting`'s chances. Its size picks the network."""
    from kneelab.models import inference

    outputs = inference.predict(network(len(views[0])), np.stack(views), batch_size=128)
    return outputs[:, :5].clip(-REACH, REACH), expit(outputs[:, 5:])


def _starts(picture: np.ndarray) -> list[np.ndarray]:
    """Overlapping squares of several sizes."""
    height, width = picture.shape
    starts = []
    for side in min(height, width) * START_SIDES:
        xs, ys = (
            (np.arange(count) + 0.5) * extent / count
            for extent in (width, height)
            for count in [int(np.ceil(extent / (0.6 * side)))]
        )
        starts += [np.array([x, y, side, side, 0]) for x in xs for y in ys if side >= SMALLEST]
    return starts


def shapely(pose: np.ndarray) -> bool:
    """Large enough, upright, and not squeezed beyond belief."""
    _, _, width, height, tilt = pose
    return width >= SMALLEST and 0.4 < width / height < 2.5 and abs(tilt) < 0.6


def _distinct(poses: list[np.ndarray], apart: float, most: int) -> list[np.ndarray]:
    """The first few whose places or sizes differ by over `apart` of their size."""
    kept: list[np.ndarray] = []
    left = np.reshape(poses, (-1, 5))
    while len(left) and len(kept) < most:
        kept.append(left[0])
        left = left[(np.abs(left - left[0])[:, :4] > apart * np.tile(left[0, 2:4], 2)).any(axis=1)]
    return kept


def candidates(picture: np.ndarray) -> list[np.ndarray]:
    """The poses at which the small network's most hopeful views end."""
    halved = [picture]
    while min(halved[-1].shape) > 2 * VIEW:
        halved.append(cv2.resize(halved[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))

    def view(pose: np.ndarray) -> np.ndarray:
        level = int(np.clip(np.log2(pose[2:4].max() / VIEW), 0, len(halved) - 1))
        return geometry.cut(halved[level], geometry.enlarged(pose, 0.5**level), VIEW, finest=2)

    poses = _starts(picture)
    for most in KEPT:
        if not poses:
            break
        corrections, chances = look([view(pose) for pose in poses])
        moved = [
            geometry.corrected(poses[row], corrections[row])
            for row in np.argsort(-chances[:, :2].sum(axis=1))
            if chances[row, 1] > HOPELESS
        ]
        last = most == KEPT[-1]  # until then, drop only views that would repeat each other
        poses = _distinct([*filter(shapely, moved)] if last else moved, 0.3 if last else 0.1, most)
    return poses


def check(picture: np.ndarray, pose: np.ndarray) -> Sighting:
    """The larger network's answer, averaged over each view and its mirror image."""
    panel, corner = frames.panel(picture, pose)
    pose = pose - corner
    for _ in range(CLOSER_LOOKS):
        view = geometry.cut(panel, pose, CLOSE_VIEW, finest=4)
        (correction, mirrored), chances = look([view, view[:, ::-1]])
        pose = geometry.corrected(pose, (correction + mirrored * MIRRORED) / 2)
        if chances[:, 1].max() < HOPELESS or not shapely(pose):
            break
    return Sighting(pose + corner, *chances.mean(axis=0))


def other_leg(picture: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float]:
    """The place beside this joint that is most like its mirror image, and how like it is.

    The likeness is 1 for a perfect match, and above 0 for one that is better than plain grey.
    """
    x, y, width, height, _ = pose
    step = width / 16  # coarse, so that a leg matches whatever has become of its joint
    columns = max(round(picture.shape[1] / step), 1) + 16
    band = np.array([picture.shape[1] / 2, y, columns * step, 3 * height, 0])
    both = geometry.sample(picture, geometry.box(band), (48, columns))
    this = geometry.sample(picture, geometry.box(pose * (1, 1, 1.5, 2, 0)), (32, 24))
    misfit = cv2.matchTemplate(both, this[:, ::-1], cv2.TM_SQDIFF) / this.size
    likeness = 1 - misfit / max(this.var(), 1)
    xs = band[0] + (np.arange(likeness.shape[1]) + 12 - columns / 2) * step
    likeness[:, np.abs(xs - x) < width] = 0
    row, column = np.unravel_index(likeness.argmax(), likeness.shape)
    place = np.array([xs[column], y + (row - 8) * height / 16, width, height, -pose[4]])
    return place, float(likeness.max())
