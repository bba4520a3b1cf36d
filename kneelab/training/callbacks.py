"""Callbacks that score a model on the validation knees after each epoch (lesson 05)."""

import numpy as np

from kneelab import metrics
from kneelab.backend import keras
from kneelab.models import inference, losses
from kneelab.training import batches
from kneelab.training.batches import Examples


class ValidationScores(keras.callbacks.Callback):
    """Adds `val_loss`, `val_balanced_accuracy` and `val_qwk`, by argmax, to the epoch's logs."""

    def __init__(self, knees: Examples) -> None:
        super().__init__()
        self.knees = knees

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        probabilities = inference.predict(self.model, self.knees.images)
        of_truth = probabilities[np.arange(len(self.knees)), self.knees.grades]
        scores = metrics.scores(
            self.knees.grades, probabilities.argmax(axis=1), self.knees.n_grades
        )
        logs["val_loss"] = float(-np.log(of_truth.clip(1e-7)).mean())
        logs["val_balanced_accuracy"] = float(scores["balanced accuracy"])
        logs["val_qwk"] = float(scores["QWK"])


class ValidationLoss(keras.callbacks.Callback):
    """Adds `val_loss` for a network that locates things, on the same random views each time."""

    def __init__(self, examples: Examples, kind: str) -> None:
        super().__init__()
        self.views, self.targets = batches.views(examples, kind, np.random.default_rng(0))
        self.loss = losses.LOCATING[kind]

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        outputs = inference.predict(self.model, self.views)
        logs["val_loss"] = float(keras.ops.mean(self.loss(self.targets, outputs)))
