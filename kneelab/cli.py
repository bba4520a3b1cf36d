"""The command line: a thin layer over the package. Each command imports only what it needs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from kneelab import KneelabError
from kneelab.recipes import RECIPES


def _lab(options: argparse.Namespace) -> int:
    from kneelab import lab

    return lab.open_course(options.folder, options.jupyter_options)


def _fetch(options: argparse.Namespace) -> int:
    from kneelab import fetch

    print(f"The real X-rays are in {fetch.fetch(options.source, options.dataset)}, and verified.")
    return 0


def _train(options: argparse.Namespace) -> int:
    from kneelab import chen, data

    if not options.phantoms and chen.locate() is None:
        raise KneelabError(
            "The real X-rays are not here. Run `kneelab fetch`, or practise with --phantoms."
        )
    from kneelab import training

    recipe = RECIPES[options.recipe]
    train, val = (data.load(s, raw=recipe.raw, phantom=options.phantoms) for s in ("train", "val"))
    print(f"Training {recipe.name} on {train.source}. If it is stopped, the same command resumes.")
    run = training.train(recipe, train, val, options.out, options.seed, progress=True)
    kept = run.history[run.kept_epoch - 1]
    scores = [f"{name} {value:.3f}" for name, value in kept.items() if name.startswith("val_")]
    print(f"{options.out} holds epoch {run.kept_epoch}. On {val.source}: {', '.join(scores)}.")
    return 0


def _grade(options: argparse.Namespace) -> int:
    from kneelab import grading

    # The suffix check keeps `--csv *.png` from writing over an X-ray.
    if options.csv and (options.csv.suffix.lower() != ".csv" or not options.csv.parent.is_dir()):
        raise KneelabError(f"Cannot write {options.csv}. Name a .csv file in a folder that exists.")
    table = grading.grade_files(
        options.paths, options.model, progress=True, cropped=options.cropped
    )
    grading.write_csv(table, options.csv or sys.stdout)
    declined = int(table.grade.isna().sum())
    summary = (
        f"Knees graded: {len(table) - declined}. Files declined: {declined}. Not a medical device."
    )
    print(summary, file=sys.stderr)
    return 1 if declined else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("kneelab", description="The course's commands.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    lab = commands.add_parser("lab", help="open lesson 00 in JupyterLab")
    lab.add_argument("--folder", type=Path, help="work on a copy of the lessons in this folder")
    lab.add_argument("jupyter_options", nargs="*", help="after --, options for JupyterLab")
    lab.set_defaults(command=_lab)

    fetch = commands.add_parser("fetch", help="get the real X-rays and verify them")
    fetch.add_argument(
        "dataset",
        nargs="?",
        default="chen",
        choices=["chen", "gornale"],
        help="chen (the default), or the second source of lesson 16",
    )
    fetch.add_argument(
        "--from", dest="source", type=Path, metavar="ZIP_OR_FOLDER", help="use this, not Kaggle"
    )
    fetch.set_defaults(command=_fetch)

    train = commands.add_parser("train", help="train a recipe, resuming if it was interrupted")
    train.add_argument("recipe", choices=RECIPES, metavar="RECIPE", help=", ".join(RECIPES))
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--phantoms", action="store_true", help="train on drawn knees")
    train.set_defaults(command=_train)

    grade = commands.add_parser("grade", help="find and grade the knees in files and folders")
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
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.command(options))
    except (KneelabError, OSError) as problem:
        print(f"kneelab: {problem}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
