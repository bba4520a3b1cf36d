"""Lesson 16's study: `best` with and without the joint finder, at home and on Gornale's X-rays."""

import numpy as np
import pandas as pd
from ship import real_knees, write_study

from kneelab import gornale, images, results
from kneelab.grading import POSE, PROBABILITIES, Grader

TWO_KNEES = 3  # that source's pictures of both knees are about four times as wide as high


def graded(source: str, pictures: list[np.ndarray], grades: list[int]) -> pd.DataFrame:
    """A row for each picture. Where there are two knees, it describes the worse."""
    knees = Grader().grade(pictures).reset_index(names="picture")
    worse = knees.sort_values("grade", kind="stable").groupby("picture").tail(1)
    table = worse.set_index("picture").sort_index()[[*PROBABILITIES, *POSE]]
    table["found"] = knees.groupby("picture").grade.count()
    table["shown"] = [1 + (p.shape[1] > TWO_KNEES * p.shape[0]) for p in pictures]
    return table.assign(source=source, grade=grades)


if __name__ == "__main__":
    files = gornale.files(gornale.location())
    if not files:
        raise SystemExit("This needs the second source. Run `kneelab fetch gornale`.")
    pictures = [images.read_or_explain(path) for path in files]
    away = graded("Gornale", pictures, list(files.values()))
    whole = Grader().grade(pictures, cropped=True)[PROBABILITIES]
    away[[f"whole {column}" for column in results.AS_GIVEN]] = whole
    test = real_knees()["test"]
    home = graded("Chen", list(test.images), list(test.grades))
    write_study(pd.concat([away, home]), "elsewhere")
