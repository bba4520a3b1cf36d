"""The three networks of the histology pipeline. Each takes RGB images of 0 to 255."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from kneelab.backend import keras
from kneelab.histology import augmentation, examples
from kneelab.histology.sections import GRADES, OVERVIEW, STRIP, View
from kneelab.models import layers, transfer
from kneelab.models.kinds import Kind

ops = keras.ops
Base = Literal["small", "vgg16", "resnet50", "xception"]
IMAGENET_MEAN, IMAGENET_SPREAD = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]])


def _small(image: Any, stages: Sequence[tuple[int, int]]) -> Any:
    """A tower like the classroom CNN's."""
    x = keras.layers.Rescaling(1 / 64, offset=-3)(image)
    return layers.tower(x, (16, 5, 2), stages)


def _large(image: Any, base: str, learns: transfer.Learns) -> Any:
    mean, spread = (
        np.full((2, 3), 127.5) if base == "xception" else (IMAGENET_MEAN, IMAGENET_SPREAD)
    )
    body = transfer.backbone(base, None, None)
    transfer.freeze(body, learns)
    return body(keras.layers.Rescaling((1 / spread).tolist(), (-mean / spread).tolist())(image))


def tilt_regressor(base: Base = "small", learns: transfer.Learns = "all") -> keras.Model:
    """From an overview to the cartilage's tilt in degrees."""
    image = keras.Input((*OVERVIEW, 3))
    if base == "small":
        x = _small(image, [(32, 0), (48, 0), (64, 2), (96, 1)])
    else:
        x = _large(image, base, learns)
    x = keras.layers.GlobalAveragePooling2D()(x)
    x = keras.layers.Dense(1, kernel_initializer="zeros", dtype="float32")(x)
    return keras.Model(image, keras.layers.Rescaling(10, dtype="float32")(x), name="tilt")


def detector() -> keras.Model:
    """From an overview to five numbers for each cell of a grid, as `detection` describes."""
    image = keras.Input((*OVERVIEW, 3))
    x = _small(image, [(32, 0), (48, 0), (80, 4)])
    # Start from "nothing here", since most cells are empty, and from a typical strip's size.
    start = keras.initializers.Constant([-3, 0, 0, 1.8, 0.3])
    head = keras.layers.Dense(
        5, kernel_initializer="zeros", bias_initializer=start, dtype="float32"
    )
    return keras.Model(image, head(x), name="detector")


def scorer(
    view: View = "rotate then crop", base: Base = "small", learns: transfer.Learns = "all"
) -> keras.Model:
    """From a strip, which was cut as `view` says, to a probability for each OARSI grade."""
    image = keras.Input((*STRIP, 3))
    if base == "small":
        x = _small(image, [(32, 0), (64, 1), (96, 0)])
        # A grade depends on the worst damage anywhere, and on how far the damage extends.
        pools = keras.layers.GlobalMaxPooling2D(), keras.layers.GlobalAveragePooling2D()
        x = keras.layers.Dropout(0.2)(keras.layers.Concatenate()([pool(x) for pool in pools]))
    else:
        x = keras.layers.GlobalAveragePooling2D()(_large(image, base, learns))
        x = keras.layers.Dropout(0.5)(keras.layers.Dense(256, "relu")(x))
    return keras.Model(image, layers.softmax_head(x, len(GRADES)), name="scorer")


def _detector_loss(targets: Any, outputs: Any) -> Any:
    """Every cell's error in "is it here?", and the error in the box for the cells where it is."""
    here = targets[..., 0]
    found = ops.binary_crossentropy(here[..., None], outputs[..., :1], from_logits=True)[..., 0]
    # Height counts most: a strip is thin, so a small miss up or down loses much of it.
    miss = ops.sum(ops.abs(targets[..., 1:] - outputs[..., 1:]) * [1.0, 4.0, 4.0, 4.0], axis=-1)
    return ops.sum(found + here * miss, axis=(1, 2)) / 4


KINDS = {
    "tilt": Kind(tilt_regressor, partial(examples.batch, "tilt"), keras.losses.mean_absolute_error),
    "detector": Kind(detector, partial(examples.batch, "detector"), _detector_loss),
    "scorer": Kind(scorer, styles=augmentation.STYLES),
}
