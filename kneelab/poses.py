"""Where a square crop lies in a larger picture (lesson 16).

A pose is five numbers: the crop's centre x and y, its width and height, and its tilt in radians.
Width and height differ where a picture has been squeezed. A correction is five numbers too, in a
pose's own terms: shifts as shares of its size, the logarithms of two zooms, and a turn.
"""

import cv2
import numpy as np


def whole(image: np.ndarray) -> np.ndarray:
    """The pose that covers the picture."""
    height, width = image.shape
    return np.array([(width - 1) / 2, (height - 1) / 2, width, height, 0])


def _axes(pose: np.ndarray) -> np.ndarray:
    """The crop's top edge and left edge, as columns, in the picture's pixels."""
    cos, sin = np.cos(pose[4]), np.sin(pose[4])
    return pose[2:4, None] * np.array([[cos, -sin], [sin, cos]])


def corners(pose: np.ndarray) -> np.ndarray:
    """(x, y) of each corner, clockwise from the top left."""
    return pose[:2] + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2 @ _axes(pose).T


def enlarged(pose: np.ndarray, factor: float) -> np.ndarray:
    """The same place, in the picture made `factor` times larger."""
    return np.array([*(pose[:2] + 0.5) * factor - 0.5, *pose[2:4] * factor, pose[4]])


def corrected(pose: np.ndarray, correction: np.ndarray) -> np.ndarray:
    centre = pose[:2] + _axes(pose) @ correction[:2]
    return np.array([*centre, *pose[2:4] * np.exp(correction[2:4]), pose[4] + correction[4]])


def correction(pose: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """What turns `pose` into `wanted`."""
    shift = np.linalg.solve(_axes(pose), wanted[:2] - pose[:2])
    return np.array([*shift, *np.log(wanted[2:4] / pose[2:4]), wanted[4] - pose[4]])


def cut(image: np.ndarray, pose: np.ndarray, size: int, finest: int = 8) -> np.ndarray:
    """The crop, `size` pixels square. Beyond the picture, its edge pixels are repeated.

    Each new pixel is the mean of up to `finest` × `finest` samples.
    """
    fine = size * int(np.clip(np.round(pose[2:4].max() / size), 1, finest))
    step = _axes(pose) / fine
    matrix = np.column_stack([step, pose[:2] - step.sum(axis=1) * (fine - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, matrix, (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)
