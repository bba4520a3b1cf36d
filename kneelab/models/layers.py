"""The few layers that Keras does not have."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from kneelab.backend import keras
from kneelab.knees import SIZE

ops = keras.ops


class FastBatchNorm(keras.layers.BatchNormalization):
    """BatchNormalization with the same weights and results, in one kernel where there is one.

    Keras builds the layer from a dozen passes over the feature maps, which on a CPU costs about
    as much as the convolutions. The kernel is fastest when the filters are a multiple of 16.
    """

    def __init__(self, momentum: float = 0.9, **kwargs: Any) -> None:
        # Keras's default of 0.99 leaves the moving statistics far behind in a short run.
        super().__init__(momentum=momentum, **kwargs)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if keras.backend.backend() != "tensorflow":
            return super().call(inputs, training=training)
        import tensorflow as tf

        fused = partial(tf.compat.v1.nn.fused_batch_norm, inputs, self.gamma.value, self.beta.value)
        if not (training and self.trainable):
            stored = self.moving_mean.value, self.moving_variance.value
            return fused(*stored, self.epsilon, is_training=False)[0]
        outputs, mean, variance = fused(epsilon=self.epsilon)
        count = ops.cast(ops.size(inputs) // inputs.shape[-1], "float32")
        variance *= (count - 1) / count  # the kernel reports the unbiased variance; Keras does not
        for moving, now in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving + (1 - self.momentum) * now)
        return outputs


def convolve(x: Any, filters: int, size: int = 3, stride: int = 1) -> Any:
    x = keras.layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(x)
    return FastBatchNorm()(x)


def tower(x: Any, stem: Sequence[int], stages: Sequence[Sequence[int]]) -> Any:
    """`stem` is (filters, size, stride). A stage is (filters, residual steps), and halves maps."""
    x = keras.layers.ReLU()(convolve(x, *stem))
    for filters, residual_steps in stages:
        x = keras.layers.ReLU()(convolve(x, filters, stride=2))
        for _ in range(residual_steps):
            x = keras.layers.ReLU()(keras.layers.Add()([x, convolve(x, filters)]))
    return x


class StandardBand(keras.layers.Layer):
    """Cut out a band of each image, with bone bright, a mean of 0 and a spread of 1.

    So exposure, and being a negative, make no difference to the layers that follow.
    """

    def __init__(self, top: int, rows: int, columns: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})
        side = (SIZE - columns) // 2
        self.band = slice(None), slice(top, top + rows), slice(side, SIZE - side)

    def call(self, images: Any) -> Any:
        def mean(part: Any) -> Any:
            # Constant to a gradient, so that Grad-CAM can trace each pixel back to its own place.
            return ops.stop_gradient(ops.mean(part, axis=(1, 2, 3), keepdims=True))

        # The test of `preprocessing.correct_inversion`.
        sides = (mean(images[:, :, :20]) + mean(images[:, :, -20:])) / 2
        sign = ops.where(mean(images[:, 40:184, 62:162]) < sides, -1.0, 1.0)
        centred = images[self.band] - mean(images[self.band])
        return centred * (sign * ops.rsqrt(mean(centred * centred) + 1))


class MirroredHalves(keras.layers.Layer):
    """Cut n images down the middle into 2n, each with the knee's outer edge on its left."""

    def call(self, images: Any) -> Any:
        left, right = ops.split(images, 2, axis=2)
        return ops.concatenate([left, ops.flip(right, axis=2)], axis=0)


class JoinHalves(keras.layers.Layer):
    """Turn the 2n halves' features into n rows: the larger of each pair, and their mean."""

    def call(self, features: Any) -> Any:
        left, right = ops.split(features, 2, axis=0)
        return ops.concatenate([ops.maximum(left, right), (left + right) / 2], axis=-1)


class Coral(keras.layers.Layer):
    """An ordinal head: one severity score, and a threshold for each "is it above grade k?"."""

    def __init__(self, n_grades: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n_grades = n_grades

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(input_shape[-1], 1), name="kernel")
        self.gaps = self.add_weight(shape=(self.n_grades - 1,), initializer="ones", name="gaps")

    def thresholds(self) -> Any:
        """Positive gaps keep them in order, so that no probability is negative."""
        return ops.cumsum(ops.softplus(self.gaps)) - self.n_grades / 2

    def call(self, features: Any) -> Any:
        above = ops.sigmoid(ops.matmul(features, self.kernel) - self.thresholds())
        edges = ops.concatenate([ops.ones_like(above[:, :1]), above, 0 * above[:, :1]], axis=1)
        return edges[:, :-1] - edges[:, 1:]
