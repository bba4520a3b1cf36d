"""Scores for any ordered scale, and what to make of a model's probabilities."""

from kneelab.metrics import calibration, conformal, decisions
from kneelab.metrics.agreement import compare, confusion, per_grade, scores
from kneelab.metrics.ranking import auc

__all__ = [
    "auc",
    "calibration",
    "compare",
    "conformal",
    "confusion",
    "decisions",
    "per_grade",
    "scores",
]
