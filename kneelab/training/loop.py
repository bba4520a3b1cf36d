"""The one training function, which serves every recipe."""

import json
import platform
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import filelock
import numpy as np
from tqdm import tqdm

from kneelab import KneelabError, backend, models, runs
from kneelab.backend import keras
from kneelab.data import imbalance, preprocessing
from kneelab.histology.sections import Sections
from kneelab.models import imagenet, losses
from kneelab.recipes import Recipe
from kneelab.runs import Run, catalogue
from kneelab.system import storage
from kneelab.training import batches, checkpoints, plateau
from kneelab.training.batches import Examples
from kneelab.training.callbacks import ValidationLoss, ValidationScores
from kneelab.training.muon import ConvMuon

LOCK = ".lock"


def train(
    recipe: Recipe,
    train_knees: Examples,
    val_knees: Examples,
    folder: str | Path,
    seed: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    progress: bool = False,
) -> Run:
    """Train into `folder`, going on from the last whole epoch if this run is already there.

    Each callback's `on_epoch_end` is called, and a resumed run replays the earlier epochs to it.
    """
    folder = Path(folder)
    train_knees = train_knees[: recipe.train_knees]
    if recipe.histology != isinstance(train_knees, Sections):
        subject = "sections of cartilage" if recipe.histology else "knees"
        raise KneelabError(f"{recipe.name} trains on {subject}, and was given {train_knees}.")
    if len(train_knees) < recipe.batch_size:
        raise KneelabError(f"Training needs at least one batch of {recipe.batch_size} images.")
    if not train_knees.raw == val_knees.raw == recipe.raw:
        raise KneelabError(f"{recipe.name} needs knees from data.load(..., raw={recipe.raw}).")
    fresh = _new_run(recipe, train_knees, val_knees, seed)
    _run_in(folder, fresh)  # refuse someone else's folder before putting a lock file in it
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / LOCK, timeout=0):
            run = _run_in(folder, fresh)
            for epoch, logs in enumerate(run.history):
                for callback in callbacks:
                    callback.on_epoch_end(epoch, logs)
            if not run.finished or (folder / checkpoints.FILE).exists():
                scores = (
                    ValidationLoss(val_knees, recipe.kind)
                    if recipe.locates
                    else ValidationScores(val_knees)
                )
                _fit(run, train_knees, [scores, *callbacks], folder, progress)
    except filelock.Timeout:
        raise KneelabError(f"Another process is training into {folder}.") from None
    return run


def _new_run(recipe: Recipe, train_knees: Examples, val_knees: Examples, seed: int) -> Run:
    return Run(
        recipe=Recipe(**json.loads(json.dumps(asdict(recipe)))),  # as it will read back
        seed=seed,
        data={
            "source": train_knees.source,
            "train": train_knees.fingerprint(),
            "val": val_knees.fingerprint(),
        }
        | (train_knees.notes if isinstance(train_knees, Sections) else {}),
        preprocessing=None if recipe.raw else preprocessing.SETTINGS,
        prior=imbalance.prior(train_knees.grades, train_knees.n_grades).tolist(),
        environment={
            "python": platform.python_version(),
            "keras": keras.__version__,
            "backend": keras.backend.backend(),
            keras.backend.backend(): __import__(keras.backend.backend()).__version__,
            "numpy": np.__version__,
            "opencv": cv2.__version__,
            "precision": backend.fastest_precision(),
            "cores": backend.CORES,
        },
    )


def _run_in(folder: Path, fresh: Run) -> Run:
    """The run to go on with: the folder's own if it is the same one, or `fresh` if it is empty."""
    if (folder / checkpoints.FILE).exists():
        found = checkpoints.read_run(folder)
    elif (folder / runs.RECORD).exists():
        found = runs.read(folder)
        if not found.finished:
            raise KneelabError(f"{folder} has lost its {checkpoints.FILE}. Choose another folder.")
    else:
        storage.refuse_unless_empty(folder)
        return fresh
    for part in ("recipe", "seed", "data"):
        if getattr(found, part) != getattr(fresh, part):
            raise KneelabError(
                f"{folder} holds a run of {found.recipe.name!r} whose {part} differs from this "
                "one's. Choose another folder."
            )
    return found


def _loss(recipe: Recipe) -> object:
    if recipe.locates:
        return losses.LOCATING[recipe.kind]
    if not recipe.neighbour_share:
        return "sparse_categorical_crossentropy"
    return losses.coral if recipe.network.get("ordinal") else "categorical_crossentropy"


def _compiled(recipe: Recipe, steps: int) -> keras.Model:
    with backend.precision(backend.fastest_precision()):
        model = models.build(recipe.network)
    rate = recipe.learning_rate
    if recipe.schedule == "cosine":
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - steps // 10, warmup_target=rate, warmup_steps=steps // 10
        )
    settings = {"learning_rate": rate, "weight_decay": recipe.weight_decay}
    optimizer = {
        "adam": lambda: keras.optimizers.Adam(rate),
        "sgd": lambda: keras.optimizers.SGD(rate, momentum=0.9),
        "adamw": lambda: keras.optimizers.AdamW(**settings),
        "muon": lambda: ConvMuon(model.compute_dtype, **settings),
    }[recipe.optimizer]()
    model.compile(optimizer, _loss(recipe))
    optimizer.build(model.trainable_variables)
    return model


def _fit(
    run: Run,
    knees: Examples,
    callbacks: list[keras.callbacks.Callback],
    folder: Path,
    progress: bool,
) -> None:
    recipe, rules = run.recipe, plateau.RULES.get(run.recipe.schedule)
    steps = len(knees) // recipe.batch_size
    keras.utils.set_random_seed(run.seed)
    model = _compiled(recipe, steps * recipe.epochs)
    for callback in callbacks:
        callback.set_model(model)
    kept = checkpoints.restore(folder, model) if run.history else []
    if recipe.imagenet and not run.history:
        imagenet.start(model)
    if recipe.start and not run.history:
        model.set_weights(runs.load_model(catalogue.SHIPPED_RUNS / recipe.start).get_weights())

    while not run.finished:
        epoch, started = len(run.history), time.perf_counter()
        if rules and run.history:
            model.optimizer.learning_rate = rules(recipe.learning_rate, run.history)[0]
        logs = {"learning_rate": float(model.optimizer.learning_rate)}
        stream = batches.epoch(knees, recipe, np.random.default_rng([run.seed, epoch]))
        label = f"epoch {epoch + 1}/{recipe.epochs}"
        # Not `fit`: fed by a generator, it takes 1.6 times as long over each step.
        batch_losses = []
        for batch in tqdm(stream, label, steps, leave=False, disable=None if progress else True):
            model.reset_metrics()
            batch_losses.append(model.train_on_batch(*batch))
        logs["loss"] = float(np.mean(batch_losses))
        for callback in callbacks:
            callback.on_epoch_end(epoch, logs)
        run.history.append(logs | {"seconds": round(time.perf_counter() - started, 2)})

        best, stop = rules(recipe.learning_rate, run.history)[1:] if rules else (epoch + 1, False)
        if best == epoch + 1:
            kept, run.kept_epoch = model.get_weights(), best
        run.finished = stop or epoch + 1 == recipe.epochs
        checkpoints.save(folder, run, model, kept)
        runs.write(folder, run, kept)
        if progress:
            print(label, *(f" {name} {value:.3g}" for name, value in logs.items()), flush=True)

    runs.write(folder, run, kept)  # again, in case the last epoch was cut off between its writes
    (folder / checkpoints.FILE).unlink()
