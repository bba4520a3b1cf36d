"""From whole pictures to knees, each cut out as the training knees are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kneelab import images
from kneelab.data.preprocessing import correct_inversion
from kneelab.grading import finder
from kneelab.images import frames, geometry
from kneelab.knees import SIZE

NO_KNEE = "No upright front view of a knee joint was found"

Pictures = Sequence[np.ndarray] | np.ndarray


class Found(NamedTuple):
    row: int  # of the picture
    number: int  # from its left, counting knees that get no grade
    pose: np.ndarray
    crop: np.ndarray


def _crop(picture: np.ndarray, pose: np.ndarray) -> np.ndarray:
    if not np.array_equal(pose, geometry.whole(picture)):
        picture, corner = frames.panel(picture, pose)
        pose = pose - corner
    return correct_inversion(geometry.cut(picture, pose, SIZE))


def _note(joints: list[finder.Joint]) -> str:
    if len(joints) < 2:
        return joints[0].note if joints else NO_KNEE
    return ". ".join(
        f"Knee {number} from the left: {joint.note}"
        for number, joint in enumerate(joints, 1)
        if joint.note
    )


def cut_out(pictures: Pictures, cropped: bool = False) -> tuple[list[Found], dict[int, str]]:
    """Every natural knee, cut like a training knee, and a note on whatever gets no grade.

    A picture may have both, as when one of its two knees has been replaced.
    """
    notes = {row: images.unusable(picture) for row, picture in enumerate(pictures)}
    usable = {row: pictures[row] for row, note in notes.items() if not note}
    if cropped or not usable:
        found = [[finder.Joint(geometry.whole(picture))] for picture in usable.values()]
    else:
        found = finder.find(list(usable.values()))
    knees = [
        Found(row, number, joint.pose, _crop(usable[row], joint.pose))
        for row, joints in zip(usable, found, strict=True)
        for number, joint in enumerate(joints, 1)
        if not joint.note
    ]
    notes |= dict(zip(usable, map(_note, found), strict=True))
    return knees, {row: note for row, note in notes.items() if note}
