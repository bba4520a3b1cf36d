"""Put a verified copy of the real X-rays in place. Files are added, never replaced or deleted."""

import filecmp
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path, PurePosixPath
from types import ModuleType

from kneelab import KneelabError
from kneelab.data import chen, gornale, kaggle
from kneelab.images import archives, reading
from kneelab.system import parallel, storage

DATASETS = {"chen": chen, "gornale": gornale}
RIGHT_SOURCE = "Use one of the downloads that data/README.md names."


def fetch(source: Path | None = None, name: str = "chen") -> Path:
    """Get the X-rays from Kaggle, or from a zip or folder. Returns the folder that holds them."""
    dataset = DATASETS[name]
    destination = dataset.location().resolve()
    if not _is_whole(destination, dataset):
        _refuse_unless_part_of_it(destination, dataset)
        storage.refuse_unless_writable(destination)
        with (
            storage.scratch(destination if destination.exists() else destination.parent) as work,
            nullcontext(source) if source else kaggle.downloaded(dataset.KAGGLE) as found,
        ):
            _stage(found if found.is_dir() else _unpack(found, work, dataset), work, dataset)
            _add(work / "staged", destination, dataset)
    kaggle.forget(dataset.KAGGLE)
    return destination


def start_afresh(dataset: ModuleType) -> str:
    """Advice for a folder that holds something other than the published X-rays."""
    return (
        f"Set {dataset.VARIABLE} to a new folder, or rename that one. Then `kneelab fetch` "
        "can get the published X-rays. It never replaces or deletes a file."
    )


def _is_whole(folder: Path, dataset: ModuleType) -> bool:
    with suppress(KneelabError):
        dataset.verify(folder)
        return True
    return False


def _listing(folder: Path) -> Iterator[PurePosixPath]:
    names = (path.relative_to(folder).parts for path in folder.rglob("*") if path.is_file())
    return (PurePosixPath(*parts) for parts in names if not reading.is_litter(parts))


def _in_the_way(what: object, destination: Path, dataset: ModuleType) -> KneelabError:
    return KneelabError(
        f"{destination} holds {what}, which the published set does not. {start_afresh(dataset)}"
    )


def _refuse_unless_part_of_it(destination: Path, dataset: ModuleType) -> None:
    """What can be told without waiting for a download."""
    if destination.is_file():
        raise KneelabError(f"{destination} is a file. {start_afresh(dataset)}")
    for count, name in enumerate(_listing(destination), 1):
        if len(name.parts) != 3 or not dataset.is_xray(name):
            raise _in_the_way(name, destination, dataset)
        if count == dataset.COUNT:  # none is missing, so some are different
            raise _in_the_way("resized, changed or extra images", destination, dataset)


def _unpack(archive: Path, work: Path, dataset: ModuleType) -> Path:
    if not archive.exists():
        raise KneelabError(f"{archive} does not exist. Check the path.")
    try:
        archives.unpack(archive, work / "zip", keep=dataset.is_xray)
    except KneelabError as problem:
        raise KneelabError(f"{archive} {problem}. {RIGHT_SOURCE}") from None
    return work / "zip"


def _stage(folder: Path, work: Path, dataset: ModuleType) -> None:
    """Copy the dataset from whatever depth it lies at, and verify the copy."""
    folder, staged, copies = folder.resolve(), work / "staged", defaultdict(list)
    for name in _listing(folder):
        if dataset.is_xray(folder.name / name):  # the folder's own name may be part of the layout
            copies[(folder / name).parents[2]].append(folder / name)
    if not copies:
        raise KneelabError(f"Found no {dataset.LAYOUT} there. {RIGHT_SOURCE}")
    paths = min(copies.values(), key=lambda paths: abs(len(paths) - dataset.COUNT))
    if len(paths) > archives.MAX_FILES:
        raise KneelabError(f"That holds over {archives.MAX_FILES:,} images. {RIGHT_SOURCE}")
    for path in parallel.progress(paths, "Copying"):
        target = staged.joinpath(*path.parts[-3:])
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    try:
        dataset.verify(staged)
    except KneelabError as problem:
        detail = str(problem).replace(str(staged), "it")
        raise KneelabError(f"That is not the whole dataset: {detail}. {RIGHT_SOURCE}") from None


def _add(staged: Path, destination: Path, dataset: ModuleType) -> None:
    """All of it in one step, or what is missing from a copy that is otherwise exact."""
    if not destination.exists():
        staged.rename(destination)
        return
    published = set(_listing(staged))
    present = {*_listing(destination), *(n for n in published if (destination / n).exists())}
    for name in sorted(present):
        if name not in published or not filecmp.cmp(staged / name, destination / name, False):
            raise _in_the_way(f"a {name}", destination, dataset)
    for name in published - present:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).rename(destination / name)
