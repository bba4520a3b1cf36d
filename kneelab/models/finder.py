"""The two networks that find joints, and their loss."""

from typing import Any

from kneelab.backend import keras
from kneelab.data.finder_examples import CLOSE_VIEW, IN_REACH, VIEW
from kneelab.models import layers, resnet

ops = keras.ops


def _standardised(view: Any) -> Any:
    return keras.layers.LayerNormalization((1, 2, 3), 1, center=False, scale=False)(view)


def _answer(x: Any, chances: int) -> Any:
    """A correction, then logits. The maps are not pooled: where things are is the answer."""
    x = keras.layers.Flatten()(keras.layers.ReLU()(x))
    return keras.layers.Dense(5 + chances, kernel_initializer="zeros", dtype="float32")(x)


def joint_finder(chances: int = 1) -> keras.Model:
    """Small enough to try a thousand views of a film."""
    view = keras.Input((VIEW, VIEW, 1))
    x = keras.layers.ReLU()(layers.convolve(_standardised(view), 16, size=5, stride=2))
    for filters, stride in [(32, 2), (64, 2), (64, 1), (96, 2)]:
        x = keras.layers.ReLU()(layers.convolve(x, filters, stride=stride))
    x = keras.layers.Conv2D(192, 4, use_bias=False)(x)  # not Dense, so that Muon trains it
    return keras.Model(view, _answer(layers.FastBatchNorm()(x), chances), name="joint_finder")


def joint_checker() -> keras.Model:
    """Answers the same questions from a finer view, of the few places where the search ends."""
    view = keras.Input((CLOSE_VIEW, CLOSE_VIEW, 1))
    x = resnet.resnet18(CLOSE_VIEW, CLOSE_VIEW)(_standardised(view))
    return keras.Model(view, _answer(layers.convolve(x, 32, size=1), 3), name="joint_checker")


def loss(targets: Any, outputs: Any) -> Any:
    """The errors in the chances, and in the correction where there is a joint to move to."""
    miss = ops.sum(ops.abs(targets[:, :5] - outputs[:, :5]), axis=1)
    wrong = ops.binary_crossentropy(targets[:, 5:], outputs[:, 5:], from_logits=True)
    return 2 * miss * targets[:, IN_REACH] + ops.sum(wrong, axis=1)
