"""The aligner on Park et al.'s eight real sections: `python tools/study_safranin.py FOLDER`.

safranin_marks.csv holds model-labelled points, as shares of each picture's width: the two ends of
the articular surface, five along the middle of the cartilage, and three on top of the growth plate.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from ship import write_study

from kneelab import images
from kneelab.histology import framing
from kneelab.histology.alignment import Aligner
from kneelab.images import geometry

TURNS = (0, -15, -10, -5, 5, 10, 15)  # degrees clockwise


def trials(folder: Path, aligner: Aligner) -> pd.DataFrame:
    rows = []
    for name, marks in pd.read_csv(Path(__file__).with_name("safranin_marks.csv")).groupby("file"):
        picture = images.read_or_explain(folder / str(name), colour=True)
        points = marks[["x", "y"]].to_numpy() * picture.shape[1]
        marked = np.degrees(framing.tilt_of(points[marks.mark == "end"]))
        for turn in TURNS:
            around = framing.frame(picture.shape, -np.radians(turn))
            (pose,) = aligner.poses([framing.level(picture, around[4])])
            moved = geometry.shares(geometry.box(around), points) * around[2:4]
            inside = (np.abs(geometry.shares(geometry.box(pose), moved) - 0.5) < 0.5).all(axis=1)
            held = [inside[marks.mark == mark].mean() for mark in ("cartilage", "growth plate")]
            rows.append((name, turn, marked + turn, np.degrees(pose[4]), *held))
    return pd.DataFrame(rows, columns=["file", "turn", "marked", "tilt", "cartilage", "plate"])


if __name__ == "__main__":
    write_study(trials(Path(sys.argv[1]), Aligner()), "safranin")
