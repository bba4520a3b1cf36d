"""Weights learned on ImageNet's photographs."""

import numpy as np

from kneelab import KneelabError, transfer
from kneelab.backend import keras
from kneelab.storage import SHIPPED

RESNET18 = SHIPPED / "resnet18-imagenet.npz"


def _learned(model: keras.Model) -> list[keras.Layer]:
    """Not EfficientNet's own Normalization: our input is standardised already."""
    skipped = keras.layers.Normalization
    return [layer for layer in model.layers if layer.weights and not isinstance(layer, skipped)]


def start(model: keras.Model) -> None:
    """Give a backbone, or the one inside `model`, its ImageNet weights."""
    backbone = next(part for part in [model, *model.layers] if part.name in transfer.TOP)
    if backbone.name == "resnet18":
        with np.load(RESNET18) as stored:
            backbone.set_weights([stored[name].astype(np.float32) for name in stored.files])
        return
    _, rows, columns, _ = backbone.input_shape
    try:
        trained = transfer.backbone(backbone.name, rows, columns, weights="imagenet")
    except Exception as error:  # Keras raises a bare Exception when a download fails
        raise KneelabError(
            f"This recipe starts from ImageNet weights for {backbone.name}, and Keras could not "
            f"download them ({error}). Check the network, and try again."
        ) from error
    for ours, theirs in zip(_learned(backbone), _learned(trained), strict=True):
        ours.set_weights(theirs.get_weights())
