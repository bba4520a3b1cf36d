"""What every module agrees on: the KL scale, the crop's geometry, and a set of graded knees."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from kneelab import KneelabError

GRADE_NAMES = ("none", "doubtful", "minimal", "moderate", "severe")
N_GRADES = len(GRADE_NAMES)
SPLITS = ("train", "val", "test")

SIZE = 224
JOINT_ROW = 118  # where the joint space lies in a typical crop
JOINT_BAND = slice(JOINT_ROW - 35, JOINT_ROW + 35)  # 70 rows: 31% of the image


def fingerprint(images: np.ndarray, grades: np.ndarray, *more: np.ndarray) -> str:
    """A hash of the pixels and labels, which ties a run to the data that it saw."""
    digest = hashlib.sha256()
    for array in (images, grades.astype(np.uint8), *more):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@dataclass(frozen=True, repr=False)
class Knees:
    """Images (n, 224, 224) of uint8, with each one's grade, patient and side.

    >>> knees = data.load("val")
    >>> knees[knees.grades == 0] + knees[knees.grades == 4]
    """

    images: np.ndarray
    grades: np.ndarray
    patients: np.ndarray
    sides: np.ndarray
    real: bool
    raw: bool  # not preprocessed
    n_grades: int = N_GRADES
    files: np.ndarray | None = None  # where patient and side do not give the file's name

    @property
    def source(self) -> str:
        return "real X-rays" if self.real else "phantoms"

    @property
    def names(self) -> np.ndarray:
        """The name of each knee's file."""
        return self.patients.astype(str) + self.sides + ".png" if self.files is None else self.files

    def __len__(self) -> int:
        return len(self.grades)

    def __repr__(self) -> str:
        return f"<{len(self)} knees: {self.source}>"

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Knees":
        return self._with([column[rows] for column in self._columns()])

    def __add__(self, other: "Knees") -> "Knees":
        """Both sets as one. A patient's name that both have is taken for one person."""
        if (self.raw, self.n_grades) != (other.raw, other.n_grades):
            raise KneelabError(
                "Sets of knees can be joined only if they have the same scale, and both are raw "
                "or both are preprocessed."
            )
        pairs = zip(self._columns(), other._columns(), strict=True)
        return replace(self._with([*map(np.concatenate, pairs)]), real=self.real and other.real)

    def _columns(self) -> list[np.ndarray]:
        return [self.images, self.grades, self.patients, self.sides, self.names]

    def _with(self, columns: list[np.ndarray]) -> "Knees":
        images, grades, patients, sides, names = columns
        return Knees(images, grades, patients, sides, self.real, self.raw, self.n_grades, names)

    def per_grade(self, count: int) -> "Knees":
        """The first `count` knees of each grade, from grade 0 upward."""
        rows = [np.flatnonzero(self.grades == grade)[:count] for grade in range(self.n_grades)]
        return self[np.concatenate(rows)]

    def two_classes(self, from_grade: int = 2) -> "Knees":
        """The same knees, labelled 1 from that grade upward and 0 below it."""
        if not 0 < from_grade < self.n_grades:
            raise KneelabError(f"Two classes part at a grade from 1 to {self.n_grades - 1}.")
        return replace(self, grades=(self.grades >= from_grade).astype(int), n_grades=2)

    def fingerprint(self) -> str:
        return fingerprint(self.images, self.grades)

    def hashes(self) -> np.ndarray:
        """A number for each image, which its negative shares and no other image does."""
        positives = (255 - image if image[0, 0] > 127 else image for image in self.images)
        digests = (hashlib.sha256(image.tobytes()).digest()[:8] for image in positives)
        return np.frombuffer(b"".join(digests), "<u8")
