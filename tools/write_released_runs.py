"""Have each released version write a tiny run, whole and half finished, for the tests to open.

`python tools/write_released_runs.py` needs the repository's history.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

RELEASES = {1: "be39d1d", 2: "0d43745", 3: "759742a"}
ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "tests/released_runs"
MIRRORED = {"kind": "mirrored", "rows": 32, "columns": 208, "stem": [4, 5, 4], "stages": [[4, 0]]}
# Between them: each kind of layer that was released, both schedules, and a share of the knees.
SETTINGS: dict[int, dict[str, Any]] = {
    1: {"network": MIRRORED | {"ordinal": True}, "neighbour_share": 0.1, "schedule": "cosine"},
    2: {"network": {"kind": "plain", "width": 3, "rows": 64, "shrink": 4}, "train_knees": 32},
    3: {"network": MIRRORED | {"top": 84}, "raw": True, "optimizer": "muon", "schedule": "cosine"},
}


def columns() -> list[np.ndarray]:
    """Images, grades, patients and sides that no version of any library draws differently."""
    number, row, column = np.ogrid[:48, :224, :224]
    images = (row * (number % 5 + 1) + column * number + row * column // 97) % 256
    return [images.astype(np.uint8), np.arange(48) % 5, np.arange(48), np.full(48, "L")]


def write(version: int) -> None:
    """This runs under the released code, so it uses that code's names."""
    from kneelab import grading, training
    from kneelab.backend import keras
    from kneelab.knees import Knees
    from kneelab.recipes import Recipe

    class Interrupt(keras.callbacks.Callback):
        def on_epoch_end(self, epoch: int, logs: object) -> None:
            if epoch == 2:
                raise KeyboardInterrupt

    recipe = Recipe("tiny", epochs=4, batch_size=16, learning_rate=0.01, **SETTINGS[version])
    images, grades, patients, sides = columns()
    knees = Knees(images, grades, patients, sides, False, recipe.raw)
    for state, callbacks in {"whole": [], "half": [Interrupt()]}.items():
        folder = TARGET / f"format-{version}-{state}"
        try:
            training.train(recipe, knees[:40], knees[40:], folder, callbacks=callbacks)
        except KeyboardInterrupt:
            print(f"Stopped {folder.name} on purpose.")
        (folder / ".lock").unlink(missing_ok=True)
        table = grading.Grader(folder).grade(images[40:], *[True] * (version > 1))  # cropped
        table.filter(regex=r"^(grade|p\d)$").to_csv(folder.with_suffix(".csv"), index=False)
    if version == 3:
        from kneelab import freezing

        freezing.freeze(TARGET / "format-3-whole", replace(knees[:8], images=images[:8] // 2))


if __name__ == "__main__":
    if sys.argv[1:]:
        write(int(sys.argv[1]))
        sys.exit()
    for version, commit in RELEASES.items():
        with tempfile.TemporaryDirectory() as code:
            archive = subprocess.check_output(["git", "archive", commit, "kneelab"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
            float32 = {"PYTHONPATH": code, "TF_ENABLE_ONEDNN_OPTS": "0"}
            subprocess.check_call(
                [sys.executable, __file__, str(version)], env=os.environ | float32
            )
