"""Scores, and rules that turn probabilities into grades."""

from kneelab.metrics.agreement import (
    by_grade,
    cells,
    compare,
    confusion,
    from_confusion,
    per_grade,
    scores,
)

__all__ = ["by_grade", "cells", "compare", "confusion", "from_confusion", "per_grade", "scores"]
