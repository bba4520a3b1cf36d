"""What people see and press in a notebook."""

from kneelab.widgets.controls import explore, show
from kneelab.widgets.download import DownloadButton
from kneelab.widgets.knee_grading import GradingGame, LabelReview
from kneelab.widgets.uploads import Uploader

__all__ = ["DownloadButton", "GradingGame", "LabelReview", "Uploader", "explore", "show"]
