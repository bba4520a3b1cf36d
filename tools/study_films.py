"""What the joint finder makes of real films, and of knees in frames. It prints the tables too.

KNEELAB_FILMS names a folder of pictures, with an expected.csv that counts their natural knees.
It needs both sources of knees as well, and `study_elsewhere.py` to have been run.
"""

import os
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from ship import real_knees, write_study

from kneelab import images, metrics, results
from kneelab.data import gornale
from kneelab.grading import Grader, Pictures

NO_KNEES = ["mri", "side-views", "other-bones"]
EVERY = 4  # of the validation knees, and of Gornale's pictures of one knee


def screenshot(picture: np.ndarray) -> np.ndarray:
    """Enlarged in a viewer with a menu and a list of files, and saved as a JPEG."""
    shown = cv2.resize(picture, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC)
    screen = np.full((800, 1280), 45, np.uint8)
    screen[:50], screen[:, :220] = 235, 210
    for line in range(20):
        cv2.putText(screen, f"Series {line}", (20, 35 + 38 * line), 0, 0.7, 20, 1, cv2.LINE_AA)
    screen[210 : 210 + len(shown), 290 : 290 + shown.shape[1]] = shown
    _, saved = cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))


FRAMES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "black frame": lambda picture: np.pad(picture, 20),
    "white page": lambda picture: np.pad(picture, ((90, 310), (130, 60)), constant_values=255),
    "screenshot": screenshot,
}


def outcomes(grader: Grader, pictures: Pictures) -> pd.DataFrame:
    """A row for each picture: how many knees were graded, their grades, and any note."""
    rows = grader.grade(pictures).groupby(level=0)
    grades = rows.grade.agg(lambda given: " ".join(f"KL{grade}" for grade in given.dropna()))
    return pd.DataFrame({"graded": rows.grade.count(), "grades": grades, "note": rows.note.sum()})


def study(folder: Path, grader: Grader) -> pd.DataFrame:
    films = pd.read_csv(folder / "expected.csv")[["file", "knees"]]
    films["kind"] = films.file.str.split("/").str[0]
    pictures = [images.read_or_explain(folder / file) for file in films.file]
    tables = [films.join(outcomes(grader, pictures))]

    theirs = [images.read_or_explain(path) for path in gornale.files(gornale.location())]
    sources = {
        "Chen's validation knees": (1, list(real_knees()["val"].images[::EVERY])),
        "Gornale, one knee": (
            1,
            [picture for picture in theirs if picture.shape[1] < 400][::EVERY],
        ),
        "Gornale, both knees": (2, [picture for picture in theirs if picture.shape[1] > 400]),
    }
    for kind, (knees, pictures) in sources.items():
        bare = outcomes(grader, pictures).grades
        for frame, framed in FRAMES.items():
            table = outcomes(grader, [*map(framed, pictures)])
            tables.append(table.assign(kind=kind, knees=knees, frame=frame, bare=bare))
    return pd.concat(tables)


def _markdown(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _right(rows: pd.DataFrame) -> str:
    graded, extra = np.minimum(rows.graded, rows.knees).sum(), (rows.graded > rows.knees).sum()
    return (
        f"{graded} of {rows.knees.sum()} natural knees graded; {extra} films with a grade too many"
    )


def films_table(table: pd.DataFrame) -> str:
    replaced, others = table[table.kind == "replaced"], table[table.kind.isin(NO_KNEES)]
    legs = table[table.kind == "long-leg"]
    noted = [
        rows.note.str.contains("replacement").sum() for rows in (legs[legs.knees < 2], replaced)
    ]
    test = results.study("elsewhere").query("source == 'test'")
    kept = test.dropna(subset="best, joint found")
    with_it = metrics.scores(kept.grade, kept["best, joint found"].astype(int))["QWK"]
    without = metrics.scores(test.grade, results.grades("best", "test"))["QWK"]
    rows = {
        "Whole single films": _right(table[table.kind == "single"]),
        "Long-leg films, many severe": f"{_right(legs)}; {noted[0]} of {(legs.knees < 2).sum()} "
        "replacements noted",
        "Knee replacements": f"{replaced.graded.sum()} grades in {len(replaced)} films; "
        f'{noted[1]} have a note that says "replacement"',
        "MRI, side views, other bones": f"{(others.graded > 0).sum()} of {len(others)} get a grade",
        "Chen's test knees": f"{len(test) - len(kept)} of {len(test):,} declined; QWK of `best` "
        f"{with_it:.3f}, and {without:.3f} without the finder",
    }
    return _markdown(["Pictures", "Result"], [[*row] for row in rows.items()])


def frames_table(table: pd.DataFrame) -> str:
    rows = []
    for (kind, frame), group in table.groupby(["kind", "frame"], sort=False):
        whole = group[group.graded == group.knees]
        same = sum(
            np.equal(given.split(), bare.split()).sum()
            for given, bare in zip(whole.grades, whole.bare, strict=True)
            if len(given) == len(bare)
        )
        knees = group.knees.sum()
        rows.append([kind, frame, f"{group.graded.sum()} of {knees}", f"{same / knees:.0%}"])
    return _markdown(["Pictures", "In a", "Knees graded", "Same grade as bare"], rows)


if __name__ == "__main__":
    if "KNEELAB_FILMS" not in os.environ:
        raise SystemExit("Set KNEELAB_FILMS to a folder of films, with its expected.csv.")
    found = study(Path(os.environ["KNEELAB_FILMS"]), Grader("best"))
    write_study(found, "films")
    print(films_table(found), frames_table(found), sep="\n\n")
