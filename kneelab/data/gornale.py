"""The files of a second source, Gornale and Patravali's, which no model here trains on."""

import os
import re
from pathlib import Path, PurePosixPath

from kneelab import KneelabError, images
from kneelab.system import storage

KAGGLE = "tommyngx/digital-knee-xray"
VARIABLE = "KNEELAB_GORNALE"
LAYOUT = "MedicalExpert-I folder of X-rays"
EXPERT = "MedicalExpert-I"  # the second expert's folder holds the same images
COUNT = 1650


def location() -> Path:
    """Where the X-rays are, or where `kneelab fetch gornale` will put them."""
    setting = os.environ.get(VARIABLE)
    return Path(setting).expanduser() if setting else storage.download_folder().with_name("gornale")


def is_xray(path: PurePosixPath) -> bool:
    return (
        re.fullmatch(rf"{EXPERT}/[0-4][A-Za-z]+/[^.].*\.png", "/".join(path.parts[-3:])) is not None
    )


def files(place: Path) -> dict[Path, int]:
    """Each X-ray in `place`, with the first expert's grade."""
    found = images.find(place / EXPERT)
    return {path: int(path.parent.name[0]) for path in found if is_xray(PurePosixPath(*path.parts))}


def verify(place: Path) -> None:
    """No checksum is published, so this can only count the files, and see that each opens."""
    found = files(place)
    if len(found) != COUNT:
        raise KneelabError(f"{place} holds {len(found)} X-rays and should hold {COUNT}")
    for path in found:
        images.read_or_explain(path)
