"""Grad-CAM for flat, Sequential, nested and shared-tower models (lesson 11).

Keras cannot cut a model open at a layer that is nested or used twice. So the model runs whole,
and each layer's calls are recorded on the way.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from kneelab import KneelabError
from kneelab.backend import keras
from kneelab.models.inference import with_channels

# isort: split
import tensorflow as tf  # after the backend, which sets it up

BATCH = 8
CONVOLUTIONS = (keras.layers.Conv2D, keras.layers.SeparableConv2D, keras.layers.DepthwiseConv2D)
# Layers that finish off a convolution. Its feature maps are read after them.
FINISHERS = (
    keras.layers.BatchNormalization,
    keras.layers.Add,
    keras.layers.ReLU,
    keras.layers.Activation,
)


class _Call(NamedTuple):
    layer: keras.Layer
    given: Any
    returned: Any


def leaves(layer: keras.Layer) -> list[keras.Layer]:
    """The layers of a model in order, with nested models opened up."""
    if not isinstance(layer, keras.Model):
        return [layer]
    return list(dict.fromkeys(leaf for part in layer.layers for leaf in leaves(part)))


@contextmanager
def _recording(model: keras.Model) -> Iterator[list[_Call]]:
    calls: list[_Call] = []

    def spy_on(layer: keras.Layer) -> None:
        original = layer.call

        def call(given: Any, *args: Any, **kwargs: Any) -> Any:
            calls.append(_Call(layer, given, original(given, *args, **kwargs)))
            return calls[-1].returned

        layer.call = call

    watched = [layer for layer in leaves(model) if isinstance(layer, CONVOLUTIONS + FINISHERS)]
    for layer in watched:
        spy_on(layer)
    try:
        yield calls
    finally:
        for layer in watched:
            del layer.call


def _deepest_maps(calls: list[_Call]) -> Iterator[Any]:
    """The deepest convolution's feature maps, once for each time that it was used."""
    convolutions = [call.layer for call in calls if isinstance(call.layer, CONVOLUTIONS)]
    if not convolutions:
        raise KneelabError("Grad-CAM needs a model with a 2-D convolution.")
    for position, call in enumerate(calls):
        if call.layer is convolutions[-1]:
            maps = call.returned
            for later in calls[position + 1 :]:
                if any(given is maps for given in keras.tree.flatten(later.given)):
                    maps = later.returned
            yield maps


def _heat_and_view(
    model: keras.Model, images: np.ndarray, grades: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pixels = tf.constant(with_channels(images), tf.float32)
    with tf.GradientTape(persistent=True) as tape, _recording(model) as calls:
        tape.watch(pixels)
        score = tf.math.log(tf.gather(model(pixels), grades, batch_dims=1) + 1e-30)

    heat, view = tf.zeros_like(pixels), tf.zeros_like(pixels)
    entries = [call.given for call in calls if isinstance(call.layer, CONVOLUTIONS)]
    for maps in _deepest_maps(calls):
        weights = tf.reduce_mean(tape.gradient(score, maps), axis=(1, 2), keepdims=True)
        cam = tf.nn.relu(tf.reduce_sum(weights * maps, axis=-1, keepdims=True))
        # The map covers what this tower's first convolution was given. Whatever cropped, mirrored
        # or shrank the image into that is linear, so its gradient carries the map back into place.
        reached = tape.gradient(maps, entries)
        entry = next(e for e, slope in zip(entries, reached, strict=True) if slope is not None)
        spread = tf.image.resize(cam, entry.shape[1:3]) * tf.ones_like(entry)
        heat += tf.abs(tape.gradient(entry, pixels, output_gradients=spread))
        view += tf.abs(tape.gradient(entry, pixels))
    return heat.numpy().sum(axis=-1), view.numpy().any(axis=-1)


def _members(models: keras.Model | Sequence[keras.Model]) -> Sequence[keras.Model]:
    return [models] if isinstance(models, keras.Model) else models


def _peak_at_one(heat: np.ndarray) -> np.ndarray:
    peaks = heat.max(axis=(1, 2), keepdims=True)
    return heat / np.where(peaks > 0, peaks, 1)


def heatmaps(
    models: keras.Model | Sequence[keras.Model], images: np.ndarray, grades: Sequence[int]
) -> np.ndarray:
    """For each image, where the evidence for its grade lies, from 0 to 1.

    The models take grey or RGB images and return probabilities. Each has an equal say.
    """
    wanted = np.asarray(grades)
    total = np.zeros(images.shape[:3], np.float32)
    for model in _members(models):
        for start in range(0, len(images), BATCH):
            rows = slice(start, start + BATCH)
            total[rows] += _peak_at_one(_heat_and_view(model, images[rows], wanted[rows])[0])
    return _peak_at_one(total)


def field_of_view(models: keras.Model | Sequence[keras.Model]) -> np.ndarray:
    """A boolean mask of the pixels that any of the models sees."""
    views = [
        _heat_and_view(model, np.zeros((1, *model.input_shape[1:])), np.zeros(1, int))[1][0]
        for model in _members(models)
    ]
    return np.any(views, axis=0)
