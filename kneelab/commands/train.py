"""`kneelab train`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from kneelab import KneelabError
from kneelab.recipes import RECIPES, Recipe

if TYPE_CHECKING:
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
    print(f"{study}, scored by: {', '.join(study.raters)}.")
    if not recipe.locates:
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
        knees, left_out = datasets.load(files, recipe.raw)
        for file, note in zip(left_out.file, left_out.note, strict=True):
            print(f"Left out {file}: {note}")
        print(*(f"{split}: {len(some)} knees." for split, some in knees.items()))
        return [knees["train"], knees["val"]]
    if not options.phantoms and chen.locate() is None:
        raise KneelabError(
            "The real X-rays are not here. Run `kneelab fetch`, or practise with --phantoms."
        )
    return [data.load(s, raw=recipe.raw, phantom=options.phantoms) for s in ("train", "val")]


def _train(options: argparse.Namespace) -> int:
    recipe = RECIPES[options.recipe]
    if (options.table or options.patient) and not options.images:
        raise KneelabError("--table and --patient describe your own images. Give --images too.")
    unfitting = ["patient"] if recipe.histology or options.table else []
    unfitting += [] if recipe.histology else ["tilt", "detector", "unfiltered"]
    if given := [name for name in unfitting if getattr(options, name)]:
        raise KneelabError(f"--{given[0]} does not go with this recipe and these images.")
    train, val = (_sections if recipe.histology else _knees)(options, recipe)
    from kneelab import training

    print(f"Training {recipe.name} on {train.source}. If it is stopped, the same command resumes.")
    run = training.train(recipe, train, val, options.out, options.seed, progress=True)
    kept = run.history[run.kept_epoch - 1]
    scores = [f"{name} {value:.3f}" for name, value in kept.items() if name.startswith("val_")]
    print(f"{options.out} holds epoch {run.kept_epoch}. On {val.source}: {', '.join(scores)}.")
    return 0


def add_to(commands: argparse._SubParsersAction) -> None:
    train = commands.add_parser("train", help="train a recipe, resuming if it was interrupted")
    train.add_argument("recipe", choices=RECIPES, metavar="RECIPE", help=", ".join(RECIPES))
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    train.add_argument("--seed", type=int, default=0)
    source = train.add_mutually_exclusive_group()
    source.add_argument("--phantoms", action="store_true", help="train on drawn images")
    source.add_argument("--images", type=Path, metavar="FOLDER", help="train on your own")
    train.add_argument("--table", type=Path, metavar="FILE", help="their labels, as CSV")
    train.add_argument("--patient", metavar="PATTERN", help="finds the patient in a file's name")
    for kind in ("tilt", "detector"):
        train.add_argument(f"--{kind}", metavar="DIR", help=f"your own cartilage-{kind} run")
    train.set_defaults(command=_train)

    train.add_argument("--unfiltered", action="store_true", help="keep spoiled sections too")
