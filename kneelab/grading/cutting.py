"""From whole pictures to knees, each cut out as the training knees are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kneelab import images
from kneelab.data.preprocessing import correct_inversion
from kneelab.grading import finder
from kneelab.images import geometry
from kneelab.knees import SIZE

if TYPE_CHECKING:
    pass

NO_KNEE = "No upright front view of a knee joint was found"

Pictures = Sequence[np.ndarray] | np.ndarray


class Found(NamedTuple):
    row: int  # of the picture
    number: int  # from its left
    pose: np.ndarray
    crop: np.ndarray


def cut_out(pictures: Pictures, cropped: bool = False) -> tuple[list[Found], dict[int, str]]:
    """Every knee, cut like a training knee, and the reason for each picture that has none."""
    notes = [images.unusable(picture) for picture in pictures]
    usable = {row: pictures[row] for row, note in enumerate(notes) if not note}
    if cropped or not usable:
        found = [[geometry.whole(picture)] for picture in usable.values()]
    else:
        found = [[joint.pose for joint in joints] for joints in finder.find(list(usable.values()))]
    knees = [
        Found(row, number, pose, correct_inversion(geometry.cut(usable[row], pose, SIZE)))
        for row, places in zip(usable, found, strict=True)
        for number, pose in enumerate(places, 1)
    ]
    without = set(range(len(notes))) - {knee.row for knee in knees}
    return knees, {row: notes[row] or NO_KNEE for row in without}
