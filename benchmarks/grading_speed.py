"""Grading a folder, as a command and as a function, against the published pair at 224 pixels.

It needs the real X-rays. `taskset -c 0 python benchmarks/grading_speed.py` uses one core.
"""

import itertools
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from measuring import commands, publish

from kneelab import grading, images
from kneelab.data import chen
from kneelab.recipes import RECIPES


def folder_of(count: int, root: Path) -> Path:
    folder = root / str(count)
    folder.mkdir()
    files = itertools.cycle(images.find(chen.location() / "train"))
    for number, file in zip(range(count), files, strict=False):
        (folder / f"{number}.png").symlink_to(file.resolve())
    return folder


def films_of(count: int, root: Path) -> Path:
    """Films of 5 million pixels, each of two real knees with their bones drawn out to its ends."""
    folder = root / "films"
    folder.mkdir()
    files = images.find(chen.location() / "train")
    pairs = np.random.default_rng(0).choice(len(files), (count, 2), replace=False)
    for number, pair in enumerate(pairs):
        knees = [np.pad(images.read(files[row]), ((130, 130), (0, 0)), "edge") for row in pair]
        film = np.hstack([np.pad(knee, ((0, 0), (40, 40)), "linear_ramp") for knee in knees])
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(film, (2500, 2000)))
    return folder


def published_pair() -> grading.Grader:
    """Its weights are random, which makes no difference to its speed."""
    from kneelab import models

    grader = grading.Grader("pair")
    grader.members = [
        member._replace(network=models.build(RECIPES[name].network))
        for member, name in zip(grader.members, ("narrow-224", "wide-224"), strict=True)
    ]
    return grader


def images_a_second(grader: grading.Grader, folder: Path) -> float:
    grading.grade_files(images.find(folder)[:64], grader)  # the first call builds the graphs
    started = time.perf_counter()
    return len(grading.grade_files([folder], grader)) / (time.perf_counter() - started)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        folders = {count: folder_of(count, root) for count in (1, 64, 1000, 10_000)}
        films, page = films_of(500, root), root / "report.html"
        cases: dict[str, list[object]] = {
            "`grade`, one knee": ["grade", folders[1]],
            "`grade`, 1,000 knees": ["grade", folders[1000]],
            "`grade --model classroom`, 10,000 knees": [
                "grade",
                folders[10_000],
                "--model",
                "classroom",
            ],
            "`grade --report`, 500 films of two knees": ["grade", films, "--report", page],
        }
        commands("grading", cases)
        print(f"The report takes {page.stat().st_size / 1e6:.1f} MB.")
        rates = {"The pair at 224 pixels": images_a_second(published_pair(), folders[64])}
        for model in ("best", "classroom"):
            rates[f"`{model}`"] = images_a_second(grading.Grader(model), folders[1000])
        table = pd.Series(rates).to_frame("Images a second")
        table["Times the pair's"] = table / table.iloc[0]
        publish("models", table.round(1))
