"""Each lesson's time, peak memory and slowest widget: `python benchmarks/lesson_budgets.py [05]`.

Every lesson starts from an empty image cache. KNEELAB_DATA chooses the images. Linux only.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from kneelab import course
from kneelab.commands.handouts import LESSONS

PROBE = """
import json, re
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([int(peak) * 1024 / 1e6, 1000 * max(widgets.answer_seconds)]))
"""


def measure(path: Path) -> str:
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KNEELAB_CACHE"] = cache
        started = time.perf_counter()
        NotebookClient(notebook, resources={"metadata": {"path": LESSONS}}).execute()
        seconds = time.perf_counter() - started
    megabytes, milliseconds = json.loads(notebook.cells[-1].outputs[0].text)

    set_up = next(cell for cell in notebook.cells if cell.cell_type == "code")
    measured_and_allowed = [
        (seconds, 240 if path.name.startswith("07") else 60),
        (megabytes, 400 if course.NO_IMAGES in set_up.outputs[0].text else 1500),
        (milliseconds, 200),
    ]
    cells = [f"{value:.0f}" + " (over)" * (value > limit) for value, limit in measured_and_allowed]
    return f"| {path.name[:2]} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Lesson | Seconds | Peak MB | Slowest widget, ms |\n|---|---|---|---|")
    for lesson in sorted(LESSONS.glob("*.ipynb")):
        if lesson.name.startswith(tuple(sys.argv[1:]) or ""):
            print(measure(lesson), flush=True)
