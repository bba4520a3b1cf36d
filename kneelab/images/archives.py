"""Unpack a zip of someone's images, within limits."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath

from kneelab import KneelabError
from kneelab.system import parallel

MAX_BYTES, MAX_FILES = 2_000_000_000, 50_000  # unpacked


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(
    archive: Path, folder: Path, keep: Callable[[PurePosixPath], object] = lambda name: True
) -> None:
    """Write the files whose paths pass `keep` into `folder`. Only those count towards the limits.

    Everything is checked before anything is written. The error's text follows "The file".
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            items = [item for item in opened.infolist() if not item.is_dir()]
            for item in items:
                name = PureWindowsPath(item.filename)  # takes either kind of slash
                if name.anchor or ".." in name.parts:
                    raise KneelabError("holds a path that leads out of its folder")
                item.filename = name.as_posix()
            items = [item for item in items if keep(PurePosixPath(item.filename))]
            if len(items) > MAX_FILES or sum(item.file_size for item in items) > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES // 10**9} GB"
                raise KneelabError(f"unpacks to over {limit}. Unpack it yourself")
            if len({item.filename for item in items}) < len(items):
                raise KneelabError("holds two files of one name")
            folder.mkdir(parents=True, exist_ok=True)
            for item in parallel.progress(items, "Unpacking"):
                opened.extract(item, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise KneelabError("is not a whole zip file") from None
    except OSError as error:
        raise KneelabError(f"cannot be unpacked: {error.strerror}") from None
    except RuntimeError:  # as is NotImplementedError
        raise KneelabError("has a password or an unusual compression. Unpack it yourself") from None
