"""Put a verified copy of the real X-rays in place, whole or not at all."""

import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import ModuleType

from tqdm.auto import tqdm

from kneelab import KneelabError
from kneelab.data import chen, gornale, kaggle
from kneelab.images import archives

DATASETS = {"chen": chen, "gornale": gornale}
MAX_IMAGE_BYTES = 1_000_000  # the published files are a few tens of kilobytes
RIGHT_SOURCE = "Use one of the downloads that data/README.md names."


def fetch(source: Path | None = None, name: str = "chen") -> Path:
    """Get the X-rays from Kaggle, or from a zip or folder. Returns the folder that holds them."""
    dataset = DATASETS[name]
    destination = dataset.location().resolve()
    with suppress(KneelabError):
        dataset.verify(destination)
        return destination
    if destination.exists() and (stranger := _stranger_in(destination, dataset)):
        raise _would_lose(stranger, destination, dataset)

    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=destination.parent) as scratch:
        staged = Path(scratch, "staged")
        _copy(source or kaggle.download(dataset.KAGGLE, Path(scratch)), staged, dataset)
        try:
            dataset.verify(staged)
        except KneelabError as problem:
            detail = str(problem).replace(str(staged), "it")
            raise KneelabError(f"That is not the whole dataset: {detail}. {RIGHT_SOURCE}") from None
        if destination.exists():
            extra = set(filter(dataset.is_xray, _listing(destination))) - set(_listing(staged))
            if extra:
                raise _would_lose(min(extra), destination, dataset)
            destination.rename(Path(scratch, "damaged"))
        staged.rename(destination)
    return destination


def _would_lose(stranger: object, destination: Path, dataset: ModuleType) -> KneelabError:
    return KneelabError(
        f"{destination} is not an exact copy of the X-rays, and replacing it would lose "
        f"{stranger}. Move that away, or set {dataset.VARIABLE} to a new folder."
    )


def _listing(folder: Path) -> list[PurePosixPath]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return [PurePosixPath(*path.relative_to(folder).parts) for path in files]


def _stranger_in(folder: Path, dataset: ModuleType) -> object:
    """Something in `folder` that a new download would not bring back."""
    if not folder.is_dir():
        return folder.name
    others = (
        path for path in _listing(folder) if len(path.parts) != 3 or not dataset.is_xray(path)
    )
    return next((path for path in others if path.name != ".DS_Store"), None)


def _copy(source: Path, staged: Path, dataset: ModuleType) -> None:
    if source.is_dir():
        inner = source.resolve()  # its own name may be part of the layout
        names = [inner.name / name for name in _listing(inner)]
        _extract(names, lambda name: (inner.parent / name).read_bytes(), staged, dataset)
        return
    if not source.exists():
        raise KneelabError(f"{source} does not exist. Check the path.")
    try:
        with zipfile.ZipFile(source) as archive:
            small = [item for item in archive.infolist() if item.file_size <= MAX_IMAGE_BYTES]
            items = {PurePosixPath(item.filename.replace("\\", "/")): item for item in small}
            _extract(list(items), lambda name: archive.read(items[name]), staged, dataset)
    except (zipfile.BadZipFile, zlib.error):
        raise KneelabError(f"{source} is not a whole zip file. Download it again.") from None


def _extract(
    names: list[PurePosixPath],
    read: Callable[[PurePosixPath], bytes],
    staged: Path,
    dataset: ModuleType,
) -> None:
    """Copy the dataset, at whatever depth it lies."""
    copies = defaultdict(list)
    for name in filter(dataset.is_xray, names):
        copies[name.parents[2]].append(name)
    if not copies:
        raise KneelabError(f"Found no {dataset.LAYOUT} of X-rays there. {RIGHT_SOURCE}")
    # Mendeley's archive holds the same knees at 299 pixels too.
    root = max(copies, key=lambda root: ("299" not in root.name, len(copies[root])))
    if len(copies[root]) > archives.MAX_FILES:
        raise KneelabError(f"That holds over {archives.MAX_FILES:,} images. {RIGHT_SOURCE}")
    for name in tqdm(copies[root], "Copying", unit=" images", leave=False):
        target = staged.joinpath(*name.parts[-3:])
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(read(name))
