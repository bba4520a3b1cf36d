"""Stop a lesson, with a message, if other open lessons leave it too little memory.

Each notebook has a kernel of its own, which by default outlives its tab. On Binder, the
system would kill one of them without a word.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from kneelab import KneelabError

# What a lesson may need for itself, leaving out files that the system can drop and read again.
LIGHT, WITH_TENSORFLOW = 300_000_000, 1_100_000_000
CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


def limit() -> int:
    """Bytes. Binder and JupyterHub announce theirs in MEM_LIMIT."""
    stated = [path.read_text() for path in map(Path, CONTAINER_LIMITS) if path.exists()]
    stated.append(os.environ.get("MEM_LIMIT", ""))
    return min([psutil.virtual_memory().total, *(int(s) for s in stated if s.strip().isdigit())])


def _own_bytes(process: psutil.Process) -> int:
    usage = process.memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))


def _neighbours() -> tuple[list[str], int]:
    """The other notebooks under this Jupyter server, and the bytes that they and it hold."""
    server, names, held = psutil.Process(os.getppid()), [], 0
    for process in [server, *server.children()]:
        with suppress(psutil.Error):
            if process.pid != os.getpid():
                held += _own_bytes(process)
                if process is not server and "ipykernel_launcher" in process.cmdline():
                    names.append(Path(process.environ().get("JPY_SESSION_NAME", "a kernel")).name)
    return sorted(names), held


def make_sure_of(needed: int) -> None:
    if "ipykernel" not in sys.modules:
        return
    names, held = _neighbours()
    if names and held + needed > limit():
        raise KneelabError(
            f"There is too little memory for this lesson while these are running: "
            f"{', '.join(names)}. In the left sidebar, open "
            "Running Terminals and Kernels (a square in a circle), shut those kernels down, and "
            "run this cell again. What you have typed in them is kept."
        )
