"""Networks: build them, load them, ask them and export them."""

from kneelab.models import layers
from kneelab.models.exporting import export
from kneelab.models.inference import embeddings, predict
from kneelab.models.kinds import build
from kneelab.models.loading import load
from kneelab.models.networks import plain_cnn
from kneelab.models.own import as_classifier, ends_in_logits

__all__ = [
    "as_classifier",
    "build",
    "embeddings",
    "ends_in_logits",
    "export",
    "layers",
    "load",
    "plain_cnn",
    "predict",
]
