"""What the histology modules agree on: the OARSI scale, the views, and a stack to train on."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from kneelab.knees import fingerprint

# Code holds a grade as its step on this scale, from 0 to 7, just as it holds a KL grade.
GRADES = (0, 0.5, 1, 2, 3, 4, 5, 6)
GRADE_LABELS = tuple(f"{grade:g}" for grade in GRADES)
PROBABILITIES = [f"p{label}" for label in GRADE_LABELS]  # their columns in a table
GENERATED = "generated sections"
WHITE = 245  # an empty slide

View = Literal["whole", "crop", "crop then rotate", "rotate then crop"]
VIEWS = get_args(View)
OVERVIEW = (96, 160)  # rows and columns that the tilt regressor and the detector see
STRIP = (48, 192)  # and that a scorer sees


@dataclass(frozen=True, repr=False)
class Sections:
    """RGB images of one size, with each one's step on the scale and the cartilage's pose."""

    images: np.ndarray
    grades: np.ndarray
    poses: np.ndarray
    source: str
    notes: dict[str, Any] = field(default_factory=dict)  # for the run's record
    raw = True
    n_grades = len(GRADES)

    @property
    def kinds(self) -> dict[str, Any]:
        """The kinds of network that training may build for sections."""
        from kneelab.histology.networks import KINDS  # here, since it loads Keras

        return KINDS

    def __len__(self) -> int:
        return len(self.grades)

    def __repr__(self) -> str:
        return f"<{len(self)} sections: {self.source}>"

    def __getitem__(self, rows: slice | np.ndarray) -> "Sections":
        images, grades, poses = (part[rows] for part in (self.images, self.grades, self.poses))
        return replace(self, images=images, grades=grades, poses=poses)

    def fingerprint(self) -> str:
        return fingerprint(self.images, self.grades, self.poses)
