"""From deep pixels to 256 grey levels, whatever markers, hot pixels or padding lie among them."""

import numpy as np

SAMPLE = 250_000  # pixels, which are plenty for a histogram
SLICES = 20
SPARSE = 100  # times thinner than is usual in the histogram

Curve = tuple[np.ndarray, np.ndarray]  # stored values, and the grey level of each


def _gaps_in_use(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The gap from each level to the next, or 0 where the histogram is all but empty."""
    weights = np.minimum(counts, np.quantile(counts, 0.9))  # or a flat border would outvote all
    cuts = np.quantile(
        levels, np.linspace(0, 1, SLICES + 1), weights=weights, method="inverted_cdf"
    )
    slice_width = np.quantile(np.diff(np.unique(cuts)), 0.75, method="lower")
    slices_held = np.minimum(weights[1:], weights[:-1]) / weights.sum() * SLICES
    gaps = np.diff(levels)
    close = gaps <= slice_width * np.minimum(SPARSE * slices_held, 2)
    hump = np.cumsum(~close)
    large = np.bincount(hump, slices_held)[hump] > SLICES / 400  # a letter's edge makes small ones
    return np.where(close & large, gaps, 0)


def _back_to_8_bits(levels: np.ndarray, gaps: np.ndarray) -> Curve | None:
    """If the levels in use are the rungs of a ladder with 256 at most, each gets its own grey."""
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
    gaps = _gaps_in_use(levels, counts)
    curve = _back_to_8_bits(levels, gaps) or _stretched(levels, gaps, image.ndim == 3)

    def grey(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.interp(values, *curve)).round().astype(np.uint8)

    # Neither way holds the whole picture as floats, which would take 400 MB.
    if image.dtype in (np.uint16, np.int16):
        return grey(np.arange(2**16).astype(image.dtype))[image]
    return np.stack([grey(row) for row in image])
