"""X-rays of your own, as knees to train on: `read` lists them, and `load` cuts and audits them."""

from kneelab.datasets.listing import describe, read
from kneelab.datasets.loading import load
from kneelab.datasets.practice import folder as practice_folder

__all__ = ["describe", "load", "practice_folder", "read"]
