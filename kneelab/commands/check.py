"""`kneelab check`: the instructor's run before class."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import nbformat
import psutil

from kneelab import KneelabError
from kneelab.commands import handouts, setup_checks

CELL_SECONDS = 900
CHANGED = "The package or the lesson differs from the release: undo the change, or install again."
# A pattern in nbval's report, and what to do about it. The first that fits is given.
FIXES = {
    r"KneelabError": "Do as the message says.",
    r"ModuleNotFoundError|ImportError": setup_checks.REINSTALL,
    r"Timeout of|[Kk]ernel died|MemoryError": (
        "The kernel hung or ran out of memory. Close other programs, and allow it 2 GB."
    ),
    r"PermissionError|No space left": "Free some disk space, or set KNEELAB_CACHE elsewhere.",
    r"Cell outputs differ": f"A result is not the one that the text describes. {CHANGED}",
    r"AssertionError: The figure": f"A figure shows nothing. {CHANGED}",
    r"AssertionError": (
        f"A claim in the lesson's text is false here. If the cell trains, run it again. {CHANGED}"
    ),
    r"widgets[./\\]": f"A widget's callback fails. {CHANGED}",
    r"": CHANGED,
}


class Outcome(NamedTuple):
    lesson: str
    seconds: float
    megabytes: float
    failure: str


def chosen(names: Sequence[str]) -> list[Path]:
    """Lessons by number or name, or notebooks by path. No names means the whole course."""
    lessons, found = handouts.lessons(), []
    for name in names:
        known = [p for p in lessons if name in (p.name, p.stem) or name.zfill(2) == p.name[:2]]
        if name.endswith(".ipynb") and Path(name).is_file():
            known = [Path(name)]
        if not known:
            raise KneelabError(f"There is no lesson {name}. They are 00 to {lessons[-1].name[:2]}.")
        found += known
    return found or lessons


def _explain(lesson: Path, report: Path, printed: str) -> str:
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    failed = next((case for case in cases if case.find("failure") is not None), None)
    if failed is None:
        return f"nbval could not run it:\n{printed[-1500:]}\n  Likely fix: {setup_checks.REINSTALL}"
    text = re.sub(r"(\x1b|#x1B)\[[\d;]*m", "", "".join(failed.itertext()))
    number = int(failed.attrib["name"].split()[-1])
    code = [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]
    lines = [line for line in text.partition("\nTraceback:")[2].splitlines() if line.strip()]
    if "Cell outputs differ" in text:
        what = lines[:24]  # what is stored, and then what was printed
    else:
        what = [line for line in lines if re.match(r"-+> ", line)][:1] + lines[-1:]
    fix = next(fix for pattern, fix in FIXES.items() if re.search(pattern, text))
    start = f"cell [{number + 1}], which begins `{code[number].source.splitlines()[0]}`"
    return "\n  ".join([start, *what, f"Likely fix: {fix}"])


def run(lesson: Path) -> Outcome:
    """nbval, on a copy in a folder of its own, so that nothing is written beside the lesson."""
    with tempfile.TemporaryDirectory(prefix="kneelab-check-") as scratch:
        shutil.copyfile(lesson, Path(scratch, lesson.name))
        report, log = Path(scratch, "report.xml"), Path(scratch, "log")
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-x"]
        command += [f"--nbval-cell-timeout={CELL_SECONDS}", f"--junitxml={report}", lesson.name]
        started, peak = time.perf_counter(), 0
        with (
            log.open("w") as printed,
            subprocess.Popen(command, cwd=scratch, stdout=printed, stderr=printed) as child,
        ):
            while child.poll() is None:
                with suppress(psutil.Error):
                    kernels = psutil.Process(child.pid).children(recursive=True)
                    peak = max([peak, *(kernel.memory_info().rss for kernel in kernels)])
                time.sleep(0.1)
        failure = (
            _explain(lesson, report, log.read_text("utf-8", "replace")) if child.returncode else ""
        )
    return Outcome(lesson.stem, time.perf_counter() - started, peak / 1e6, failure)


def check(names: Sequence[str] = ()) -> bool:
    """Print what is found as it goes, and return whether the class can go ahead."""
    lessons, problems = chosen(names), []
    for name, examine in setup_checks.CHECKS.items():
        try:
            print(f"{name:<9} ok      {examine()}", flush=True)
        except (KneelabError, OSError) as problem:
            print(f"{name:<9} FAILED  {problem}", flush=True)
            problems.append(name)
    if problems:
        print(f"\nNOT READY: see {', '.join(problems)} above. No lesson was run.")
        return False

    outcomes = []
    for number, lesson in enumerate(lessons, 1):
        print(f"Running {lesson.stem} ({number} of {len(lessons)})", file=sys.stderr, flush=True)
        outcomes.append(outcome := run(lesson))
        if outcome.failure:
            print(f"\n{outcome.lesson} failed at {outcome.failure}\n", flush=True)
            problems.append(outcome.lesson)
    print(f"\n{'lesson':<30} result  seconds  peak MB")
    for lesson_name, seconds, megabytes, failure in outcomes:
        print(
            f"{lesson_name:<30} {'FAILED' if failure else 'passed'} {seconds:8.0f} {megabytes:8.0f}"
        )
    minutes = sum(outcome.seconds for outcome in outcomes) / 60
    passed = f"READY: {len(outcomes)} of {len(outcomes)} passed, in {minutes:.1f} minutes."
    print(f"\nNOT READY: see {', '.join(problems)} above." if problems else f"\n{passed}")
    return not problems
