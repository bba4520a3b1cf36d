"""Lesson 16's study: grades with and without the joint finder, at home and on Gornale's X-rays.

It needs both sources. A row is a picture, and describes the worse knee where there are two.
"""

import numpy as np
import pandas as pd
from ship import real_knees, write_study

from kneelab import images
from kneelab.data import gornale
from kneelab.explain import sanity
from kneelab.grading import POSE, PROBABILITIES, Grader, Pictures
from kneelab.images import geometry
from kneelab.knees import SIZE

TWO_KNEES = 3  # that source's pictures of both knees are about four times as wide as high


def worse_knees(grader: Grader, pictures: Pictures) -> pd.DataFrame:
    knees = grader.grade(pictures)
    knees["found"] = knees.grade.groupby(level=0).count()
    return knees.sort_values("grade", kind="stable").groupby(level=0).tail(1).sort_index()


def without_rims(grader: Grader, crops: Pictures) -> np.ndarray:
    return grader.grade_crops([*map(sanity.blur_rims, crops)])


if __name__ == "__main__":
    files = gornale.files(gornale.location())
    if not files:
        raise SystemExit("This needs the second source. Run `kneelab fetch gornale`.")
    pictures, best = [images.read_or_explain(path) for path in files], Grader("best")
    found = worse_knees(best, pictures)
    away = found[["found", *PROBABILITIES]].assign(source="Gornale", grade=list(files.values()))
    away["shown"] = [1 + (picture.shape[1] > TWO_KNEES * picture.shape[0]) for picture in pictures]
    for name, grader in {
        "pair": Grader("pair"),
        "classroom": Grader("classroom"),
        "best": best,
    }.items():
        away[f"{name}, resized"] = grader.grade(pictures, cropped=True).grade
        away[f"{name}, joint found"] = worse_knees(grader, pictures).grade
    places = found[POSE].dropna() * [1, 1, 1, 1, np.pi / 180]
    crops = [geometry.cut(pictures[row], pose.to_numpy(), SIZE) for row, pose in places.iterrows()]
    away.loc[places.index, "best, rims blurred"] = without_rims(best, crops)

    _, val, test = real_knees().values()
    blurred = pd.DataFrame({"best, rims blurred": without_rims(best, val.images)})
    home = worse_knees(best, test.images)[["found", "grade"]].rename(
        columns={"grade": "best, joint found"}
    )
    tables = [
        away,
        blurred.assign(source="val", grade=val.grades),
        home.assign(source="test", grade=test.grades),
    ]
    write_study(pd.concat(tables), "elsewhere")
