"""X-rays of your own, as knees to train on."""

from kneelab.datasets.loading import load, read

__all__ = ["load", "read"]
