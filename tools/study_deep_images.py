"""Does a knee keep its grade in a deep file? `python tools/study_deep_images.py [COUNT]`

It takes evenly spaced validation knees, and prints the table in docs/files.md.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pydicom

from kneelab import grading, images
from kneelab.data import chen

Save = Callable[[np.ndarray, Path], None]


def png(pixels: np.ndarray, path: Path) -> None:
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def dicom(pixels: np.ndarray, path: Path, kind: str = "MONOCHROME2", **fields: object) -> None:
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    scan.set_pixel_data(pixels, kind, 12)
    for name, value in fields.items():
        setattr(scan, name, value)
    scan.save_as(path, enforce_file_format=True)


def widened(knee: np.ndarray, factor: int = 16) -> np.ndarray:
    return knee.astype(np.uint16) * factor


def filled(knee: np.ndarray) -> np.ndarray:
    """With all 12 bits in use, as a scanner's are."""
    return widened(knee) + np.random.default_rng(0).integers(0, 16, knee.shape, np.uint16)


def marked(pixels: np.ndarray, side: int, value: int = 65535) -> np.ndarray:
    pixels = pixels.copy()
    pixels[:side, :side] = value
    return pixels


def voi_table() -> list[pydicom.Dataset]:
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 8])
    table.add_new("LUTData", "US", [level // 16 for level in range(4096)])
    return [table]


CASES: dict[str, Save] = {
    "16-bit copy": lambda knee, path: png(widened(knee, 257), path),
    "12-bit `MONOCHROME1` copy": lambda knee, path: dicom(
        4095 - widened(knee), path, "MONOCHROME1"
    ),
    "A window that clips the bone": lambda knee, path: dicom(
        widened(knee), path, WindowCenter=1200, WindowWidth=1600
    ),
    "An 8-bit VOI table": lambda knee, path: dicom(widened(knee), path, VOILUTSequence=voi_table()),
    "One hot pixel": lambda knee, path: png(marked(widened(knee), 1), path),
    "A marker at 65535, 16 pixels wide": lambda knee, path: png(marked(widened(knee), 16), path),
    "For comparison: 8 bits, with noise of one grey level": lambda knee, path: png(
        cv2.add(knee, (filled(knee) % 2).astype(np.uint8)), path
    ),
    "Noise in the lowest 4 of 12 bits": lambda knee, path: png(filled(knee), path),
    "That noise, and the marker": lambda knee, path: png(marked(filled(knee), 16), path),
}


def main(count: int = 200) -> None:
    files = images.find(chen.location() / "val")
    knees = [images.read(files[row]) for row in np.linspace(0, len(files) - 1, count).astype(int)]
    grade = partial(grading.Grader("best").grade, cropped=True)
    clean = grade(knees).grade
    print(f"| Saved as | Same pixels, of {count} | Same grade |\n|---|---|---|")
    for label, save in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            copies = []
            for knee in knees:
                save(knee, path := Path(scratch, "knee"))
                copies.append(images.read(path))
        # Below the marker.
        same = sum((a[16:] == b[16:]).all() for a, b in zip(knees, copies, strict=True))
        print(f"| {label} | {same} | {(grade(copies).grade == clean).sum()} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
