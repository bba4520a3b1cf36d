"""Paths that lead into a zip, such as knees.zip/0/a.png."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kneelab import KneelabError
from kneelab.images import archives


@contextmanager
def on_disk(paths: Iterable[Path]) -> Iterator[list[Path]]:
    """Where each path can be opened during the block. No unpacked X-ray outlasts it."""
    with tempfile.TemporaryDirectory(prefix="kneelab-") as scratch:
        unpacked: dict[Path, Path] = {}

        def place(path: Path) -> Path:
            archive = next(filter(archives.is_zip, (path, *path.parents)), None)
            if archive is None:
                return path
            if archive not in unpacked:
                unpacked[archive] = Path(scratch, str(len(unpacked)), archive.name)
                try:
                    archives.unpack(archive, unpacked[archive])
                except KneelabError as problem:
                    raise KneelabError(f"{archive} {problem}.") from None
            return unpacked[archive] / path.relative_to(archive)

        places = list(map(place, paths))
        try:
            yield places
        except KneelabError as error:  # it must name a path that the user knows
            message = str(error)
            for archive, folder in unpacked.items():
                message = message.replace(str(folder), str(archive))
            raise KneelabError(message) from None
