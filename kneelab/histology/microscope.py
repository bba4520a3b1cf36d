"""From drawn tissue to a photograph of it: stained, tilted, framed, and sometimes spoiled."""

from typing import NamedTuple

import cv2
import numpy as np

from kneelab.histology import tissue
from kneelab.images import geometry

FAULTS = ("blur", "fold", "failed stain")
MOST_TILT = 20  # degrees
# How much of the red, green and blue light each dye absorbs, at two extremes of staining.
SAFRANIN = np.array([[0.02, 1.5, 3.1], [0.55, 3.4, 1.5]])
FAST_GREEN = np.array([[0.35, 0.1, 0.08], [1.35, 0.33, 0.4]])
NUCLEAR = np.array([[0.9, 2.2, 1.5], [2.2, 2.8, 1.9]])


class Section(NamedTuple):
    picture: np.ndarray  # RGB
    pose: np.ndarray  # of the box around the articular cartilage
    ends: np.ndarray  # (x, y) of its surface's left and right ends


def _stain(rng: np.random.Generator) -> np.ndarray:
    """A batch of stain: a column for each dye."""
    dyes = [a + rng.random() * (b - a) for a, b in (SAFRANIN, FAST_GREEN, NUCLEAR)]
    return np.transpose(dyes) * np.exp(rng.normal(0, 0.1, (3, 3)) + rng.normal(0, 0.12, 3))


def _field(drawn: tissue.Tissue, tilt: float, rng: np.random.Generator) -> np.ndarray:
    """The camera's field of view, as a pose in the level tissue."""
    length = tissue.RIGHT - tissue.LEFT
    width = length / rng.uniform(0.55, 0.92)
    rise = abs(np.sin(tilt)) * length / 2
    above = rise + rng.choice([rng.uniform(-12, 12), rng.uniform(5, 60)]) + 3
    above = max(above, tissue.SURFACE - drawn.top + 0.4 * rise + 9)  # at most one end is cut off
    below = np.cos(tilt) * (drawn.plate - tissue.SURFACE) + rng.uniform(15, 85)
    spare = (width - length * np.cos(tilt)) / 2
    offset = np.array([rng.uniform(-0.5, 0.95) * spare, (below - above) / 2 - 4])
    centre = [(tissue.LEFT + tissue.RIGHT) / 2, tissue.SURFACE] + geometry.rotation(-tilt) @ offset
    return np.array([*centre, width, above + below, -tilt])


def _fold(dyes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Three layers of tissue, which also trap stain, along a crease."""
    height, width, _ = dyes.shape
    crease = np.zeros((height, width), np.uint8)
    top, bottom = (rng.uniform(0.25, 0.75, 2) * width).astype(int).tolist()
    cv2.line(crease, (top, 0), (bottom, height), 1, int(width * rng.uniform(0.02, 0.05)))
    layered = cv2.add(cv2.addWeighted(dyes, 2, np.roll(dyes, 9, 1), 1, 0), (0, 60, 110, 0))
    return np.where((crease & (dyes.max(axis=2) > 15))[..., None], layered, dyes)


def photograph(
    severity: float = 0,
    seed: int | list[int] = 0,
    *,
    stain: int | None = None,
    degrees: float | None = None,
    fault: str = "",
) -> Section:
    """A generated section. Those with one `stain` number were stained together."""
    rng = np.random.default_rng(seed)
    anatomy, camera = rng.spawn(2)
    drawn = tissue.draw(severity, anatomy)
    tilt = np.radians(camera.triangular(-MOST_TILT, 0, MOST_TILT) if degrees is None else degrees)
    mirror = -1 if camera.random() < 0.5 else 1
    field = _field(drawn, mirror * tilt, camera)
    columns = int(camera.uniform(420, 520))
    shape = round(columns * field[3] / field[2]), columns
    corners = geometry.box(field)[[1, 0, 3, 2] if mirror < 0 else [0, 1, 2, 3]]
    dyes = geometry.sample(drawn.dyes, corners, shape)

    absorbs = _stain(camera if stain is None else np.random.default_rng([stain, 1]))
    if fault == "fold":
        dyes = _fold(dyes, camera)
    if fault == "failed stain":
        absorbs[:, 0] *= camera.uniform(0, 0.12)
    light = camera.uniform(238, 255) - camera.uniform(0, 5, 3)
    lit = cv2.exp(cv2.transform(dyes.astype(np.float32), -absorbs / 190)) * np.float32(light)
    softness = camera.uniform(1.8, 3.5) if fault == "blur" else camera.uniform(0.2, 0.6)
    picture = cv2.convertScaleAbs(cv2.GaussianBlur(lit, (0, 0), softness))

    middle = [(tissue.LEFT + tissue.RIGHT) / 2, (drawn.top + drawn.bottom) / 2]
    points = np.array([middle, [tissue.LEFT, tissue.SURFACE], [tissue.RIGHT, tissue.SURFACE]])
    centre, *ends = geometry.shares(corners, points) * shape[::-1] - 0.5
    size = np.array([tissue.RIGHT - tissue.LEFT + 16, drawn.bottom - drawn.top + 12])
    pose = np.array([*centre, *size * columns / field[2], tilt])
    return Section(picture, pose, np.array(ends[::mirror]))
