"""`kneelab grade` and `kneelab score`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kneelab import KneelabError
from kneelab.system import storage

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
    storage.refuse_unless_writable(file)


def _hand_over(table: "pd.DataFrame", csv: Path | None, done: str) -> int:
    from kneelab.grading.reports import tally
    from kneelab.system import spreadsheets

    spreadsheets.write(table.round(4), csv or sys.stdout)
    count = tally(table)
    summary = f"{done}: {count.graded}. Files declined: {count.declined} of {count.files}."
    if count.in_part:
        summary += f" Files graded in part: {count.in_part}."
    print(summary, "Not a medical device.", file=sys.stderr)
    return 1 if count.declined else 0


def _grade(options: argparse.Namespace) -> int:
    _refuse_unless_new(options.csv, ".csv")
    _refuse_unless_new(options.report, ".html")
    from kneelab.grading import grade_files, report_files

    arguments = (options.paths, options.model, True, options.cropped)
    if not options.report:
        return _hand_over(grade_files(*arguments), options.csv, "Knees graded")
    report = report_files(*arguments)
    report.save(options.report)
    print(f"Open {options.report} in a browser to see the knees.", file=sys.stderr)
    return _hand_over(report.table, options.csv, "Knees graded")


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
        metavar="MODEL",
        help="best (the default), another shipped model, a run's folder or a .keras file",
    )
    grade.add_argument("--csv", type=Path, metavar="FILE.csv", help="a new file for the table")
    grade.add_argument(
        "--report", type=Path, metavar="FILE.html", help="a new page that shows each knee and grade"
    )
    grade.add_argument(
        "--cropped", action="store_true", help="take each file for one cropped knee, unchecked"
    )
    grade.set_defaults(command=_grade)

    score = commands.add_parser("score", help="score sections of cartilage with a run of your own")
    score.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    score.add_argument("--model", type=Path, required=True, metavar="DIR", help="the run's folder")
    score.add_argument("--csv", type=Path, metavar="FILE.csv", help="a new file for the table")
    score.set_defaults(command=_score)
    score.add_argument("--unfiltered", action="store_true", help="keep spoiled sections too")
