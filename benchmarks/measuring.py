"""What the benchmarks share. Linux only."""

import os
import subprocess
import sys
import tempfile
import time

import pandas as pd

from kneelab.results import STUDIES


def command(*arguments: object, cold: bool = False) -> tuple[float, float]:
    """Seconds and peak MB of a whole `kneelab` command. `cold` gives it an empty image cache."""
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "kneelab", *map(str, arguments)],
            env=os.environ | ({"KNEELAB_CACHE": cache} if cold else {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # 1 is a declined file
        raise SystemExit(f"kneelab {arguments} failed.")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a table and, with --ship, store it for tools/report.py to put in the docs."""
    print(table.to_string(), flush=True)
    if "--ship" in sys.argv:
        table.to_csv(STUDIES / f"speed_{name}.csv.gz", compression={"method": "gzip", "mtime": 0})


def commands(name: str, cases: dict[str, list[object]]) -> None:
    rows = {label: command(*arguments) for label, arguments in cases.items()}
    publish(name, pd.DataFrame(rows, ["Seconds", "Peak MB"]).T.round().astype(int))
