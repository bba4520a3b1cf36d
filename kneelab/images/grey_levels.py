"""From deep pixels to 256 grey levels, whatever markers, hot pixels or padding lie among them."""

import numpy as np

SAMPLE = 250_000  # pixels, which are plenty for a histogram
SLICES = 20  # of the histogram, with equally many pixels. A usual one's width is the yardstick
SPARSE = 100  # times thinner than a usual slice
STRAY = 0.0025  # of the pixels

Curve = tuple[np.ndarray, np.ndarray]  # stored values, and the grey level of each


def _anatomy(levels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels in the histogram's humps, and the gap after each: 0 if it is a wide one."""
    weights = np.minimum(counts, np.quantile(counts, 0.9))  # or a flat border would outvote all
    weights /= weights.sum()
    cuts = np.quantile(
        levels, np.linspace(0, 1, SLICES + 1), weights=weights, method="inverted_cdf"
    )
    width = np.quantile(np.diff(np.unique(cuts)), 0.75, method="lower")
    # Common levels may lie far apart and still be of one hump. Rare ones must lie close.
    reach = width * np.clip(SPARSE * SLICES * np.minimum(weights[1:], weights[:-1]), 0.1, 2)
    hump = np.append(0, np.cumsum(np.diff(levels) > reach))
    kept = levels[np.bincount(hump, weights)[hump] > STRAY]
    return kept, np.where(np.diff(kept) <= 2 * width, np.diff(kept), 0)


def _back_to_8_bits(levels: np.ndarray, gaps: np.ndarray) -> Curve | None:
    """If the levels are the rungs of a ladder with 256 at most, each gets its own grey."""
    used = np.flatnonzero(gaps)
    if len(used) < 16:  # a handful of levels would fit any ladder
        return None
    ladder = levels[used[0] : used[-1] + 2]
    steps = np.round(np.diff(ladder) / np.quantile(gaps[used], 0.1, method="lower")).sum()
    if steps > 255:
        return None
    step = np.ptp(ladder) / steps
    darkest = np.round(ladder[0] / step)
    if not 0 <= darkest <= 255 - steps:  # the scale does not start at zero
        darkest = (255 - steps) // 2
    return ladder[0] + (np.array([0, 255]) - darkest) * step, np.array([0, 255])


def _stretched(levels: np.ndarray, gaps: np.ndarray, colour: bool) -> Curve:
    climb = np.append(0, gaps.cumsum())
    if colour:  # a stain keeps its hue only on a line that starts at no light at all
        return np.array([0, levels[climb.argmax()]]), np.array([0, 255])
    return levels, 255 * climb / (climb[-1] or 1)


def to_8_bits(image: np.ndarray) -> np.ndarray:
    """A grey or RGB picture of any depth, as uint8. A widened 8-bit one gets its pixels back."""
    if image.dtype == np.uint8:
        return image
    stride = int(np.sqrt(image.size / SAMPLE)) + 1
    sample = image[::stride, ::stride].astype(float)
    levels, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(levels) < 2:
        return np.zeros(image.shape, np.uint8)
    levels, gaps = _anatomy(levels, counts)
    curve = _back_to_8_bits(levels, gaps) or _stretched(levels, gaps, image.ndim == 3)

    def grey(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.interp(values, *curve)).round().astype(np.uint8)

    # Neither way holds the whole picture as floats, which would take 400 MB.
    if image.dtype in (np.uint16, np.int16):
        return grey(np.arange(2**16).astype(image.dtype))[image]
    return np.stack([grey(row) for row in image])
