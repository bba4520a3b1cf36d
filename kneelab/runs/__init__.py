"""Trained models on disk, and their names. Nothing here loads Keras."""

from kneelab.runs.records import FORMAT, RECORD, WEIGHTS, Run, compact, load_model, read, write

__all__ = ["FORMAT", "RECORD", "WEIGHTS", "Run", "compact", "load_model", "read", "write"]
