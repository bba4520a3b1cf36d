"""A button that takes X-rays from the learner's computer, and grades them (lesson 19)."""

from pathlib import Path, PureWindowsPath

import ipywidgets as ui
import pandas as pd

from kneelab import KneelabError, course, grading
from kneelab.system.upload_limit import MAX_UPLOAD_BYTES
from kneelab.widgets.controls import show

# Said beforehand: Jupyter drops a larger upload before the kernel hears of it.
LIMIT = f"Up to {MAX_UPLOAD_BYTES // 10**6} MB at a time. If you chose more, run this cell again."


class Uploader:
    """Uploaded files lie in `folder` until the kernel ends. `table` holds all of their grades."""

    def __init__(self, grader: grading.Grader) -> None:
        self.grader, self.folder, self.table = grader, course.new_folder(), pd.DataFrame()
        self.button = ui.FileUpload(multiple=True, description="Upload X-rays")
        self.button.layout.width = "200px"
        self.button.observe(self._arrived, "value")
        self.message = ui.HTML().add_class("jp-RenderedHTMLCommon")  # styled as any other table

    def _arrived(self, _: object) -> None:
        if files := {file.name: file.content for file in self.button.value}:
            self.receive(files)
            self.button.value = ()  # so that the same file can be sent again

    def receive(self, files: dict[str, bytes]) -> None:
        """What the button does with each file's name and content."""
        self.message.value = f"Grading {len(files)} files…"
        paths = [Path(self.folder, PureWindowsPath(name).name) for name in files]
        try:
            for path, content in zip(paths, files.values(), strict=True):
                path.write_bytes(content)
            table = grading.grade_files(paths, self.grader)
            names = [str(Path(file).relative_to(self.folder)) for file in table.file]
            table["file"] = names
            self.table = pd.concat([self.table, table], ignore_index=True)
            shown = table[["file", "knee", "grade", *grading.PROBABILITIES, "note"]]
        except (KneelabError, OSError) as problem:
            shown = pd.DataFrame({"note": [str(problem)]})
        cells = shown.astype(object).fillna("")
        page = cells.to_html(index=False, border=0, escape=True, float_format="{:.2f}".format)
        self.message.value = f"{page}<p>Not a medical device.</p>"

    def _ipython_display_(self) -> None:
        show(ui.VBox([ui.HBox([self.button, ui.Label(LIMIT)]), self.message]), {})
