"""Lesson 14's study: clean the labels as the Cleanlab paper does, and score both ways.

`python tools/study_labels.py [RUNS]` trains seven runs in that folder, and resumes if stopped.
Nothing here is chosen on the test split, whose own labels stay as they are.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from ship import real_knees, write_study
from sklearn.model_selection import GroupKFold

from kneelab import results, runs, training
from kneelab.audit import label_noise, outliers
from kneelab.backend import keras
from kneelab.knees import Knees
from kneelab.models import inference
from kneelab.recipes import RECIPES, Recipe

OUTLIER_SHARE = 0.005
FOLDS = 5
RELABELLER = replace(RECIPES["classroom"], neighbour_share=0)  # soft labels would blur its beliefs


def trained(recipe: Recipe, train: Knees, val: Knees, folder: Path) -> keras.Model:
    training.train(recipe, train, val, folder, progress=True)
    return runs.load_model(folder)


def out_of_fold(knees: dict[str, Knees], kept: np.ndarray, root: Path) -> dict[str, np.ndarray]:
    """Probabilities for every knee, from models that never saw its patient."""
    train, models = knees["train"], []
    beliefs = {"train": np.zeros((len(train), 5))}
    for fold, (rest, held) in enumerate(GroupKFold(FOLDS).split(kept, groups=train.patients)):
        folder = root / f"relabeller-fold{fold}"
        models.append(trained(RELABELLER, train[rest[kept[rest]]], knees["val"], folder))
        beliefs["train"][held] = inference.predict(models[-1], train.images[held])
    return beliefs | {s: inference.predict(models, knees[s].images) for s in ("val", "test")}


if __name__ == "__main__":
    root, knees = Path(sys.argv[1] if sys.argv[1:] else "runs"), real_knees()
    error = outliers.errors(knees["train"].images)
    kept = error < np.quantile(error, 1 - OUTLIER_SHARE)

    tables, cleaned = {}, {}
    for split, beliefs in out_of_fold(knees, kept, root).items():
        table = pd.DataFrame(beliefs, columns=results.AS_GIVEN).round(4).assign(split=split)
        relabelled = label_noise.relabelling(knees[split].grades, table[results.AS_GIVEN].values)
        tables[split] = table.join(relabelled[["recorded", "cleaned"]])
        cleaned[split] = replace(knees[split], grades=relabelled.cleaned.to_numpy())
    tables["train"]["outlier"] = (~kept).astype(int)

    arms = {
        "trained on recorded": (knees["train"], knees["val"], root / "dense-head"),
        "trained on cleaned": (cleaned["train"][kept], cleaned["val"], root / "dense-head-cleaned"),
    }
    for arm, arguments in arms.items():
        model = trained(RECIPES["dense-head"], *arguments)
        tables["test"][arm] = inference.predict(model, knees["test"].images).argmax(axis=1)
    write_study(pd.concat(tables.values()), "labels")
