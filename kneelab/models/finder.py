"""The network that finds joints, and its loss."""

from typing import Any

from kneelab.backend import keras
from kneelab.data import finder_examples
from kneelab.models import layers

ops = keras.ops


def joint_finder() -> keras.Model:
    """From a small view to a correction of its pose, and the logit that it lies on a joint."""
    view = keras.Input((finder_examples.VIEW, finder_examples.VIEW, 1))
    x = keras.layers.LayerNormalization((1, 2, 3), 1, center=False, scale=False)(view)
    x = keras.layers.ReLU()(layers.convolve(x, 16, size=5, stride=2))
    for filters, stride in [(32, 2), (64, 2), (64, 1), (96, 2)]:
        x = keras.layers.ReLU()(layers.convolve(x, filters, stride=stride))
    # Not pooled: where things are is the answer. A convolution, so that Muon trains it.
    x = keras.layers.Conv2D(192, 4, use_bias=False)(x)
    x = keras.layers.Flatten()(keras.layers.ReLU()(layers.FastBatchNorm()(x)))
    head = keras.layers.Dense(6, kernel_initializer="zeros", dtype="float32")
    return keras.Model(view, head(x), name="joint_finder")


def loss(targets: Any, outputs: Any) -> Any:
    """The error in the correction, for knees only, and in the chance of lying on a joint."""
    miss = ops.sum(ops.abs(targets[:, :5] - outputs[:, :5]), axis=1) * targets[:, 6]
    return miss + ops.binary_crossentropy(targets[:, 5], outputs[:, 5], from_logits=True)
