"""Work through many files on all cores, with a progress bar where someone is watching."""

import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib
from tqdm.auto import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def progress(items: Iterable[Item], label: str | None, total: int | None = None) -> Iterable[Item]:
    """A bar appears after a second, in a terminal or a notebook, and goes when the work is done.

    Only a Jupyter server sets that variable, so nbval never meets a bar that comes and goes.
    """
    watched = label and (sys.stderr.isatty() or "JPY_SESSION_NAME" in os.environ)
    return tqdm(items, label, total=total, leave=False, delay=1) if watched else items


def each(
    work: Callable[[Item], Result], items: Collection[Item], label: str | None = None
) -> Iterable[Result]:
    """`work` for each item, in order, and only a few ahead: a full-size picture is large."""

    def results() -> Iterator[Result]:
        cores = joblib.cpu_count()
        with ThreadPoolExecutor(cores) as pool:  # OpenCV lets threads run side by side
            ahead: deque[Future[Result]] = deque()
            for item in items:
                ahead.append(pool.submit(work, item))
                if len(ahead) > 2 * cores:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)

    return progress(results(), label, len(items))
