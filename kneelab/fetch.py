"""Put a verified copy of the real X-rays in place, whole or not at all."""

import os
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tqdm.auto import tqdm

from kneelab import KneelabError, chen, kaggle, storage
from kneelab.knees import SPLITS

MAX_IMAGE_BYTES = 1_000_000  # the published files are a few tens of kilobytes
RIGHT_SOURCE = "Use one of the downloads that data/README.md names."


def fetch(source: Path | None = None) -> Path:
    """Get the X-rays from Kaggle, or from a zip or folder. Returns the folder that holds them."""
    setting = os.environ.get("KNEELAB_DATA", "")
    named = setting not in ("", "phantoms")
    destination = (Path(setting).expanduser() if named else storage.download_folder()).resolve()
    with suppress(KneelabError):
        chen.verify(destination)
        return destination
    if destination.exists() and (stranger := _stranger_in(destination)):
        raise KneelabError(
            f"{destination} is not a whole copy of the X-rays, and replacing it would lose "
            f"{stranger}. Move that away, or set KNEELAB_DATA to a new folder."
        )

    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=destination.parent) as scratch:
        staged = Path(scratch, "staged")
        _copy(source or kaggle.download(Path(scratch)), staged)
        try:
            chen.verify(staged)
        except KneelabError as problem:
            detail = str(problem).replace(str(staged), "it")
            raise KneelabError(f"That is not the whole dataset: {detail}. {RIGHT_SOURCE}") from None
        if destination.exists():
            destination.rename(Path(scratch, "damaged"))
        staged.rename(destination)
    return destination


def _is_xray(path: PurePosixPath) -> bool:
    return (
        len(path.parts) >= 3
        and path.parts[-3] in SPLITS
        and path.parts[-2].isdigit()
        and chen.FILE_NAME.fullmatch(path.name) is not None
    )


def _listing(folder: Path) -> list[PurePosixPath]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return [PurePosixPath(*path.relative_to(folder).parts) for path in files]


def _stranger_in(folder: Path) -> object:
    """Something in `folder` that a new download would not bring back."""
    if not folder.is_dir():
        return folder.name
    ours = lambda path: path.name == ".DS_Store" or (_is_xray(path) and len(path.parts) == 3)  # noqa: E731
    return next((path for path in _listing(folder) if not ours(path)), None)


def _copy(source: Path, staged: Path) -> None:
    if source.is_dir():
        _extract(_listing(source), lambda name: (source / name).read_bytes(), staged)
        return
    if not source.exists():
        raise KneelabError(f"{source} does not exist. Check the path.")
    try:
        with zipfile.ZipFile(source) as archive:
            small = [item for item in archive.infolist() if item.file_size <= MAX_IMAGE_BYTES]
            items = {PurePosixPath(item.filename.replace("\\", "/")): item for item in small}
            _extract(list(items), lambda name: archive.read(items[name]), staged)
    except (zipfile.BadZipFile, zlib.error):
        raise KneelabError(f"{source} is not a whole zip file. Download it again.") from None


def _extract(
    names: list[PurePosixPath], read: Callable[[PurePosixPath], bytes], staged: Path
) -> None:
    """Copy the three splits, at whatever depth they lie. `auto_test` would leak, and stays out."""
    copies = defaultdict(list)
    for name in filter(_is_xray, names):
        copies[name.parents[2]].append(name)
    if not copies:
        raise KneelabError(f"Found no train, val and test folders of X-rays there. {RIGHT_SOURCE}")
    # Mendeley's archive holds the same knees at 299 pixels too.
    root = max(copies, key=lambda root: ("299" not in root.name, len(copies[root])))
    for name in tqdm(copies[root], "Copying", unit=" images", leave=False):
        target = staged.joinpath(*name.parts[-3:])
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(read(name))
