"""The losses that Keras does not have."""

from typing import Any

from kneelab.backend import keras

ops = keras.ops


def coral(targets: Any, probabilities: Any) -> Any:
    """Binary cross-entropy, summed over the questions "is it above grade k?"."""
    wanted, answered = (1 - ops.cumsum(p, axis=1)[:, :-1] for p in (targets, probabilities))
    return ops.sum(ops.binary_crossentropy(wanted, answered), axis=1)


def finder(targets: Any, outputs: Any) -> Any:
    """The error in the correction, for knees only, and in the chance of lying on a joint."""
    miss = ops.sum(ops.abs(targets[:, :5] - outputs[:, :5]), axis=1) * targets[:, 6]
    return miss + ops.binary_crossentropy(targets[:, 5], outputs[:, 5], from_logits=True)
