"""Outlines of the bones from the front, in (x, y) pixels. The medial side is on the right."""

import cv2
import numpy as np

from kneelab.knees import SIZE

HEALTHY_SPACE = 11.0  # pixels between femur and tibia
PLATEAU_ROW = 127  # the tibia's surface, in the middle of each compartment
LATERAL_COLUMN, MEDIAL_COLUMN = 56, 168

# Where lesson 01 points its labels.
LANDMARKS = {
    "femur": (45, 70),
    "patella": (118, 35),
    "lateral joint space": (56, 121),
    "medial joint space": (168, 122),
    "tibial spines": (121, 114),
    "tibia": (125, 180),
    "fibula": (32, 196),
}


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
    "66,-60 62,-8 46,18 27,42 19,62 26,80 23,96 25,109 38,116 56,118 74,115 90,108 100,97 112,92 "
    "124,98 134,110 150,116 168,118 186,117 198,109 200,95 201,80 208,60 202,38 180,16 163,-8 "
    "160,-60"
)
TIBIA = _outline(
    "72,290 69,226 58,196 36,168 20,152 19,136 21,125 36,127 56,128 76,126 92,120 101,109 105,108 "
    "111,117 118,106 123,107 132,119 148,126 168,128 188,127 202,124 204,135 203,152 188,170 "
    "167,196 156,226 154,290"
)
FIBULA = _outline("30,290 30,226 16,204 12,182 22,160 38,166 62,180 62,204 52,226 52,290")
PATELLA = _outline("70,10 92,-14 140,-14 166,10 168,46 142,76 116,86 90,74 68,46")
# A spur at the outer rim of each surface: its root, and the way that it grows.
SPURS = {
    "medial tibia": ((201, 130), (1.0, -0.35)),
    "medial femur": ((197, 106), (1.0, 0.35)),
    "lateral tibia": ((22, 131), (-1.0, -0.35)),
    "lateral femur": ((26, 106), (-1.0, 0.3)),
}


def sag(columns: np.ndarray, joint_space: float) -> np.ndarray:
    """How far the femur sinks at each column when the medial space shrinks to `joint_space`."""
    reach = np.interp(columns, [LATERAL_COLUMN, MEDIAL_COLUMN - 15], [0.1, 1])
    return (HEALTHY_SPACE - joint_space) * reach


def femur(joint_space: float) -> np.ndarray:
    outline = FEMUR.copy()
    outline[:, 1] += sag(outline[:, 0], joint_space)
    # A worn condyle flattens, so the space narrows out to the rim.
    outline[18:20, 1] += np.array([0.12, 0.4]) * max(HEALTHY_SPACE - joint_space, 0)
    return outline


def spur(name: str, length: float, joint_space: float) -> np.ndarray:
    root, direction = (np.array(part, float) for part in SPURS[name])
    if "femur" in name:
        root[1] += sag(root[:1], joint_space)[0] * 1.3
    base = np.array([0, 5 + 0.45 * length])
    tip = root + direction * (3 + length)
    inside = root - direction * 8
    return np.array([inside - base, root - base, tip - base / 4, tip + base / 4, root + base * 1.3])
