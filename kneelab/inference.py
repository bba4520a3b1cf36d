"""From images to probabilities."""

from collections.abc import Sequence

import numpy as np

from kneelab.backend import keras

BATCH = 32


def predict(
    models: keras.Model | Sequence[keras.Model], images: np.ndarray, flip: bool = False
) -> np.ndarray:
    """Probabilities (n, grades) in the images' order, averaged over the models.

    `flip` also averages over each image and its mirror image.
    """
    members = [models] if isinstance(models, keras.Model) else models
    results = []
    for start in range(0, len(images), BATCH):
        batch = images[start : start + BATCH, :, :, None]
        views = [batch, batch[:, :, ::-1]] if flip else [batch]
        outputs = [model.predict_on_batch(view) for model in members for view in views]
        results.append(np.mean(outputs, axis=0))
    return np.concatenate(results)
