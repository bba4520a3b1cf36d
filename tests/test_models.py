import numpy as np
import pytest

from kneelab import backend, models, phantoms
from kneelab.backend import keras
from kneelab.models import inference, layers
from kneelab.recipes import RECIPES
from kneelab.training import muon

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 224, 224), np.uint8)


@pytest.mark.parametrize(("width", "count"), [("narrow", 1_175_845), ("wide", 2_641_589)])
@pytest.mark.parametrize("size", ["", "-224", "-quick"])
def test_parameter_counts_are_the_published_ones(width, count, size):
    assert models.build(RECIPES[width + size].network).count_params() == count


@pytest.mark.parametrize("ordinal", [False, True])
def test_mirrored_cnn_gives_probabilities_that_ignore_side_and_batch(ordinal):
    model = models.build(RECIPES["classroom"].changed(ordinal=ordinal).network)
    together = inference.predict(model, IMAGES)
    assert together.min() >= 0 and together.sum(axis=1) == pytest.approx(1)
    assert np.ptp(together, axis=0).max() > 1e-4
    assert inference.predict(model, IMAGES[:, :, ::-1]) == pytest.approx(together, abs=1e-6)
    assert inference.predict(model, IMAGES[1:2]) == pytest.approx(together[1:2], abs=1e-6)


def test_fast_batch_norm_trains_and_predicts_as_keras_does():
    rng = np.random.default_rng(0)
    maps, targets = rng.normal(2, 3, (2, 4, 3, 3, 16)).astype("float32")
    weights = []
    for layer in (layers.FastBatchNorm(), keras.layers.BatchNormalization(momentum=0.9)):
        convolution = keras.layers.Conv2D(16, 1, kernel_initializer=keras.initializers.HeNormal(0))
        model = keras.Sequential([convolution, layer])
        model.compile(keras.optimizers.SGD(0.5), "mse")
        for _ in range(3):
            model.train_on_batch(maps, targets)
        arrays = [*model.get_weights(), model.predict_on_batch(maps)]
        weights.append(np.concatenate([array.ravel() for array in arrays]))
    np.testing.assert_allclose(*weights, atol=1e-4)


def test_coral_loss_is_the_sum_of_four_yes_or_no_losses():
    probabilities = np.array([[0.1, 0.2, 0.4, 0.2, 0.1]], "float32")
    loss = layers.coral_loss(np.eye(5, dtype="float32")[[2]], probabilities)
    assert float(loss[0]) == pytest.approx(-np.log([0.9, 0.7, 1 - 0.3, 1 - 0.1]).sum(), abs=1e-5)


def test_orthogonalising_approaches_the_polar_factor():
    matrix = np.random.default_rng(0).normal(size=(144, 16)) * np.geomspace(1, 10, 16)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    result = np.asarray(muon.orthogonalise(matrix.astype("float32")))
    assert left.T @ result @ right.T == pytest.approx(np.eye(16), abs=0.35)


def test_muon_takes_keras_own_muons_step_on_the_flattened_kernel():
    """Keras's Muon treats matrices only, so it is given each kernel as one."""
    rng = np.random.default_rng(0)
    start, *gradients = rng.normal(size=(4, 3, 3, 4, 8)).astype("float32")
    kernel, matrix = keras.Variable(start), keras.Variable(start.reshape(-1, 8), name="dense")
    ours = muon.ConvMuon(learning_rate=0.01, weight_decay=1e-9)
    theirs = keras.optimizers.Muon(
        0.01 * muon.RATE_FACTOR, weight_decay=0, momentum=0.9, ns_steps=3, rms_rate=None
    )
    for gradient in gradients:
        ours.apply([keras.ops.convert_to_tensor(gradient)], [kernel])
        theirs.apply([keras.ops.convert_to_tensor(gradient.reshape(-1, 8))], [matrix])
    assert np.abs(kernel - start).mean() > 0.01
    np.testing.assert_allclose(kernel, np.reshape(matrix, start.shape), atol=1e-4)


def test_muon_leaves_other_weights_to_adamw():
    start, gradient = np.random.default_rng(0).normal(size=(2, 6, 5)).astype("float32")
    weights = [keras.Variable(start), keras.Variable(start)]
    for kind, weight in zip((muon.ConvMuon, keras.optimizers.AdamW), weights, strict=True):
        kind(learning_rate=0.1, weight_decay=0.5).apply(
            [keras.ops.convert_to_tensor(gradient)], [weight]
        )
    np.testing.assert_array_equal(*weights)
    assert np.abs(weights[0] - start).mean() > 0.05


def test_precision_does_not_outlast_its_block():
    with backend.precision("mixed_bfloat16"):
        assert keras.layers.ReLU().compute_dtype == "bfloat16"
    assert keras.layers.ReLU().compute_dtype == "float32"


@pytest.mark.parametrize("recipe", ["classroom", "resnet-varied"])
def test_negatives_and_exposure_make_no_difference(recipe):
    model, knee = models.load(recipe), phantoms.of_grade(2).image
    changed = np.stack([knee, 255 - knee, 0.6 * knee + 30, knee[:, ::-1]])
    assert np.ptp(inference.predict(model, changed), axis=0).max() < 2e-3
    assert keras.models.clone_model(model, recursive=True).count_params() == model.count_params()
