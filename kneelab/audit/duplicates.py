"""Find pictures that are copies of one X-ray, even if cropped, turned or mirrored (lesson 15).

Thumbnails suggest candidates. Each is then lined up with its partner, and their fine detail is
compared: two knees can share an outline, but not the grain of their bone.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from kneelab.system import parallel

SIDE = 112  # pictures are compared at this size
THUMBNAIL = 16
SAME_DETAIL = 0.65  # the correlation from which two pictures count as one
CANDIDATES = 3
# Mirrored or not, (degrees, zoom), and pixels right and down.
TURNS_AND_ZOOMS = (0, 1), (-7, 1), (7, 1), (0, 0.88), (0, 1.12)
TRIALS = list(product((False, True), TURNS_AND_ZOOMS, (-5, 0, 5), (-8, -4, 0, 4, 8)))


def shrink(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _band(image: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """What lies between two scales, with strong edges turned down to the level of the rest."""
    levels = image.astype(np.float32)
    band = cv2.GaussianBlur(levels, (0, 0), fine) - cv2.GaussianBlur(levels, (0, 0), coarse)
    return band / np.sqrt(cv2.blur(band * band, (int(4 * coarse),) * 2).clip(0) + 0.02)


def _matrix(
    mirror: bool, turn_and_zoom: tuple[float, float], right: float, down: float
) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, *turn_and_zoom)
    matrix[:, 2] += np.array([right, down])
    if mirror:
        matrix[0] = [0, 0, SIDE - 1] - matrix[0]
    return matrix.astype(np.float32)


_MATRICES = np.stack([_matrix(*trial) for trial in TRIALS])


def _warp(image: np.ndarray, matrix: np.ndarray, size: int = SIDE) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags)


def _thumbnails(image: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The middle of the picture under each matrix, as rows of unit length."""
    inner = np.array([[5.5, 0, 14], [0, 5.5, 14], [0, 0, 1]], np.float32)
    outline = _band(image, 2.5, 7)
    rows = np.stack([_warp(outline, m @ inner, THUMBNAIL).ravel() for m in matrices])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)


def shared_detail(first: np.ndarray, second: np.ndarray, start: np.ndarray) -> float:
    """The correlation of two shrunken pictures' fine detail, once `second` is lined up."""
    matrix = start.copy()
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-3)
    try:
        for scale, sizes in ((2, (1.5, 6)), (1, (0.7, 3))):
            one, other = (
                _band(image, *sizes)[::scale, ::scale].copy() for image in (first, second)
            )
            matrix[:, 2] /= scale
            fit, _ = cv2.findTransformECC(one, other, matrix, cv2.MOTION_AFFINE, stop, None, 1)  # type: ignore[call-overload]
            matrix[:, 2] *= scale
            if fit < 0.75 and scale > 1:
                return 0
    except cv2.error:  # they would not line up
        return 0
    detail, inner = _band(first, 0.5, 1.5), np.s_[14:-14, 14:-14]
    moved = _warp(_band(second, 0.5, 1.5), matrix)
    return float(cv2.matchTemplate(detail[inner], moved[inner], cv2.TM_CCOEFF_NORMED)[0, 0])


def between(
    first: Sequence[np.ndarray], second: Sequence[np.ndarray]
) -> list[tuple[int, int, float]]:
    """(row in first, row in second, shared detail) for each of `first` with a copy in `second`.

    Both hold shrunken pictures. It is quicker with the smaller one first.
    """
    known = np.concatenate([_thumbnails(image, np.eye(2, 3)[None]) for image in second])

    def best_match(row: int) -> tuple[int, int, float]:
        likeness = _thumbnails(first[row], _MATRICES) @ known.T
        details = {
            int(other): shared_detail(second[other], first[row], _MATRICES[trial])
            for other in np.argsort(-likeness.max(axis=0))[:CANDIDATES]
            for trial in [likeness[:, other].argmax()]
        }
        return row, *max(details.items(), key=lambda item: item[1])

    with threadpool_limits(1):
        matches = parallel.each(best_match, range(len(first)), "Looking for copies")
        return [match for match in matches if match[2] > SAME_DETAIL]
