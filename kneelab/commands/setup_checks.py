"""Is this machine fit to run the course? Each check returns what it found, or raises."""

import sys
from collections.abc import Callable
from importlib import metadata

from packaging.requirements import Requirement

from kneelab import KneelabError, runs
from kneelab.data import chen, fetch
from kneelab.system import memory, storage

REINSTALL = "Install kneelab again, into a new environment."


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def packages() -> str:
    for needed in map(Requirement, metadata.requires("kneelab") or []):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            version = _installed(needed.name)
            if not version or not needed.specifier.contains(version, prereleases=True):
                found = f"{version} is installed" if version else "it is not installed"
                raise KneelabError(
                    f"{needed.name}{needed.specifier} is needed: {found}. {REINSTALL}"
                )
    if _installed("opencv-python"):
        raise KneelabError(
            f"opencv-python and its headless build overwrite each other. {REINSTALL}"
        )
    return f"Python {sys.version.split()[0]}, Keras {_installed('keras')}"


def room() -> str:
    if (gigabytes := memory.limit() / 1e9) < 1.9:
        raise KneelabError(f"There is {gigabytes:.1f} GB. Give each learner at least 2.")
    return f"{gigabytes:.1f} GB"


def cache() -> str:
    folder = storage.cache_folder()
    try:
        storage.refuse_unless_writable(folder / "images")
    except KneelabError:
        raise KneelabError(
            f"{folder} cannot be written to. Set KNEELAB_CACHE to one that can."
        ) from None
    return str(folder)


def models() -> str:
    for name, model in (shipped := runs.shipped()).items():
        if model.fingerprint() != model.frozen:
            raise KneelabError(f"The shipped weights of {name} have changed. {REINSTALL}")
    return f"{len(shipped)} shipped models, unchanged"


def xrays() -> str:
    if (folder := chen.locate()) is None:
        return "none, so the lessons use phantoms. `kneelab fetch` gets the real ones"
    try:
        chen.verify(folder)
    except KneelabError as problem:
        raise KneelabError(f"In {folder}, {problem}. {fetch.start_afresh(chen)}") from None
    return f"{folder}, verified"


CHECKS: dict[str, Callable[[], str]] = {
    "packages": packages,
    "memory": room,
    "cache": cache,
    "models": models,
    "X-rays": xrays,
}
