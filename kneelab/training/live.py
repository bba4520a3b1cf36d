"""Learning curves that redraw in a notebook while a model trains."""

import pandas as pd

from kneelab.backend import keras


class LiveCurves(keras.callbacks.Callback):
    """Goes after the callback that adds the validation scores to the logs."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title

    def on_train_begin(self, logs: object = None) -> None:
        from IPython.display import DisplayHandle  # here, since the commands draw nothing

        self.rows: list[dict[str, float]] = []
        self.handle = DisplayHandle()

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        from kneelab import plots

        show = self.handle.update if self.rows else self.handle.display
        self.rows.append(dict(logs))
        show(plots.learning_curves(pd.DataFrame(self.rows), self.title))
