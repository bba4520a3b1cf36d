"""Where kneelab keeps files, and how it writes them so that none is ever half there."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from kneelab import KneelabError

PACKAGE = Path(__file__).parents[1]
SHIPPED = PACKAGE / "shipped"
CHECKOUT = PACKAGE.parent if (PACKAGE.parent / "notebooks/00_start_here.ipynb").exists() else None


def download_folder() -> Path:
    """Where `kneelab fetch` puts the real X-rays."""
    return (CHECKOUT / "data" if CHECKOUT else platformdirs.user_data_path("kneelab")) / "chen"


def cache_folder() -> Path:
    return Path(os.environ.get("KNEELAB_CACHE") or platformdirs.user_cache_path("kneelab"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` in one step if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def existing_folder(path: str | Path) -> Path:
    if not Path(path).is_dir():
        raise KneelabError(f"{path} is not a folder. Check the path, and unpack it if it is a zip.")
    return Path(path)


def refuse_unless_empty(folder: Path) -> None:
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise KneelabError(f"{folder} holds other files. Choose an empty or new folder.")


def refuse_unless_writable(path: str | Path) -> None:
    """Call this before long work, with the file or folder that it will write. It makes nothing."""
    path = Path(path).absolute()
    try:
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if path.is_file():
            path.open("r+b").close()  # on Windows, this also finds a table that is open in Excel
            nearest = path.parent  # where its draft will go
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise KneelabError(
            f"{path} cannot be written: {error.strerror}. Choose another place."
        ) from None
