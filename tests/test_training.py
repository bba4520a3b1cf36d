import json
import shutil
from dataclasses import replace

import filelock
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss

from kneelab import KneelabError, data, runs, training
from kneelab.backend import keras
from kneelab.data import preprocessing
from kneelab.models import inference
from kneelab.recipes import RECIPES, Recipe
from kneelab.training import batches, plateau

TINY = {
    "kind": "mirrored",
    "rows": 32,
    "columns": 208,
    "stem": [16, 5, [2, 4]],
    "stages": [[16, 0]],
}
COSINE = replace(RECIPES["baseline"], network=TINY, epochs=3, train_knees=96)
PLATEAU = Recipe("plateau", TINY, epochs=3, train_knees=96, learning_rate=0.02)


@pytest.fixture
def knees():
    both = data.load("val", raw=False, phantom=True)
    return both[:140], both[140:]


class Interrupt(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt


def column(run, name):
    return [epoch[name] for epoch in run.history]


def stored_weights(folder):
    return np.concatenate([array.ravel() for array in runs.load_model(folder).get_weights()])


@pytest.mark.parametrize("recipe", [COSINE, PLATEAU], ids=["cosine", "plateau"])
def test_interrupted_run_ends_as_an_unbroken_one(recipe, knees, tmp_path):
    whole = training.train(recipe, *knees, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, *knees, tmp_path / "cut", callbacks=[Interrupt()])
    assert len(runs.read(tmp_path / "cut").history) == 1
    resumed = training.train(recipe, *knees, tmp_path / "cut")
    assert column(resumed, "loss") == pytest.approx(column(whole, "loss"), abs=1e-4)
    np.testing.assert_allclose(
        stored_weights(tmp_path / "cut"), stored_weights(tmp_path / "whole"), atol=2e-3
    )
    assert column(whole, "loss")[-1] < column(whole, "loss")[0]

    # The stored weights are those of the kept epoch, as scikit-learn scores them.
    scores, val = column(whole, "val_balanced_accuracy"), knees[1]
    assert whole.kept_epoch == (np.argmax(scores) + 1 if recipe is PLATEAU else 3)
    probabilities = inference.predict(runs.load_model(tmp_path / "whole"), val.images)
    kept = whole.history[whole.kept_epoch - 1]
    assert kept["val_loss"] == pytest.approx(log_loss(val.grades, probabilities), abs=0.02)
    balanced = balanced_accuracy_score(val.grades, probabilities.argmax(axis=1))
    assert kept["val_balanced_accuracy"] == pytest.approx(balanced, abs=0.05)


def test_run_cut_between_its_last_two_writes_is_completed(knees, tmp_path, monkeypatch):
    recipe = replace(PLATEAU, epochs=1)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(runs, "write", None)
        training.train(recipe, *knees, tmp_path)
    training.train(recipe, *knees, tmp_path)
    assert runs.read(tmp_path).finished
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["run.json", "weights.npz"]

    before = (tmp_path / "weights.npz").read_bytes()
    train, val = knees
    for part, arguments in {
        "recipe": (replace(recipe, epochs=2), train, val, tmp_path),
        "seed": (recipe, train, val, tmp_path, 1),
        "data": (recipe, train[1:], val, tmp_path),
    }.items():
        with pytest.raises(KneelabError, match=f"{part} differs"):
            training.train(*arguments)
    assert training.train(recipe, *knees, tmp_path).finished
    assert (tmp_path / "weights.npz").read_bytes() == before


def test_preprocessed_knees_are_refused_for_a_raw_recipe(knees, tmp_path):
    with pytest.raises(KneelabError, match="raw=True"):
        training.train(RECIPES["raw-images"], *knees, tmp_path)


def test_folder_in_other_use_is_refused(knees, tmp_path):
    with (
        filelock.FileLock(tmp_path / training.LOCK),
        pytest.raises(KneelabError, match="Another process"),
    ):
        training.train(COSINE, *knees, tmp_path)
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(KneelabError, match="other files"):
        training.train(COSINE, *knees, tmp_path)


@pytest.fixture
def run_folder(tmp_path):
    return shutil.copytree(runs.storage.SHIPPED / "runs/baseline", tmp_path / "run")


def test_other_preprocessing_or_a_later_format_is_refused(run_folder, monkeypatch):
    monkeypatch.setitem(preprocessing.SETTINGS, "tiles", 4)
    with pytest.raises(KneelabError, match="trained with the preprocessing"):
        runs.load_model(run_folder)
    record = run_folder / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": runs.FORMAT + 1}))
    with pytest.raises(KneelabError, match="Upgrade"):
        runs.load_model(run_folder)


def test_cut_or_pickled_weights_are_refused(run_folder):
    weights = run_folder / "weights.npz"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(KneelabError, match="damaged"):
        runs.load_model(run_folder)
    np.savez(weights, np.array([{}]))
    with pytest.raises(KneelabError, match="damaged") as refusal:
        runs.load_model(run_folder)
    assert "allow_pickle" in str(refusal.value.__cause__)


@pytest.mark.parametrize("seed", range(4))
def test_plateau_rules_match_keras_callbacks(seed):
    losses = np.random.default_rng(seed).normal(np.geomspace(2, 1, 80) ** 0.5, 0.1).tolist()
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1.0))
    model.stop_training = False
    halve = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=4, min_delta=0)
    stop = keras.callbacks.EarlyStopping("score", mode="max", patience=12)
    callbacks = keras.callbacks.CallbackList([halve, stop], model=model)
    callbacks.on_train_begin()
    for epoch, loss in enumerate(losses):
        callbacks.on_epoch_end(epoch, {"val_loss": loss, "score": -loss})
        so_far = losses[: epoch + 1]
        assert float(model.optimizer.learning_rate) == 0.5 ** plateau.halvings(so_far)
        assert model.stop_training == plateau.should_stop([-loss for loss in so_far])
        if model.stop_training:
            break


def one_epoch(knees, **changes):
    recipe = Recipe("test", TINY, batch_size=20, **changes)
    parts = zip(*batches.epoch(knees, recipe, np.random.default_rng(0)), strict=True)
    return [np.concatenate(part) for part in parts]


def test_an_epoch_holds_each_knee_once_with_its_own_grade(knees):
    train = knees[0]
    images, grades, weights = one_epoch(train, augmentation=0, class_weight_power=1)
    pairs = lambda images, grades: sorted(zip(map(bytes, images), grades, strict=True))  # noqa: E731
    assert pairs(images, grades) == pairs(train.images, train.grades)
    assert np.bincount(grades, weights) == pytest.approx(140 / 5)


def test_balanced_sampling_evens_out_the_grades(knees):
    _, grades, _ = one_epoch(knees[0], balanced_sampling=True)
    assert np.bincount(knees[0].grades).min() < 10 < 18 < np.bincount(grades).min()


def test_soft_labels():
    assert batches.soft_labels(0.1)[[0, 2]] == pytest.approx(
        np.array([[0.9, 0.1, 0, 0, 0], [0, 0.1, 0.8, 0.1, 0]])
    )


def test_joint_finder_trains_with_the_same_function(tmp_path):
    knees = data.load("val", phantom=True)
    run = training.train(replace(RECIPES["joint-finder"], epochs=4), knees, knees[:64], tmp_path)
    assert column(run, "val_loss")[-1] < column(run, "val_loss")[0]


def test_run_of_format_1_opens_whole_and_is_still_its_recipes(run_folder):
    stored, run = json.loads((run_folder / "run.json").read_text()), runs.read(run_folder)
    assert stored.pop("format") == 1 and run.recipe == replace(
        RECIPES["baseline"], name="classroom"
    )
    assert stored.pop("recipe").items() <= vars(run.recipe).items()
    assert stored.items() <= vars(run).items()
