"""A learner's own Keras model works wherever ours do."""

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from kneelab import KneelabError, data, freezing, models, results, runs, training
from kneelab.backend import keras
from kneelab.commands import cli
from kneelab.grading import PROBABILITIES, Grader
from kneelab.models import exporting
from kneelab.recipes import RECIPES

layers = keras.layers


@pytest.fixture
def knees():
    both = data.load("val", phantom=True)
    return both[:96], both[96:140], both[140:170]


def mine(*ending, shape=(224, 224, 1), filters=8):
    keras.utils.set_random_seed(0)
    body = [
        layers.AveragePooling2D(4),
        layers.Normalization(axis=None),
        layers.Conv2D(filters, 3, strides=2, activation="relu"),
        layers.Flatten(),
        layers.Dropout(0.2),
    ]
    model = keras.Sequential([keras.Input(shape), *body, *(ending or [layers.Dense(5)])])
    body[1].adapt(np.array([0.0, 255.0]).reshape(2, 1, 1, 1))
    return model


class Interrupt(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt


def test_it_trains_resumes_and_is_left_with_what_was_stored(knees, tmp_path):
    train, val, _ = knees
    whole = training.train(model := mine(), train, val, tmp_path / "whole", epochs=3)
    with pytest.raises(KeyboardInterrupt):
        training.train(mine(), train, val, tmp_path / "cut", callbacks=[Interrupt()], epochs=3)
    resumed = training.train(mine(), train, val, tmp_path / "cut", epochs=3)  # with new layer names
    losses = [[epoch["loss"] for epoch in run.history] for run in (whole, resumed)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-4) and losses[0][2] < losses[0][0]

    expected = softmax(model.predict(val.images, verbose=0), axis=1)
    for given in (model, tmp_path / "whole"):
        np.testing.assert_allclose(Grader(given).probabilities(val.images), expected, atol=1e-5)
    np.testing.assert_allclose(results.probabilities(tmp_path / "whole"), expected, atol=1e-4)
    with pytest.raises(KneelabError, match="network differs"):
        training.train(mine(filters=4), train, val, tmp_path / "whole", epochs=3)


def test_it_trains_as_it_was_compiled_and_on_the_images_that_it_was_given(knees, tmp_path):
    (model := mine()).compile(keras.optimizers.SGD(0.002), "mse")
    train, val = (data.in_form(part, raw=False) for part in knees[:2])
    recipe = training.train(model, train, val, tmp_path / "run", epochs=1).recipe
    assert (recipe.optimizer, recipe.raw) == ("sgd", False)
    assert recipe.learning_rate == pytest.approx(0.002)
    model.save(tmp_path / "mine.keras")
    given = Grader(tmp_path / "mine.keras").probabilities(knees[1].images)
    np.testing.assert_allclose(given, softmax(model.predict(val.images, verbose=0), 1), atol=1e-5)


def test_weights_that_were_trained_since_are_never_overwritten(knees, tmp_path):
    (model := mine()).compile(loss="mse")
    for _ in range(2):  # the second call finds its own result
        training.train(model, *knees[:2], tmp_path, epochs=1)
    model.train_on_batch(knees[0].images[:2, ..., None], np.zeros((2, 5)))
    before = model.get_weights()
    with pytest.raises(KneelabError, match="starting point differs"):
        training.train(model, *knees[:2], tmp_path, epochs=1)
    assert all(map(np.array_equal, before, model.get_weights()))


def test_model_keeps_its_past_and_its_preprocessing_when_wrapped_or_saved(knees, tmp_path):
    train, val, _ = knees
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "epoch.keras")
    training.train(model := mine(), train, val, tmp_path / "run", 0, [saving], epochs=1, raw=False)
    expected = Grader(tmp_path / "run").probabilities(val.images)
    shutil.rmtree(tmp_path / "run")
    wrapped = keras.Sequential([keras.Input((224, 224, 1)), layers.RandomFlip(), model])
    for given in (wrapped, tmp_path / "epoch.keras"):
        np.testing.assert_allclose(Grader(given).probabilities(val.images), expected, atol=1e-5)
    with pytest.raises(KneelabError, match="trained on 96"):
        freezing.freeze(wrapped, train)


def test_training_does_not_make_the_next_models_alike(knees, tmp_path):
    kernels = []
    for number, model in enumerate([mine(), mine()]):
        training.train(model, *knees[:2], tmp_path / str(number), epochs=1)
        kernels.append(keras.Sequential([keras.Input((3,)), layers.Dense(5)]).get_weights()[0])
    assert not np.array_equal(*kernels)


def test_file_is_graded_by_the_command_and_can_start_a_run(knees, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (model := mine(layers.Dense(5, activation="softmax"))).save("mine.keras")
    cv2.imwrite("knee.png", knee := knees[0].images[0])
    assert cli.main(["grade", "knee.png", "--model", "mine.keras", "--csv", "out.csv"]) == 0
    expected = model.predict(knee[None], verbose=0)
    np.testing.assert_allclose(pd.read_csv("out.csv")[PROBABILITIES], expected, atol=1e-4)

    settings = {"start": "mine.keras", "epochs": 1, "learning_rate": 1e-7}
    training.train(RECIPES["fine-tune"], *knees[:2], "run", **settings)
    np.testing.assert_allclose(Grader("run").probabilities([knee]), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mine(shape=(224, 224, 3)), r"takes \(None, 224, 224, 3\)"),
        (lambda: mine(shape=(128, 128, 1)), r"takes \(None, 128, 128, 1\)"),
        (lambda: mine(layers.Dense(10)), r"gives \(10,\)"),
        (lambda: mine(layers.Dense(1, activation="sigmoid")), r"gives \(1,\)"),
        (lambda: mine(layers.Dense(5, activation="sigmoid")), "ends in a sigmoid"),
        (lambda: mine(layers.Dense(5), layers.Activation("relu")), "ends in a relu"),
    ],
)
def test_wrong_shape_is_told_what_is_expected(build, message, knees, tmp_path):
    for use in (Grader, lambda model: training.train(model, *knees[:2], tmp_path)):
        with pytest.raises(KneelabError, match=rf"{message}.*\(224, 224, 1\)"):
            use(build())


def test_code_works_in_memory_and_is_never_run_from_a_file(knees, tmp_path):
    model = mine(layers.Lambda(lambda x: x / 2), layers.Dense(5))
    assert Grader(model).probabilities(knees[0].images[:2]).sum() == pytest.approx(2)
    model.save(tmp_path / "code.keras")
    (tmp_path / "cut.keras").write_bytes((tmp_path / "code.keras").read_bytes()[:500])
    for name in ("code.keras", "cut.keras"):
        with pytest.raises(KneelabError, match="damaged, or holds code"):
            Grader(tmp_path / name)
    with pytest.raises(KneelabError, match="Lambda"):
        training.train(model, *knees[:2], tmp_path / "run")


def test_subclassed_model_is_graded(knees):
    class Mine(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner = mine()

        def call(self, images):
            return self.inner(images)

    model, images = Mine(), knees[0].images[:3]
    expected = softmax(model.inner.predict(images, verbose=0), axis=1)
    np.testing.assert_allclose(Grader(model).probabilities(images), expected, atol=1e-5)


def test_ensemble_gives_each_part_an_equal_say(knees):
    model, images = mine(), knees[0].images[:4]
    for other in ("classroom", "pair"):  # the second has two members, which need preprocessing
        expected = np.mean([Grader(part).probabilities(images) for part in (model, other)], axis=0)
        np.testing.assert_allclose(Grader([model, other]).probabilities(images), expected, 1e-4)
    both = models.load([model, "classroom"])
    grader = Grader([model, "classroom"])
    np.testing.assert_allclose(models.predict(both, images), grader.probabilities(images), 1e-4)
    assert grader.heatmaps(images, [0, 1, 2, 3]).max(axis=(1, 2)) == pytest.approx(1)
    with pytest.raises(KneelabError, match="same images"):
        models.load([model, "pair"])


@pytest.mark.parametrize("where", ["memory", "file"])
def test_it_is_tested_only_frozen(where, knees, tmp_path):
    model, test, path = mine(), knees[2], tmp_path / "mine.keras"
    model.save(path)
    given = model if where == "memory" else path
    with pytest.raises(KneelabError, match="not frozen"):
        freezing.test_grades(given, test)
    freezing.freeze(given, test)
    running = softmax(model.predict(test.images, verbose=0), axis=1).cumsum(axis=1)
    assert list(freezing.test_grades(given, test)) == list((running >= 0.5).argmax(axis=1))
    model.layers[-1].bias.assign_add([1, 0, 0, 0, 0])
    model.save(path)
    with pytest.raises(KneelabError, match="model has changed"):
        freezing.test_grades(given, test)


def test_two_classes_work_from_training_to_the_test(knees, tmp_path):
    train, val, test = (part.two_classes(2) for part in knees)
    assert list(test.grades) == [int(grade >= 2) for grade in knees[2].grades]
    training.train(RECIPES["fine-tune"], train, val, tmp_path / "run", epochs=4, batch_size=8)
    assert results.compare([tmp_path / "run"]).accuracy.iloc[0] > 0.8
    table = Grader(tmp_path / "run").grade(test.images)
    assert list(table.columns[:4]) == ["grade", "p0", "p1", "note"]
    with pytest.raises(KneelabError, match="gives 2 grades"):
        freezing.freeze(tmp_path / "run", knees[2])
    freezing.freeze(tmp_path / "run", test)
    assert np.mean(freezing.test_grades(tmp_path / "run", test) == test.grades) > 0.8
    with pytest.raises(KneelabError, match="5 outputs, for 2"):
        training.train(mine(), train, val, tmp_path / "other")


def test_cross_validation_never_predicts_a_knee_that_it_trained_on(knees, tmp_path):
    model, some = mine(), knees[0]
    before = model.get_weights()
    probabilities = training.cross_validate(model, some, tmp_path, folds=3, epochs=1)
    assert all(map(np.array_equal, before, model.get_weights()))
    times_held_out = np.zeros(len(some))
    for folder in sorted(tmp_path.iterdir()):
        held = ~np.isin(some.hashes(), runs.experience.of_run(folder).train)
        assert not set(some.patients[held]) & set(some.patients[~held])
        expected = Grader(folder).probabilities(some.images[held])
        np.testing.assert_allclose(probabilities[held], expected, atol=1e-5)
        times_held_out += held
    assert (times_held_out == 1).all()


def test_shipped_model_saved_by_keras_loads_again(knees, tmp_path):
    images = knees[0].images[:4]
    for name in ("classroom", "narrow"):
        models.load(name).save(path := tmp_path / f"{name}.keras")
        given, expected = (Grader(model).probabilities(images) for model in (path, name))
        np.testing.assert_allclose(given, expected, atol=1e-5)


PLAIN_KERAS = """
import sys
sys.modules["kneelab"] = None
import keras
images = np.load("images.npy")
for name in sys.argv[1:]:
    given = images if name == "best" else np.stack([*map(preprocess, images)])
    model = keras.saving.load_model(name + ".keras")
    np.save(name, model.predict(given[..., None], verbose=0))
"""


def test_exports_give_the_same_probabilities_without_kneelab(knees, tmp_path, monkeypatch, capsys):
    released = runs.catalogue.SHIPPED.parents[1] / "tests/released_runs"
    sources = {
        "best": "best",
        "pair": "pair",
        "ordinal": str(released / "format-1-whole"),
        "flipped": str(released / "format-2-whole"),
    }
    monkeypatch.chdir(tmp_path)
    np.save("images", images := np.stack([*knees[0].images[:3], 255 - knees[0].images[3]]))
    code = exporting.preprocessing_code()
    for name, source in sources.items():
        assert cli.main(["export", source, f"{name}.keras"]) == 0
        assert (code in capsys.readouterr().out) == (name != "best")
    subprocess.check_call([sys.executable, "-c", code + PLAIN_KERAS, *sources])
    for name, source in sources.items():
        expected = Grader(source).probabilities(images)
        np.testing.assert_allclose(np.load(f"{name}.npy"), expected, atol=1e-4)
    assert cli.main(["export", "classroom", "best.keras"]) == 2  # it replaces nothing
