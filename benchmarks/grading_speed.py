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
from measuring import command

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


def time_report(count: int, root: Path) -> None:
    films, page, table = films_of(count, root), root / "report.html", root / "report.csv"
    seconds, megabytes = command("grade", films, "--report", page, "--csv", table)
    knees, size = pd.read_csv(table).grade.count(), page.stat().st_size / 1e6
    print(f"kneelab grade --report, {count} films, {knees} knees: {seconds:.0f} s,", end=" ")
    print(f"{megabytes:.0f} MB, a page of {size:.1f} MB", flush=True)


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
    grading.grade_files([folder], grader)  # the first call builds the graphs
    started = time.perf_counter()
    return len(grading.grade_files([folder], grader)) / (time.perf_counter() - started)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folders = {count: folder_of(count, Path(scratch)) for count in (1, 100, 1000, 10_000)}
        for model, count in itertools.product(("classroom", "best"), (1, 100, 10_000)):
            seconds, megabytes = command("grade", folders[count], "--model", model)
            print(
                f"kneelab grade, {model}, {count}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True
            )
        time_report(500, Path(scratch))
        pair = images_a_second(published_pair(), folders[100])
        print(f"the pair at 224 pixels: {pair:.1f} images a second")
        for model in ("classroom", "best"):
            rate = images_a_second(grading.Grader(model), folders[1000])
            print(f"{model}: {rate:.0f} images a second, {rate / pair:.1f} times the pair's")
