"""Trained models on disk, and their names. Nothing here loads Keras."""

from kneelab.runs.catalogue import StoredModel, choose_rule, find, shipped
from kneelab.runs.records import Run, read

__all__ = ["Run", "StoredModel", "choose_rule", "find", "read", "shipped"]
