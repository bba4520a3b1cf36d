"""Make the files in kneelab/shipped from the real X-rays. docs/contributing.md gives the order."""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from kneelab import data, results, runs
from kneelab.data import chen, preprocessing
from kneelab.knees import SPLITS, Knees
from kneelab.models import inference
from kneelab.runs import catalogue
from kneelab.system import storage


def write(table: pd.DataFrame, path: Path, decimals: int) -> None:
    # No time stamp, so that the same table gives the same bytes.
    gzip = {"method": "gzip", "mtime": 0}
    table.to_csv(path, index=False, float_format=f"%.{decimals}f", compression=gzip)


def write_study(table: pd.DataFrame, name: str) -> None:
    results.STUDIES.mkdir(exist_ok=True)
    write(table, results.STUDIES / f"{name}.csv.gz", decimals=4)


def real_knees() -> dict[str, Knees]:
    """Each split, raw."""
    if chen.locate() is None:
        raise SystemExit("This needs the real X-rays. Run `kneelab fetch`.")
    return {split: data.load(split) for split in SPLITS}


def knees() -> None:
    """The table of knees, with running numbers in place of the study's patient numbers."""
    rows = []
    for split, loaded in real_knees().items():
        columns = (loaded.images, loaded.patients, loaded.sides, loaded.grades)
        for image, *labels in zip(*columns, strict=True):
            statistics = image.mean(), image.std(), *preprocessing.centre_and_sides(image)
            rows.append((split, *labels, *statistics))
    names = ["split", "patient", "side", "grade", "brightness", "contrast", "centre", "sides"]
    table = pd.DataFrame(rows, columns=names)
    table["patient"] = pd.factorize(table.patient)[0] + 1
    write(table, storage.SHIPPED / "knees.csv.gz", decimals=1)


def predictions(folder: Path, splits: list[str]) -> pd.DataFrame:
    model, raw = runs.load_model(folder), runs.read(folder).recipe.raw
    tables = []
    for split in splits:
        images = data.load(split, raw=raw).images
        views = np.hstack([inference.predict(model, view) for view in (images, images[:, :, ::-1])])
        tables.append(pd.DataFrame(views, columns=results.AS_GIVEN + results.MIRRORED))
        tables[-1].insert(0, "split", split)
    return pd.concat(tables)


def add(folders: list[Path], weights: bool) -> None:
    """Ship finished runs under their folders' names, with their validation predictions."""
    for folder in folders:
        run = runs.read(folder)
        if not run.finished or run.data["source"] != "real X-rays":
            raise SystemExit(f"{folder} is not a finished run on the real X-rays.")
        table, target = predictions(folder, ["val"]), catalogue.SHIPPED_RUNS / folder.name
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        for name in [runs.RECORD, runs.WEIGHTS] if weights else [runs.RECORD]:
            shutil.copyfile(folder / name, target / name)
        write(table, target / results.PREDICTIONS, decimals=5)


def freeze(names: list[str]) -> None:
    prints = catalogue.frozen() | {name: results.pipeline(name).fingerprint() for name in names}
    (storage.SHIPPED / "frozen.json").write_text(json.dumps(prints, indent=1) + "\n")


def test(names: list[str]) -> None:
    """Add test predictions, for frozen models only."""
    chosen = {name: results.pipeline(name) for name in names}
    for name, pipeline in chosen.items():
        if catalogue.frozen().get(name) != pipeline.fingerprint():
            raise SystemExit(f"{name} is not frozen as it stands. Freeze it and commit that first.")
    for folder in {folder for pipeline in chosen.values() for folder in pipeline.folders}:
        write(predictions(folder, ["val", "test"]), folder / results.PREDICTIONS, decimals=5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["knees", "add", "freeze", "test"])
    parser.add_argument("names", nargs="*", help="run folders for add; else shipped names")
    parser.add_argument("--weights", action="store_true", help="with add: ship the weights too")
    options = parser.parse_args()
    real_knees()
    if options.step == "knees":
        knees()
    elif options.step == "add":
        add([Path(name) for name in options.names], options.weights)
    else:
        {"freeze": freeze, "test": test}[options.step](options.names)
