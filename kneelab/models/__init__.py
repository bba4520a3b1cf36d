"""Networks: build them, load them and ask them."""

from kneelab.models.inference import embeddings, predict
from kneelab.models.networks import build, mirrored_cnn, plain_cnn

__all__ = ["build", "embeddings", "mirrored_cnn", "plain_cnn", "predict"]
