"""`kneelab grade` and `kneelab score`."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from kneelab import KneelabError

if TYPE_CHECKING:
    import pandas as pd


def _refuse_unless_new(file: Path | None, suffix: str) -> None:
    """Nothing is ever replaced: even our own earlier table may hold a person's corrections."""
    if file is None:
        return
    if file.suffix.lower() != suffix:
        raise KneelabError(f"Cannot write {file}. Give it a name that ends in {suffix}.")
    if file.exists():
        raise KneelabError(f"{file} exists already. Choose another name, or delete it first.")
    try:
        tempfile.TemporaryFile(dir=file.parent).close()
    except OSError as problem:
        advice = "Choose a folder that exists, and that you may write in."
        raise KneelabError(f"Cannot write {file}: {problem.strerror}. {advice}") from None


def _hand_over(table: "pd.DataFrame", csv: Path | None, done: str) -> int:
    from kneelab.system import spreadsheets

    spreadsheets.write(table.round(4), csv or sys.stdout)
    declined = int(table.grade.isna().sum())
    summary = f"{done}: {len(table) - declined}. Files declined: {declined}. Not a medical device."
    print(summary, file=sys.stderr)
    return 1 if declined else 0


def _grade(options: argparse.Namespace) -> int:
    _refuse_unless_new(options.csv, ".csv")
    from kneelab.grading import grade_files

    table = grade_files(options.paths, options.model, True, options.cropped)
    return _hand_over(table, options.csv, "Knees graded")


def _score(options: argparse.Namespace) -> int:
    _refuse_unless_new(options.csv, ".csv")
    from kneelab.histology.scoring import score_files

    table = score_files(options.paths, options.model, True, options.unfiltered)
    return _hand_over(table, options.csv, "Sections scored")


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
