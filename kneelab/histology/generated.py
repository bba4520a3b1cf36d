"""A generated study, written as a lab would keep one: a folder of pictures and a table."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from kneelab import raters
from kneelab.data import cache
from kneelab.histology import framing, microscope, studies
from kneelab.histology.sections import GENERATED, GRADES
from kneelab.system import parallel, storage

PILOT, FULL = 100, 520  # mice. With six sections each, about the paper's two datasets
SECTIONS_A_MOUSE = 6  # three from each knee
PAPERS_COUNTS = (65, 88, 48, 58, 68, 42, 37, 12)  # of each grade in its test set
FAULT_SHARE = 0.07
# 70/15/15, and a mouse keeps its split in a study of any size, so none is ever tested on a
# shipped model that trained on it.
SPLIT_OF_MOUSE = (["train"] * 4 + ["val", "test"]) * 3 + ["train"] * 2
TABLE = "scores.csv"


def truth(mice: int) -> pd.DataFrame:
    """What only a generator can know: each section's severity, its step, and how it was spoiled."""
    edges = np.cumsum([0, *PAPERS_COUNTS]) / sum(PAPERS_COUNTS)
    rows = []
    for mouse in range(mice):
        rng = np.random.default_rng([mouse, 0])
        # A mouse's sections are alike. Reflecting at 0 and 1 keeps the ranks evenly spread.
        ranks = 1 - np.abs(1 - np.abs(rng.random() + rng.normal(0, 0.12, SECTIONS_A_MOUSE)))
        for number, severity in enumerate(np.interp(ranks, edges, np.arange(9) - 0.5)):
            fault = rng.choice(microscope.FAULTS) if rng.random() < FAULT_SHARE else ""
            scores = raters.simulate(severity, len(GRADES), rng)
            rows.append((mouse, number, severity, round(severity), str(fault), scores))
    return pd.DataFrame(rows, columns=["mouse", "number", "severity", "step", "fault", "scores"])


def write(folder: str | Path, mice: int = PILOT) -> Path:
    """Draw a study into a new folder, and return the path of its table."""
    storage.refuse_unless_empty(Path(folder))
    Path(folder).mkdir(parents=True, exist_ok=True)
    known = truth(mice)

    def section(row: int) -> dict[str, object]:
        mouse, number, severity, _, fault, scores = known.iloc[row]
        made = microscope.photograph(severity, [mouse, number, 2], stain=mouse, fault=fault)
        name = f"m{mouse:03d}_{number}.jpg"
        cv2.imencode(".jpg", made.picture[..., ::-1])[1].tofile(Path(folder, name))
        box = framing.box_in(framing.frame(made.picture.shape, made.pose[4]), made.pose)
        # Where all differ, the simulated raters settle on the middle score.
        settled = GRADES[int(np.median(scores))] if len(set(scores)) == len(scores) else None
        return (
            {"file": name, "mouse": name[:4], "split": SPLIT_OF_MOUSE[mouse % len(SPLIT_OF_MOUSE)]}
            | {f"rater {who}": GRADES[step] for who, step in zip("abc", scores, strict=True)}
            | {"consensus": settled}
            | dict(zip(studies.ENDS + studies.BOX, [*made.ends.ravel(), *box], strict=True))
        )

    table = pd.DataFrame(parallel.each(section, range(len(known)), "Drawing sections"))
    table.to_csv(Path(folder, TABLE), index=False, float_format="%.4g")
    return Path(folder, TABLE)


def study(mice: int = PILOT) -> studies.Study:
    """The generated study of so many mice. It is drawn once, and then read from the cache."""
    drawing = ["histology/tissue", "histology/microscope", "histology/generated", "raters"]
    folder = cache.folder(("sections", mice), cache.sources(*drawing), lambda f: write(f, mice))
    return replace(studies.read(folder, folder / TABLE), source=GENERATED)
