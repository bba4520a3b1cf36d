"""What the benchmarks share. Linux only."""

import os
import subprocess
import sys
import tempfile
import time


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
