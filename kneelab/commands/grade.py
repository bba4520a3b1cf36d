"""`kneelab grade` and `kneelab score`."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def _report(make: Callable[[], "pd.DataFrame"], csv: Path | None, done: str) -> int:
    from kneelab.images import many_files

    if csv:
        many_files.refuse_to_overwrite(csv)
    many_files.write_csv(table := make(), csv or sys.stdout)
    declined = int(table.grade.isna().sum())
    summary = f"{done}: {len(table) - declined}. Files declined: {declined}. Not a medical device."
    print(summary, file=sys.stderr)
    return 1 if declined else 0


def _grade(options: argparse.Namespace) -> int:
    from kneelab.grading import grade_files

    make = partial(grade_files, options.paths, options.model, True, options.cropped)
    return _report(make, options.csv, "Knees graded")


def _score(options: argparse.Namespace) -> int:
    from kneelab.histology.scoring import score_files

    make = partial(score_files, options.paths, options.model, True, options.unfiltered)
    return _report(make, options.csv, "Sections scored")


def add_to(commands: argparse._SubParsersAction) -> None:
    grade = commands.add_parser("grade", help="find and grade the knees in files, folders and zips")
    grade.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    grade.add_argument(
        "--model",
        default="best",
        metavar="NAME_OR_DIR",
        help="best (the default), classroom, another shipped model, or a run's folder",
    )
    grade.add_argument("--csv", type=Path, metavar="FILE", help="write here, not to the screen")
    grade.add_argument(
        "--cropped", action="store_true", help="take each file for one cropped knee, unchecked"
    )
    grade.set_defaults(command=_grade)

    score = commands.add_parser("score", help="score sections of cartilage with a run of your own")
    score.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    score.add_argument("--model", type=Path, required=True, metavar="DIR", help="the run's folder")
    score.add_argument("--csv", type=Path, metavar="FILE", help="write here, not to the screen")
    score.set_defaults(command=_score)
    score.add_argument("--unfiltered", action="store_true", help="keep spoiled sections too")
