"""Muon (Jordan et al. 2024) for convolution kernels, with AdamW for every other weight."""

from typing import Any

from kneelab.backend import keras

ops = keras.ops
MOMENTUM = 0.9
RATE_FACTOR = 5  # an orthogonal step has smaller entries than Adam's, so it takes a higher rate


def orthogonalise(matrix: Any, steps: int = 3) -> Any:
    """Push a tall matrix's singular values toward 1, with Muon's Newton-Schulz polynomial."""
    x = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-7)
    for _ in range(steps):
        gram = ops.matmul(ops.transpose(x), x)
        x = 3.4445 * x + ops.matmul(x, -4.775 * gram + 2.0315 * ops.matmul(gram, gram))
    return x


class ConvMuon(keras.optimizers.AdamW):
    """Moves a kernel about equally far in every direction that its gradient points in.

    Keras's own Muon leaves convolution kernels to AdamW, and a CNN has little else.
    """

    def __init__(self, compute_dtype: str = "float32", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.compute_dtype = compute_dtype

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) != 4 or variable.shape[2] == 1:
            super().update_step(gradient, variable, learning_rate)
            return
        velocity = self._momentums[self._get_variable_index(variable)]
        self.assign(velocity, MOMENTUM * velocity + gradient)
        direction = ops.reshape(gradient + MOMENTUM * velocity, (-1, variable.shape[-1]))
        step = ops.cast(orthogonalise(ops.cast(direction, self.compute_dtype)), variable.dtype)
        self.assign_sub(variable, RATE_FACTOR * learning_rate * ops.reshape(step, variable.shape))
