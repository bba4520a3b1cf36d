"""Tell a picture from the frame, page or screenshot that it is shown in."""

import numpy as np

PLAIN = 2  # grey levels that a line of a frame may span
RINGING = 8  # pixels of a frame that JPEG may disturb, next to the picture


def has_frame(picture: np.ndarray) -> bool:
    """A leg crosses the top and bottom of a ready-cut knee, and at most one side is all air."""
    edges = picture[0], picture[-1], picture[:, 0], picture[:, -1]
    top, bottom, left, right = (np.ptp(edge) <= PLAIN for edge in edges)
    return bool(top or bottom or (left and right))


def _run(lines: np.ndarray) -> int:
    """How many of these lines come before the frame."""
    plain = np.flatnonzero(np.ptp(lines, axis=1) <= PLAIN)
    if not len(plain) or not plain[0]:
        return len(lines)
    first = max(plain[0] - RINGING, 0)
    steps = np.abs(np.diff(lines[first : plain[0] + 1].astype(int), axis=0)).mean(axis=1)
    return int(first + 1 + steps.argmax())


def _span(lines: np.ndarray, middle: int) -> slice:
    return slice(middle + 1 - _run(lines[middle::-1]), middle + _run(lines[middle:]))


def panel(picture: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture round `pose`, as far as the first plain line in each direction.

    With it comes its corner, to take from a pose in the picture so that it suits the panel.
    """
    x, y = np.clip(pose[:2], 0, np.array(picture.shape[::-1]) - 1).astype(int)
    across, down = (0.4 * pose[2:4]).astype(int)
    rows = _span(picture[:, max(x - across, 0) : x + across + 1], y)
    beside = picture[max(y - down, rows.start) : min(y + down + 1, rows.stop)]
    columns = _span(beside.T, x)
    return picture[rows, columns], np.array([columns.start, rows.start, 0, 0, 0])
