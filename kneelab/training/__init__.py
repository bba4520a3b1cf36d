"""Train a recipe, or a Keras model of your own."""

from kneelab.training.batches import soft_labels
from kneelab.training.callbacks import ValidationScores
from kneelab.training.live import LiveCurves
from kneelab.training.loop import LOCK, train

__all__ = ["LOCK", "LiveCurves", "ValidationScores", "soft_labels", "train"]
