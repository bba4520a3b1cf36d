"""`kneelab fetch`, as a button (lesson 00)."""

import html

import ipywidgets as ui

from kneelab import KneelabError
from kneelab.data import chen, fetch
from kneelab.widgets.controls import show


class DownloadButton:
    """`kneelab fetch`, as a button."""

    def __init__(self) -> None:
        self.button = ui.Button(layout={"width": "260px"})
        self.button.on_click(self._download)
        self.progress, self.message = ui.Output(), ui.HTML()
        self._offer()

    def _offer(self) -> None:
        here = chen.locate() is not None
        self.button.description = "The real X-rays are here" if here else "Download the real X-rays"
        self.button.disabled = here

    def _download(self, _: object) -> None:
        self.button.disabled, self.message.value = True, ""
        with self.progress:
            try:
                fetch.fetch()
                self.message.value = "Done. Run a lesson from its top, and it will use them."
            except (KneelabError, OSError) as problem:
                self.message.value = html.escape(str(problem))
            except KeyboardInterrupt:
                self.message.value = "Stopped. Press the button to try again."
            finally:
                self.progress.clear_output()
                self._offer()

    def _ipython_display_(self) -> None:
        show(ui.VBox([self.button, self.progress, self.message]), {})
