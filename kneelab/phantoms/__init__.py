"""Knees drawn by code."""

from kneelab.phantoms.drawing import cohort, draw, of_grade, radiograph, screw

SOURCES = ("phantoms/drawing", "phantoms/anatomy")  # whatever caches phantoms depends on these

__all__ = ["SOURCES", "cohort", "draw", "of_grade", "radiograph", "screw"]
