"""The files of Chen's dataset: where they are, and whether they are all there."""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath

from kneelab import KneelabError
from kneelab.knees import SPLITS
from kneelab.system import storage

# With a version, because kagglehub otherwise takes whichever is newest.
KAGGLE = "shashwatwork/knee-osteoarthritis-dataset-with-severity/versions/1"
VARIABLE = "KNEELAB_DATA"
LAYOUT = "train, val and test folders of 224-pixel X-rays"
COUNTS = {
    "train": (2286, 1046, 1516, 757, 173),
    "val": (328, 153, 212, 106, 27),
    "test": (639, 296, 447, 223, 51),
}
COUNT = sum(map(sum, COUNTS.values()))
# Of all files' bytes, joined in the order train, val, test, each sorted by path.
SHA256 = "1f0480510aa0c17338c846a80e7d01a0917e1eaf51cda41fc96a0339032f0f2d"
FILE_NAME = re.compile(r"(?P<patient>\d{7})(?P<side>[LR])\.png")


def location() -> Path:
    """Where the X-rays are, or where `kneelab fetch` will put them."""
    setting = os.environ.get(VARIABLE, "")
    named = setting not in ("", "phantoms")
    return Path(setting).expanduser() if named else storage.download_folder()


def is_xray(path: PurePosixPath) -> bool:
    """Not those in `auto_test`, which would leak the test split, or Mendeley's larger copies."""
    return (
        len(path.parts) >= 3
        and "kneeKL299" not in path.parts
        and path.parts[-3] in SPLITS
        and path.parts[-2].isdigit()
        and FILE_NAME.fullmatch(path.name) is not None
    )


def files(folder: Path, split: str) -> list[Path]:
    """One split's files in order of path. Raises KneelabError if any grade's count is wrong."""
    found = []
    for grade, expected in enumerate(COUNTS[split]):
        place = folder / split / str(grade)
        if not place.is_dir():
            raise KneelabError(f"{folder} has no folder {split}/{grade}")
        names = sorted(filter(FILE_NAME.fullmatch, (entry.name for entry in place.iterdir())))
        if len(names) != expected:
            raise KneelabError(f"{place} holds {len(names)} X-rays and should hold {expected}")
        found += [place / name for name in names]
    return found


def verify(folder: Path) -> None:
    """Raise KneelabError unless `folder` holds the published images, byte for byte."""
    digest = hashlib.sha256()
    for split in SPLITS:
        for path in files(folder, split):
            digest.update(path.read_bytes())
    if digest.hexdigest() != SHA256:
        raise KneelabError("some images differ from the published ones (the checksum is wrong)")


def locate() -> Path | None:
    """The folder of real X-rays, or None where the lessons are to use phantoms."""
    setting = os.environ.get(VARIABLE, "")
    if setting == "phantoms":
        return None
    folder = location()
    if not setting and not folder.exists():
        return None
    try:
        if not folder.is_dir():
            raise KneelabError(f"{folder.absolute()} is not a folder")
        for split in SPLITS:
            files(folder, split)
    except KneelabError as problem:
        advice = (
            "Set KNEELAB_DATA to the full path of the folder that holds train, val and test, "
            "or unset it."
            if setting
            else "Run `kneelab fetch` to get them again."
        )
        raise KneelabError(f"The real X-rays cannot be used: {problem}. {advice}") from None
    return folder
