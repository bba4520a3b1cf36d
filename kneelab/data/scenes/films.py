"""What machines, viewers and people do to a picture: tones, lettering, frames and noise."""

import cv2
import numpy as np

from kneelab.data.scenes.canvas import Canvas, bar, mix


def expose(canvas: Canvas, image: np.ndarray) -> np.ndarray:
    """Another machine's tones, from 0 to 1. Many flatten the shading and sharpen the edges."""
    rng = canvas.rng
    image = image * (1 + rng.uniform(0, 0.1) * canvas.clouds(3))
    if rng.random() < 0.6:
        image = image + rng.uniform(0, 2.5) * (image - canvas.blur(image, rng.uniform(0.02, 0.15)))
    low, high = (rng.random(2) ** 4 * (0.35, 0.25)).tolist()
    image = (image - image.min()) / max(np.ptp(image), 1e-3)
    if rng.random() < 0.2:
        evened = cv2.createCLAHE(rng.uniform(1, 4), (3, 3)).apply((255 * image).astype(np.uint8))
        image = evened / np.float32(255)
    return ((image - low) / (1 - high - low)).clip(0, 1) ** float(np.exp(rng.uniform(-0.6, 0.7)))


def annotate(canvas: Canvas, image: np.ndarray) -> np.ndarray:
    """Some lettering, a ruler or a line."""
    rng = canvas.rng
    kind, angle = rng.integers(3), rng.choice([0, np.pi / 2]) + rng.normal(0, 0.1)
    if kind == 0:
        ink = np.zeros(image.shape, np.uint8)
        text = "".join(map(chr, rng.integers(48, 91, rng.integers(1, 9))))
        corner = rng.integers(canvas.size, size=2).tolist()
        cv2.putText(ink, text, corner, 0, rng.uniform(0.15, 0.5), 255, 1, cv2.LINE_AA)
        mask = ink / np.float32(255)
    elif kind == 1:
        x, spacing = rng.choice([-1, 1]) * rng.uniform(0.55, 0.9), rng.uniform(40, 120)
        image = mix(image, rng.random(), canvas.fill(bar((x, 0), (rng.uniform(0.05, 0.3), 6))))
        mask = canvas.fill(bar((x, 0), (0.08, 6))) * (np.sin(spacing * canvas.y) > 0.3)
    else:
        mask = rng.uniform(0.2, 0.7) * canvas.fill(bar(rng.normal(0, 0.3, 2), (4, 0.002), angle))
    return mix(image, float(rng.random() < 0.8), mask)


def frame(canvas: Canvas, image: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """End the picture at the left, top, right and bottom `edges`. Beyond is a frame, or a smear."""
    rng, (left, top, right, bottom) = canvas.rng, edges.tolist()
    skew = rng.normal(0, 0.06)
    x, y = canvas.x + skew * canvas.y, canvas.y - skew * canvas.x
    past_x, past_y = x - x.clip(left, right), y - y.clip(top, bottom)
    if rng.random() < 0.5:
        outside = (np.hypot(past_x, past_y) * canvas.scale).clip(0, 1)
        return mix(image, rng.choice([0, 0, 1, rng.random()]).item(), outside)
    nearest = cv2.transform(np.dstack([canvas.x - past_x, canvas.y - past_y]), canvas.to_view)
    return cv2.remap(image, nearest, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def save(canvas: Canvas, image: np.ndarray) -> np.ndarray:
    """As uint8, softer or sharper, and with noise."""
    rng = canvas.rng
    image = image + 0.04 * rng.random() ** 3 * canvas.clouds(int(canvas.size * rng.uniform(0.4, 1)))
    image = image + rng.uniform(-1, 0.8) * (image - cv2.blur(image, (3, 3)))
    return cv2.convertScaleAbs(image.clip(0, 1), alpha=255 * rng.uniform(0.5, 1))
