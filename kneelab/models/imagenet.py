"""Weights learned on ImageNet's photographs."""

import numpy as np

from kneelab import KneelabError
from kneelab.backend import keras
from kneelab.models import transfer
from kneelab.system.storage import SHIPPED

RESNET18 = SHIPPED / "resnet18-imagenet.npz"


def _learned(model: keras.Model) -> list[keras.Layer]:
    """Not EfficientNet's own Normalization: our input is standardised already."""
    skipped = keras.layers.Normalization
    return [layer for layer in model.layers if layer.weights and not isinstance(layer, skipped)]


def from_hub(backbone: keras.Model) -> list[np.ndarray]:
    """torchvision's weights, as timm publishes them on Hugging Face, in Keras's order."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download(f"timm/{backbone.name}.tv_in1k", "model.safetensors"))
    arrays = []
    for layer in _learned(backbone):
        if hasattr(layer, "kernel"):
            kernel = stored[f"{layer.name}.weight"].transpose(2, 3, 1, 0)
            if layer.kernel.shape[2] == 1:  # a grey image is one whose red, green and blue agree
                kernel = kernel.sum(axis=2, keepdims=True)
            arrays += [kernel, stored[f"{layer.name}.bias"]] if layer.use_bias else [kernel]
        else:
            parts = ("weight", "bias", "running_mean", "running_var")
            arrays += [stored[f"{layer.name}.{part}"] for part in parts]
    return arrays


def _downloaded(backbone: keras.Model) -> list[np.ndarray]:
    if backbone.name not in transfer.APPLICATIONS:
        return from_hub(backbone)
    _, rows, columns, _ = backbone.input_shape
    trained = transfer.backbone(backbone.name, rows, columns, weights="imagenet")
    return [array for layer in _learned(trained) for array in layer.get_weights()]


def start(model: keras.Model) -> None:
    """Give a backbone, or the one inside `model`, its ImageNet weights."""
    backbone = next((part for part in [model, *model.layers] if part.name in transfer.TOP), None)
    if backbone is None:
        raise KneelabError("This network has no backbone that could start from ImageNet.")
    if backbone.name == "resnet18":
        with np.load(RESNET18) as stored:
            arrays = [stored[name].astype(np.float32) for name in stored.files]
    else:
        try:
            arrays = _downloaded(backbone)
        except Exception as error:  # Keras raises a bare Exception when a download fails
            raise KneelabError(
                f"This recipe starts from ImageNet weights for {backbone.name}, which could not "
                f"be downloaded ({error}). Check the network, and try again."
            ) from error
    weights = [weight for layer in _learned(backbone) for weight in layer.weights]
    for weight, array in zip(weights, arrays, strict=True):
        weight.assign(array)
