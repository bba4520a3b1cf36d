"""Unpack a zip of someone's images, within limits."""

import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from kneelab import KneelabError
from kneelab.images import reading
from kneelab.system import parallel

MAX_BYTES, MAX_FILES = 2_000_000_000, 50_000  # unpacked


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(archive: Path, folder: Path) -> None:
    """Everything is checked before anything is written. The error's text follows "The file"."""
    try:
        with zipfile.ZipFile(archive) as opened:
            items = [item for item in opened.infolist() if not item.is_dir()]
            if len(items) > MAX_FILES or sum(item.file_size for item in items) > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES // 10**9} GB"
                raise KneelabError(f"unpacks to over {limit}. Unpack it yourself")
            names = [PureWindowsPath(item.filename) for item in items]  # either kind of slash
            if any(name.root or ".." in name.parts for name in names):
                raise KneelabError("holds a path that leads out of its folder")
            if len({name.as_posix() for name in names}) < len(names):
                raise KneelabError("holds two files of one name")
            for item, name in parallel.progress([*zip(items, names, strict=True)], "Unpacking"):
                if not reading.is_litter(name.parts):
                    item.filename = name.as_posix()
                    opened.extract(item, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise KneelabError("is not a whole zip file") from None
    except OSError as error:
        raise KneelabError(f"cannot be unpacked: {error.strerror}") from None
    except RuntimeError:  # as is NotImplementedError
        raise KneelabError("has a password or an unusual compression. Unpack it yourself") from None
