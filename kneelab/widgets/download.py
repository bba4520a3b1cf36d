"""`kneelab fetch`, as a button (lesson 00)."""

import ipywidgets as ui

from kneelab import KneelabError
from kneelab.data import chen, fetch
from kneelab.widgets.controls import show


class DownloadButton:
    """`kneelab fetch`, as a button."""

    def __init__(self) -> None:
        here = chen.locate() is not None
        label = "The real X-rays are here" if here else "Download the real X-rays"
        self.button = ui.Button(description=label, disabled=here, layout={"width": "260px"})
        self.button.on_click(self._download)
        self.progress, self.message = ui.Output(), ui.Label()

    def _download(self, _: object) -> None:
        self.button.disabled, self.message.value = True, ""
        with self.progress:
            try:
                fetch.fetch()
                self.message.value = "Done. Run a lesson from its top, and it will use them."
            except (KneelabError, OSError) as problem:
                print(problem)
                self.button.disabled = False

    def _ipython_display_(self) -> None:
        show(ui.VBox([self.button, self.progress, self.message]), {})
