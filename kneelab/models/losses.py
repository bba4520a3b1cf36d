"""The losses, beyond the cross-entropy that Keras has."""

from typing import Any

from kneelab.backend import keras
from kneelab.models import finder

ops = keras.ops


def coral(targets: Any, probabilities: Any) -> Any:
    """Binary cross-entropy, summed over the questions "is it above grade k?"."""
    wanted, answered = (1 - ops.cumsum(p, axis=1)[:, :-1] for p in (targets, probabilities))
    return ops.sum(ops.binary_crossentropy(wanted, answered), axis=1)


def detector(targets: Any, outputs: Any) -> Any:
    """Every cell's error in "is it here?", and the error in the box for the cells where it is."""
    here = targets[..., 0]
    found = ops.binary_crossentropy(here[..., None], outputs[..., :1], from_logits=True)[..., 0]
    # Height counts most: a strip is thin, so a small miss up or down loses much of it.
    miss = ops.sum(ops.abs(targets[..., 1:] - outputs[..., 1:]) * [1.0, 4.0, 4.0, 4.0], axis=-1)
    return ops.sum(found + here * miss, axis=(1, 2)) / 4


def tilt(targets: Any, outputs: Any) -> Any:
    """The mean absolute error, in degrees."""
    return ops.abs(targets - outputs)[:, 0]


LOCATING = {"finder": finder.loss, "tilt": tilt, "detector": detector}
