"""Outlines of the bones from the front, in (x, y) pixels. The medial side is on the right."""

import cv2
import numpy as np

from kneelab.knees import SIZE

HEALTHY_SPACE = 12.0  # pixels between femur and tibia
PLATEAU_ROW = 127  # the tibia's surface, in the middle of each compartment
LATERAL_COLUMN, MEDIAL_COLUMN = 56, 168


def _rounded(points: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting, which turns a polygon into a smooth closed curve."""
    for _ in range(3):
        following = np.roll(points, -1, axis=0)
        points = np.hstack([3 * points + following, points + 3 * following]).reshape(-1, 2) / 4
    return points


def fill(outline: np.ndarray) -> np.ndarray:
    """A float mask of a rounded outline. Drawn at double size, so that edges move smoothly."""
    mask = np.zeros((2 * SIZE, 2 * SIZE), np.uint8)
    cv2.fillPoly(mask, [np.round(_rounded(outline) * 32).astype(np.int32)], 255, shift=4)
    return cv2.resize(mask, (SIZE, SIZE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def _outline(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.split()], float)


FEMUR = _outline(
    "66,-60 60,-8 44,18 29,40 24,60 30,78 28,95 30,111 41,116 56,117 72,114 86,105 99,92 113,85 "
    "126,93 138,106 152,114 168,118 182,118 191,113 194,96 199,78 207,56 202,36 180,14 163,-8 "
    "160,-60"
)
TIBIA = _outline(
    "72,290 69,226 58,196 38,172 24,158 26,140 29,127 41,128 56,128 76,126 90,120 97,112 103,112 "
    "113,118 123,110 129,111 137,121 151,127 168,129 182,129 193,127 193,137 192,153 183,174 "
    "167,198 156,226 154,290"
)
FIBULA = _outline("30,290 30,226 16,204 12,182 22,160 38,166 62,180 62,204 52,226 52,290")
PATELLA = _outline("70,10 92,-14 140,-14 166,10 168,46 142,76 116,86 90,74 68,46")
# A spur at the outer rim of each surface: its root, and the way that it grows.
SPURS = {
    "medial tibia": ((190, 132), (1.0, -0.35)),
    "medial femur": ((189, 109), (1.0, 0.35)),
    "lateral tibia": ((29, 131), (-1.0, -0.35)),
    "lateral femur": ((32, 108), (-1.0, 0.3)),
}


def sag(columns: np.ndarray, joint_space: float) -> np.ndarray:
    """How far the femur sinks at each column when the medial space shrinks to `joint_space`."""
    reach = np.interp(columns, [LATERAL_COLUMN, MEDIAL_COLUMN - 15], [0.1, 1])
    return (HEALTHY_SPACE - joint_space) * reach


def femur(joint_space: float) -> np.ndarray:
    outline = FEMUR.copy()
    outline[:, 1] += sag(outline[:, 0], joint_space)
    # A worn condyle flattens, so the space narrows out to the rim.
    outline[18:20, 1] += np.array([0.05, 0.2]) * max(HEALTHY_SPACE - joint_space, 0)
    return outline


def spur(name: str, length: float, joint_space: float) -> np.ndarray:
    root, direction = (np.array(part, float) for part in SPURS[name])
    if "femur" in name:
        root[1] += sag(root[:1], joint_space)[0] * 1.3
    base = np.array([0, 5 + 0.45 * length])
    tip = root + direction * (3 + length)
    inside = root - direction * 8
    return np.array([inside - base, root - base, tip - base / 4, tip + base / 4, root + base * 1.3])
