"""From images to probabilities."""

from collections.abc import Sequence

import numpy as np

from kneelab.backend import keras

BATCH = 32


def with_channels(images: np.ndarray) -> np.ndarray:
    """Keras wants an axis for colour, which a stack of grey images lacks."""
    return images[..., None] if images.ndim == 3 else images


def predict(
    models: keras.Model | Sequence[keras.Model],
    images: np.ndarray,
    flip: bool = False,
    batch_size: int = BATCH,
) -> np.ndarray:
    """Probabilities (n, grades) in the images' order, averaged over the models.

    `flip` also averages over each image and its mirror image.
    """
    members = [models] if isinstance(models, keras.Model) else models
    results = []
    for start in range(0, len(images), batch_size):
        count = len(batch := with_channels(images[start : start + batch_size]))
        # Without AVX-512, TensorFlow convolves a lone image hundreds of times more slowly than two.
        batch = batch[[0, 0]] if count == 1 else batch
        views = [batch, batch[:, :, ::-1]] if flip else [batch]
        outputs = [model.predict_on_batch(view) for model in members for view in views]
        results.append(np.mean(outputs, axis=0)[:count])
    return np.concatenate(results)


def embeddings(model: keras.Model, images: np.ndarray) -> np.ndarray:
    """What the model's last layer is given: its own description of each image."""
    return predict(keras.Model(model.inputs[0], model.layers[-1].input), images)
