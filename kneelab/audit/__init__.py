"""Check a dataset for leaks, copies, outliers and doubtful labels."""

from kneelab.audit.between_splits import FINDINGS, SEVEN_DIGITS, dataset, folder, summary

__all__ = ["FINDINGS", "SEVEN_DIGITS", "dataset", "folder", "summary"]
