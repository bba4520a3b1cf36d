"""Two ResNets (He et al. 2016). Layers have timm's names, so that its weights fit them."""

from typing import Any

from kneelab.backend import keras
from kneelab.models.layers import FastBatchNorm


def _convolve(x: Any, filters: int, size: int, stride: int, name: str, norm_name: str) -> Any:
    if stride > 1 and size > 1:  # "same" would pad one side only, and the weights expect both
        x = keras.layers.ZeroPadding2D(size // 2)(x)
    padding = "same" if stride == 1 else "valid"
    x = keras.layers.Conv2D(filters, size, stride, padding, use_bias=False, name=name)(x)
    return FastBatchNorm(epsilon=1e-5, name=norm_name)(x)


def _block(x: Any, filters: int, stride: int, name: str) -> Any:
    change = _convolve(x, filters, 3, stride, f"{name}.conv1", f"{name}.bn1")
    change = _convolve(keras.layers.ReLU()(change), filters, 3, 1, f"{name}.conv2", f"{name}.bn2")
    if stride > 1:
        x = _convolve(x, filters, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    return keras.layers.ReLU()(keras.layers.Add()([x, change]))


def _bottleneck(x: Any, filters: int, stride: int, name: str) -> Any:
    change = x
    for n, shape in enumerate([(filters, 1, 1), (filters, 3, stride), (4 * filters, 1, 1)], 1):
        change = _convolve(change, *shape, f"{name}.conv{n}", f"{name}.bn{n}")
        change = keras.layers.ReLU()(change) if n < 3 else change
    if x.shape[-1] != 4 * filters:
        x = _convolve(x, 4 * filters, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    return keras.layers.ReLU()(keras.layers.Add()([x, change]))


def _stem(image: Any) -> Any:
    x = keras.layers.ReLU()(_convolve(image, 64, 7, 2, "conv1", "bn1"))
    return keras.layers.MaxPooling2D(3, 2)(keras.layers.ZeroPadding2D(1)(x))


def resnet50(rows: int | None, columns: int | None) -> keras.Model:
    """From standardised RGB to the last feature maps."""
    image = keras.Input((rows, columns, 3))
    x = _stem(image)
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            x = _bottleneck(x, 64 * 2**stage, stride, f"layer{stage + 1}.{block}")
    return keras.Model(image, x, name="resnet50")


def resnet18(rows: int | None, columns: int | None) -> keras.Model:
    """From standardised grey levels to the feature maps of the third of its four stages."""
    image = keras.Input((rows, columns, 1))
    x = _stem(image)
    for stage in range(3):
        x = _block(x, 64 * 2**stage, 2 if stage else 1, f"layer{stage + 1}.0")
        x = _block(x, 64 * 2**stage, 1, f"layer{stage + 1}.1")
    return keras.Model(image, x, name="resnet18")
