"""`kneelab train`."""

import argparse
import ast
from pathlib import Path
from typing import TYPE_CHECKING

from kneelab import KneelabError
from kneelab.recipes import RECIPES, Recipe

if TYPE_CHECKING:
    from kneelab.knees import Knees
    from kneelab.training.batches import Examples


def _sections(options: argparse.Namespace, recipe: Recipe) -> list["Examples"]:
    from kneelab.histology import alignment, generated, studies

    if options.images and not options.table:
        raise KneelabError(f"{recipe.name} needs the sections' scores. Give them with --table.")
    aligner = alignment.Aligner(options.tilt, options.detector)
    if options.images:
        study = studies.read(options.images, options.table)
    else:
        study = generated.study(generated.FULL)
    print(study.describe())
    if recipe.kind == "scorer":
        study.refuse_ties()
    if not options.unfiltered:
        for file, fault in zip(study.table.file, faults := study.faults(), strict=True):
            if fault and options.images:
                print(f"Left out {file}: {fault}")
        study = study[(faults == "").to_numpy()]
    return [study.split(split).examples(recipe, aligner) for split in ("train", "val")]


def _knees(options: argparse.Namespace, recipe: Recipe) -> list["Examples"]:
    from kneelab import audit, data, datasets
    from kneelab.data import chen

    if options.images:
        pattern = None if options.patient == "none" else options.patient or audit.SEVEN_DIGITS
        files = datasets.read(options.images, options.table, pattern)
        print(datasets.describe(files))
        knees, left_out = datasets.load(files)
        for file, note in zip(left_out.file, left_out.note, strict=True):
            print(f"Left out {file}: {note}")
        print("After the audit:", datasets.describe(files, knees).splitlines()[0])
        return [knees["train"], knees["val"]]
    if not options.phantoms and chen.locate() is None:
        raise KneelabError(
            "The real X-rays are not here. Run `kneelab fetch`, or practise with --phantoms."
        )
    return [data.load(s, raw=recipe.raw, phantom=options.phantoms) for s in ("train", "val")]


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or name == "network":
        raise argparse.ArgumentTypeError(f"write {text!r} as NAME=VALUE")
    try:
        return name.replace("-", "_"), ast.literal_eval(value.capitalize())  # true, none, 1e-3
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), value


def _compare_with_start(options: argparse.Namespace, recipe: Recipe, val: "Knees") -> None:
    from kneelab import metrics, results
    from kneelab.grading import Grader

    rule = results.run(options.out).rule
    answers = {"this run": results.grades(options.out)}
    if recipe.start:
        start = Grader(recipe.start)
        given = start.grade_crops(val.images, val.raw)
        cut = options.two_classes and start.n_grades > 2
        answers[f"{start.name}, its start"] = given >= options.two_classes if cut else given
    print(f"On {len(val)} validation {val.source}, with this run deciding by the {rule} rule:")
    print(metrics.compare(val.grades, answers).to_string(float_format="{:.3f}".format))
    print(f"`kneelab runs {options.out}` shows the other rules.")


def _train(options: argparse.Namespace) -> int:
    from kneelab.histology import networks
    from kneelab.models import kinds
    from kneelab.system import storage
    from kneelab.training import plans, train

    on_sections = RECIPES[options.recipe].kind in networks.KINDS
    recipe = RECIPES[options.recipe].changed(**dict(options.set))
    plans.check(recipe, networks.KINDS if on_sections else kinds.KINDS)
    storage.refuse_unless_writable(options.out)
    if (options.table or options.patient) and not options.images:
        raise KneelabError("--table and --patient describe your own images. Give --images too.")
    unfitting = ["patient"] if on_sections or (options.table and options.patient != "none") else []
    unfitting += ["two_classes"] if on_sections else ["tilt", "detector", "unfiltered"]
    if given := [name.replace("_", "-") for name in unfitting if getattr(options, name)]:
        raise KneelabError(f"--{given[0]} does not go with this recipe and these images.")
    parts = (_sections if on_sections else _knees)(options, recipe)
    if options.two_classes is not None:
        parts = [knees.two_classes(options.two_classes) for knees in parts]
    examples, val = parts

    print(f"Training {recipe.name} on {val.source}. If it is stopped, the same command resumes.")
    run = train(recipe, examples, val, options.out, options.seed, progress=True)
    print(f"{options.out} holds epoch {run.kept_epoch}.")
    if on_sections or kinds.KINDS[run.recipe.kind].views:
        kept = run.history[run.kept_epoch - 1].items()
        print(*(f"{name} {value:.3f}" for name, value in kept if name.startswith("val_")), sep=", ")
    else:
        _compare_with_start(options, recipe, val)
    return 0


def add_to(commands: argparse._SubParsersAction) -> None:
    train = commands.add_parser("train", help="train a recipe, resuming if it was interrupted")
    train.add_argument("recipe", choices=RECIPES, metavar="RECIPE", help=", ".join(RECIPES))
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument(
        "--set",
        type=_setting,
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, as in epochs=4 or start=best",
    )
    train.add_argument(
        "--two-classes", type=int, metavar="GRADE", help="tell this grade or more from the rest"
    )
    source = train.add_mutually_exclusive_group()
    source.add_argument("--phantoms", action="store_true", help="train on drawn images")
    source.add_argument(
        "--images", type=Path, metavar="FOLDER", help="train on your own: a folder or a zip"
    )
    train.add_argument("--table", type=Path, metavar="FILE", help="their labels, as CSV or .xlsx")
    train.add_argument("--patient", metavar="PATTERN", help="finds the patient in a file's name")
    for kind in ("tilt", "detector"):
        train.add_argument(f"--{kind}", metavar="DIR", help=f"your own cartilage-{kind} run")
    train.add_argument("--unfiltered", action="store_true", help="keep spoiled sections too")
    train.set_defaults(command=_train)
