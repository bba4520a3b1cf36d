"""Check a dataset for leaks, copies, outliers and doubtful labels."""

from kneelab.audit.between_splits import FINDINGS, SEVEN_DIGITS, dataset, folder, summary
from kneelab.audit.duplicates import copies
from kneelab.audit.grouping import folds, people

__all__ = ["FINDINGS", "SEVEN_DIGITS", "copies", "dataset", "folder", "folds", "people", "summary"]
