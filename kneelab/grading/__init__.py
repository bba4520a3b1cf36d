"""Find the knees in pictures and files, and grade them."""

from kneelab.grading.cutting import NO_KNEE, Pictures, cut_out
from kneelab.grading.graders import POSE, PROBABILITIES, Grader, grade_files
from kneelab.grading.reports import report_files, report_pictures

__all__ = [
    "NO_KNEE",
    "POSE",
    "PROBABILITIES",
    "Grader",
    "Pictures",
    "cut_out",
    "grade_files",
    "report_files",
    "report_pictures",
]
