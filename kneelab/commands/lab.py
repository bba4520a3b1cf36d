"""Open the course in JupyterLab."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from kneelab.commands import handouts
from kneelab.data import chen
from kneelab.system import storage

FIRST_LESSON = "00_start_here.ipynb"


def hand_out(folder: Path | None = None) -> Path:
    root = (folder or Path("kneelab-lessons")).resolve()
    handouts.copy_lessons(root)
    print(f"Your lessons are in {root}", flush=True)
    return root


def open_course(folder: Path | None = None, jupyter_options: Sequence[str] = ()) -> int:
    environment = dict(os.environ)
    if real := chen.locate():
        environment["KNEELAB_DATA"] = str(real.resolve())  # kernels start in another folder
    if storage.CHECKOUT and folder is None:
        root, first = storage.CHECKOUT, f"{handouts.LESSONS.name}/{FIRST_LESSON}"
    else:
        root, first = hand_out(folder), FIRST_LESSON

    # This interpreter's JupyterLab: widgets break if server and kernel have different installs.
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}"]
    command += [f"--LabApp.default_url=/lab/tree/{first}", *jupyter_options]
    if sys.platform == "win32":
        return subprocess.call(command, env=environment)
    os.execve(sys.executable, command, environment)  # so that Ctrl-C reaches JupyterLab alone
