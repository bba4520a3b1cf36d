import json
import shlex
import shutil
from dataclasses import replace

import filelock
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss

from kneelab import KneelabError, data, models, runs, training
from kneelab.backend import keras
from kneelab.commands import cli
from kneelab.data import preprocessing
from kneelab.models import inference, kinds, layers
from kneelab.recipes import RECIPES, Recipe
from kneelab.training import batches, epochs, plans, schedules, trainer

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
    return np.concatenate([array.ravel() for array in models.load(folder).get_weights()])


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
    probabilities = inference.predict(models.load(tmp_path / "whole"), val.images)
    kept = whole.history[whole.kept_epoch - 1]
    assert kept["val_loss"] == pytest.approx(log_loss(val.grades, probabilities), abs=0.02)
    balanced = balanced_accuracy_score(val.grades, probabilities.argmax(axis=1))
    assert kept["val_balanced_accuracy"] == pytest.approx(balanced, abs=0.05)


def test_run_cut_between_its_last_two_writes_is_completed(knees, tmp_path, monkeypatch):
    recipe = replace(PLATEAU, epochs=1)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(runs.records, "write", None)
        training.train(recipe, *knees, tmp_path)
    training.train(recipe, *knees, tmp_path)
    assert runs.read(tmp_path).finished
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "predictions.csv.gz",
        "run.json",
        "seen.npz",
        "weights.npz",
    ]

    before = (tmp_path / "weights.npz").read_bytes()
    train, val = knees
    for part, arguments in {
        "epochs": (replace(recipe, epochs=2), train, val, tmp_path),
        "seed": (recipe, train, val, tmp_path, 1),
        "data": (recipe, train[1:], val, tmp_path),
    }.items():
        with pytest.raises(KneelabError, match=f"{part} differs"):
            training.train(*arguments)
    assert training.train(recipe, *knees, tmp_path).finished
    assert (tmp_path / "weights.npz").read_bytes() == before


def test_preprocessed_knees_are_refused_for_a_raw_recipe(knees, tmp_path):
    with pytest.raises(KneelabError, match="takes raw images"):
        training.train(RECIPES["classroom"], *knees, tmp_path)


def test_raw_knees_are_preprocessed_for_a_recipe_that_needs_it(knees, tmp_path):
    raw = data.load("val", phantom=True)
    run = training.train(PLATEAU, raw[:140], raw[140:], tmp_path, epochs=1, train_knees=None)
    assert [run.data["train"], run.data["val"]] == [part.fingerprint() for part in knees]


def test_share_of_the_knees_has_every_grade_however_they_are_ordered(knees, tmp_path):
    by_grade = knees[0][np.argsort(knees[0].grades)]
    assert not by_grade.grades[:40].any()
    run = training.train(PLATEAU, by_grade, knees[1], tmp_path, epochs=1, train_knees=40)
    assert run.prior == pytest.approx(data.prior(by_grade.grades), abs=0.15)


def test_keras_callbacks_can_stop_a_run_and_choose_its_epoch(knees, tmp_path):
    def worsening(epoch, logs):
        logs["made_up"] = abs(epoch - 1)

    callbacks = [
        keras.callbacks.LambdaCallback(on_epoch_end=worsening),
        keras.callbacks.EarlyStopping("made_up", mode="min", patience=2, restore_best_weights=True),
    ]
    run = training.train(COSINE, *knees, tmp_path, callbacks=callbacks, epochs=9)
    assert (len(run.history), run.kept_epoch, run.finished) == (4, 2, True)
    probabilities = inference.predict(models.load(tmp_path), knees[1].images)
    assert log_loss(knees[1].grades, probabilities) == pytest.approx(
        run.history[1]["val_loss"], abs=0.01
    )


def test_callbacks_rate_outlasts_a_resume_and_an_idle_chooser_keeps_the_last(knees, tmp_path):
    def callbacks():
        late = keras.callbacks.EarlyStopping(restore_best_weights=True, start_from_epoch=9)
        return [keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2), late]

    with pytest.raises(KneelabError, match='schedule="constant"'):
        training.train(COSINE, *knees, tmp_path, callbacks=callbacks())
    recipe = COSINE.changed(schedule="constant", learning_rate=0.008)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, *knees, tmp_path, callbacks=[*callbacks(), Interrupt()])
    run = training.train(recipe, *knees, tmp_path, callbacks=callbacks())
    assert column(run, "learning_rate") == pytest.approx([0.004, 0.002, 0.001])
    assert run.kept_epoch == 3


@pytest.mark.parametrize("share", [0, 0.1])
def test_ordinal_head_has_the_ordinal_loss_with_any_labels(share, knees):
    plan = plans.make(COSINE, knees[0], {"ordinal": True, "neighbour_share": share})
    assert epochs.compiled(plan, knees[0]).loss is layers.coral_loss


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classroom --set epoch=4", "Did you mean epochs"),
        ("classroom --set width=48", "no setting called 'width'"),
        ("fine-tune --set features=48", "no setting called 'features'"),
        ("classroom --set epochs=0", "greater than 0"),
        ("classroom --set epochs=four", "valid integer"),
        ("classroom --set schedule=cosin", "'cosine', 'constant'"),
        ("classroom --set optimizer=adamw --set ordinal=perhaps", "valid boolean"),
        ("classroom --set rows=300", "less than or equal to 224"),
        ("classroom --set top=200", "outside the image"),
        ("classroom --set imagenet=true", "no backbone"),
        ("classroom --set start=best", "Use it with fine-tune"),
        ("classroom --set augmentation_style='other lab'", "For these images"),
        ("classroom --seed -1", "A seed is"),
        ("classroom --two-classes 5", "from 1 to 4"),
        ("osteoxception --set learns=al", "'all', 'top' or 'none'"),
        ("cartilage-tilt --set neighbour_share=0.1", "does not apply"),
        ("oarsi-small --set view=hole", "'whole'"),
        ("fine-tune --set start=baseline", "Only the predictions"),
    ],
)
def test_wrong_setting_is_refused(arguments, message, tmp_path, capsys):
    assert cli.main(["train", *shlex.split(arguments), "--phantoms", "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("[!.]*"))


def test_damaged_run_is_refused_by_training(knees, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        training.train(PLATEAU, *knees, tmp_path / "cut", callbacks=[Interrupt()])
    training.train(PLATEAU, *knees, tmp_path / "whole", epochs=1)
    for file, epochs_asked in [
        (tmp_path / "cut/resume.npz", 3),
        (tmp_path / "whole/weights.npz", 1),
    ]:
        file.write_bytes(file.read_bytes()[:2000])
        with pytest.raises(KneelabError, match=f"{file.name} is missing or damaged.*new folder"):
            training.train(PLATEAU, *knees, file.parent, epochs=epochs_asked)


def test_folder_in_other_use_is_refused(knees, tmp_path):
    with (
        filelock.FileLock(tmp_path / trainer.LOCK),
        pytest.raises(KneelabError, match="Another process"),
    ):
        training.train(COSINE, *knees, tmp_path)
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(KneelabError, match="other files"):
        training.train(COSINE, *knees, tmp_path)


@pytest.fixture
def run_folder(tmp_path):
    return shutil.copytree(runs.catalogue.SHIPPED_RUNS / "narrow", tmp_path / "run")


def test_other_preprocessing_or_a_later_format_is_refused(run_folder, monkeypatch):
    monkeypatch.setattr(preprocessing, "SETTINGS", preprocessing.SETTINGS | {"tiles": 4})
    with pytest.raises(KneelabError, match="trained with the preprocessing"):
        models.load(run_folder)
    record = run_folder / "run.json"
    record.write_text(
        json.dumps(json.loads(record.read_text()) | {"format": runs.records.FORMAT + 1})
    )
    with pytest.raises(KneelabError, match="Upgrade"):
        models.load(run_folder)


def test_cut_or_pickled_weights_are_refused(run_folder):
    weights = run_folder / "weights.npz"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(KneelabError, match="damaged"):
        models.load(run_folder)
    np.savez(weights, np.array([{}]))
    with pytest.raises(KneelabError, match="damaged") as refusal:
        models.load(run_folder)
    assert "allow_pickle" in str(refusal.value.__cause__)


def follow(schedule, rate, losses):
    """Each epoch's rate until the schedule stops, and the epoch that it keeps."""
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(rate))
    model.stop_training, rates = False, []
    callbacks = schedules.callbacks(Recipe("", {}, schedule=schedule))
    hooks = keras.callbacks.CallbackList(callbacks, model=model)
    hooks.on_train_begin()
    for epoch, loss in enumerate(losses):
        rates.append(float(model.optimizer.learning_rate))
        hooks.on_epoch_end(epoch, {"val_loss": loss, "val_balanced_accuracy": -loss})
        if model.stop_training:
            break
    return rates, callbacks[-1].best_epoch + 1


def test_schedules_follow_their_sources_rules():
    losses = [2, 1, np.nan] + [3] * 40
    halved = [1e-4 / 2**cuts for cuts, run in enumerate([6, 4, 4]) for _ in range(run)]
    assert follow("plateau", 1e-4, losses) == (pytest.approx(halved), 2)
    assert follow("plateau", 1.5e-5, losses)[0][-1] == pytest.approx(1e-5)
    fifths = [1e-4] * 5 + [2e-5] * 3 + [4e-6] * 3 + [1e-6] * 3
    assert follow("loss plateau", 1e-4, losses) == (pytest.approx(fifths), 2)
    assert follow("steady", 1e-3, losses) == (pytest.approx([1e-3] * 10), 2)


def one_epoch(knees, **changes):
    recipe = Recipe("test", TINY, batch_size=20, **changes)
    parts = zip(
        *batches.epoch(knees, recipe, kinds.KINDS["mirrored"], np.random.default_rng(0)),
        strict=True,
    )
    images, labels, weights = map(np.concatenate, parts)
    return images, labels.argmax(axis=1), weights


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
