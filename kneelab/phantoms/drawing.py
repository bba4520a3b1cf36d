"""Phantoms: knees drawn by code, whose lesions are known exactly.

A score on phantoms shows that the code runs. It says nothing about real knees.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from kneelab.knees import SIZE
from kneelab.phantoms import anatomy

PATIENTS = {"train": range(1, 601), "val": range(601, 701), "test": range(701, 901)}
GRADE_SHARES = np.array([0.39, 0.18, 0.26, 0.13, 0.04])
# Per grade: medial joint space in pixels, then osteophytes and sclerosis from 0 to 1.
TYPICAL = np.array([[12, 0, 0], [11, 0.15, 0.05], [10, 0.5, 0.15], [6, 0.7, 0.5], [2, 0.95, 0.9]])
ROWS, COLUMNS = np.indices((SIZE, SIZE), np.float32)


@dataclass(frozen=True, repr=False)
class Phantom:
    """A uint8 image, and a boolean mask for each of "narrowing", "osteophytes" and "sclerosis"."""

    image: np.ndarray
    masks: dict[str, np.ndarray]

    @property
    def lesions(self) -> np.ndarray:
        return np.any(list(self.masks.values()), axis=0)


def _blur(image: np.ndarray, across: float, down: float = 0) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigmaX=across, sigmaY=down or across)


def _noise(rng: np.random.Generator, across: int, down: int) -> np.ndarray:
    """Smooth noise with this many blobs across and down."""
    coarse = rng.standard_normal((down, across), np.float32)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def _bone(mask: np.ndarray) -> np.ndarray:
    """Brightness of a rounded bone: a step at its edge, a thin cortex, and more in the middle."""
    depth = cv2.distanceTransform((mask > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    return mask * (0.045 + 0.1 * _blur(1 - np.exp(-depth / 18), 2) + 0.02 * np.exp(-depth / 2))


def _near(row: float | np.ndarray, column: float, down: float, across: float) -> np.ndarray:
    return np.exp(-(((ROWS - row) / down) ** 2) - ((COLUMNS - column) / across) ** 2)


def draw(
    joint_space: float = anatomy.HEALTHY_SPACE,
    osteophytes: float = 0,
    sclerosis: float = 0,
    exposure: float = 1,
    *,
    seed: int = 0,
    mirror: bool = False,
    posed: bool = True,
) -> Phantom:
    """One knee. A seed fixes its build, pose and texture, whatever the other settings are.

    Without `posed` it stands upright and centred.
    """
    rng = np.random.default_rng(seed)
    wobble = lambda outline, size: outline + rng.normal(0, size, outline.shape)  # noqa: E731
    femur = anatomy.fill(wobble(anatomy.femur(joint_space), (1.2, 0.4)))
    tibia = anatomy.fill(wobble(anatomy.TIBIA, (1.2, 0.4)))
    fibula = anatomy.fill(wobble(anatomy.FIBULA, 2))
    patella = anatomy.fill(wobble(anatomy.PATELLA, 3) + rng.normal(0, 5, 2))

    spurs = np.zeros_like(femur)
    for name, longest in zip(anatomy.SPURS, rng.uniform(0.7, 1.1, 4) * (13, 11, 9, 6), strict=True):
        if osteophytes > 0.05:
            outline = anatomy.spur(name, longest * osteophytes, joint_space)
            spurs = np.maximum(spurs, anatomy.fill(outline))
    bones = np.maximum(femur, tibia)
    spurs = (spurs - bones).clip(0)

    plateau, medial = anatomy.PLATEAU_ROW, anatomy.MEDIAL_COLUMN
    dense = bones * _near(plateau + 1 - joint_space / 2, medial + 6, 8 + joint_space / 2, 32)
    under_surface = (tibia - np.roll(tibia, 5, axis=0)).clip(0) * (plateau + 9 > ROWS)
    plates = _blur(under_surface, 1.5) * (_near(plateau, 62, 30, 26) + _near(plateau, 164, 30, 28))
    growth_line = _near(156 - 8 * np.cos((COLUMNS - 112) / 35), 112, 2, 70) * tibia
    notch_walls = femur * (_near(85, 88, 22, 2.5) + _near(85, 137, 22, 2.5))
    trabeculae = _noise(rng, 170, 36) + 0.9 * _noise(rng, 190, 190) + 0.6 * _noise(rng, 14, 11)

    leg = np.sqrt((1 - ((COLUMNS - 112 - rng.normal(0, 6)) / rng.uniform(122, 150)) ** 2).clip(0))
    density = 0.14 + 0.42 * leg + 0.05 * _near(116, 112, 20, 70) + 0.01 * _noise(rng, 5, 4)
    density += _bone(femur) + _bone(tibia) + 0.6 * _bone(fibula) + 0.025 * _blur(patella, 2)
    density += 0.11 * plates + 0.015 * growth_line + 0.025 * notch_walls
    density -= 0.035 * tibia * _near(114, 113, 12, 22)  # the spines are thin from front to back
    density += 0.13 * sclerosis * dense + 0.085 * spurs
    density += 0.007 * trabeculae * np.maximum(bones + spurs, fibula)
    density = _blur(density.astype(np.float32), 0.75) + 0.005 * _noise(rng, SIZE, SIZE)

    # The knee is never twice in the same place.
    pose: np.ndarray = cv2.getRotationMatrix2D(
        (112, 118), rng.normal(0, 2), rng.uniform(0.96, 1.05)
    )
    pose[:, 2] += rng.normal(0, 2, 2)

    pose = pose if posed else np.eye(2, 3)

    def placed(layer: np.ndarray) -> np.ndarray:
        moved = cv2.warpAffine(layer, pose, (SIZE, SIZE), borderMode=cv2.BORDER_REFLECT)
        return cv2.flip(moved, 1) if mirror else moved

    space = (abs(COLUMNS - medial) < 27) & (abs(ROWS - plateau + joint_space / 2) < 5)
    masks = {
        "narrowing": space & (joint_space < anatomy.HEALTHY_SPACE - 2),
        "osteophytes": spurs > 0.5,
        "sclerosis": sclerosis * dense > 0.25,
    }
    image = (255 * exposure * placed(density)).clip(0, 255).astype(np.uint8)
    return Phantom(image, {name: placed(mask.astype(np.uint8)) > 0 for name, mask in masks.items()})


def of_grade(grade: int, seed: int = 0, *, mirror: bool = False) -> Phantom:
    """A knee whose lesions suit `grade`. Neighbouring grades overlap, as real ones do."""
    rng = np.random.default_rng([seed, grade, mirror])
    lesions = TYPICAL[grade] + rng.normal(0, (0.9, 0.08 if grade else 0.02, 0.06))
    space, osteophytes, sclerosis = lesions.clip(0, (14, 1, 1))
    exposure = rng.uniform(0.6, 1.2)
    return draw(space, osteophytes, sclerosis, exposure, seed=seed, mirror=mirror)


def screw() -> np.ndarray:
    """A boolean mask of a surgical screw across the top of the tibia, to paint onto any knee."""
    mask = np.zeros((SIZE, SIZE), np.uint8)
    cv2.line(mask, (70, 152), (140, 144), 1, 5)
    cv2.circle(mask, (70, 152), 6, 1, -1)
    return mask > 0


def cohort(split: str) -> list[tuple[int, int, str]]:
    """(grade, patient, side) for each knee of a split. A patient's two grades often agree."""
    rows = []
    for patient in PATIENTS[split]:
        rng = np.random.default_rng(patient)
        left, other = rng.choice(len(GRADE_SHARES), 2, p=GRADE_SHARES).tolist()
        rows += [(left, patient, "L"), (left if rng.random() < 0.4 else other, patient, "R")]
    return rows


def radiograph(grade: int, patient: int, side: str) -> np.ndarray:
    """A cohort's image. As in the real data, a few patients' X-rays are negatives."""
    image = of_grade(grade, patient, mirror=side == "R").image
    return 255 - image if patient % 70 == 0 else image
