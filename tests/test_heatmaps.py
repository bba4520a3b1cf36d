import cv2
import numpy as np
import pytest

from kneelab import models
from kneelab.backend import keras
from kneelab.explain import gradcam, sanity
from kneelab.recipes import RECIPES

L = keras.layers
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 16, 16), np.uint8)


def parts():
    keras.utils.set_random_seed(3)
    body = [L.Rescaling(1 / 255), L.Conv2D(4, 3, padding="same", activation="relu")]
    body += [L.Conv2D(6, 3, 2, padding="same"), L.ReLU()]
    return body, [L.GlobalAveragePooling2D(), L.Dense(3, activation="softmax")]


def chained(steps):
    x = image = keras.Input((16, 16, 1))
    for step in steps:
        x = step(x)
    return keras.Model(image, x)


@pytest.mark.parametrize(
    "assemble",
    [
        lambda body, head: chained(body + head),
        lambda body, head: keras.Sequential([keras.Input((16, 16, 1)), *body, *head]),
        lambda body, head: chained([chained(body), *head]),
        lambda body, head: chained([keras.Sequential([chained(body), head[0]]), head[1]]),
    ],
    ids=["flat", "sequential", "nested", "nested twice"],
)
def test_gradcam_matches_the_closed_form(assemble):
    """After average pooling and a softmax, the weights follow from the Dense kernel alone."""
    body, head = parts()
    model = assemble(body, head)
    maps = chained(body).predict_on_batch(IMAGES[..., None])
    probabilities, kernel = model.predict_on_batch(IMAGES[..., None]), head[1].get_weights()[0]
    for grade in range(3):
        heat = gradcam.heatmaps(model, IMAGES, [grade] * 2)
        for got, features, p in zip(heat, maps, probabilities, strict=True):
            cam = cv2.resize((features @ (kernel[:, grade] - kernel @ p)).clip(0), (16, 16))
            np.testing.assert_allclose(got, cam / (cam.max() or 1), atol=1e-3)
    assert not any("call" in vars(layer) for layer in gradcam.leaves(model))


def spot_detector(model):
    """Give a model weights under which grade 0 means "there is something bright"."""
    for layer in gradcam.leaves(model):
        if isinstance(layer, L.Conv2D):
            layer.kernel.assign(np.full(layer.kernel.shape, 1 / np.prod(layer.kernel.shape[:3])))
        elif isinstance(layer, L.Dense):
            layer.kernel.assign(np.zeros(layer.kernel.shape) + np.eye(1, layer.units) / 10)
    return model


def two_calls(shared):
    def tower():
        return keras.Sequential([L.Conv2D(2, 3, padding="same"), L.GlobalAveragePooling2D()])

    image, first = keras.Input((224, 224, 1)), tower()
    x = L.Rescaling(1 / 255)(image)
    towers = [first(x[:, :, :112]), (first if shared else tower())(x[:, :, 112:][:, :, ::-1])]
    return keras.Model(image, L.Dense(2, activation="softmax")(L.Concatenate()(towers)))


BUILDS = {
    "stacked halves": lambda: models.mirrored_cnn(80, 208, (16, 5, 2), [(16, 1)]),
    "tower called twice": lambda: two_calls(shared=True),
    "two towers": lambda: two_calls(shared=False),
}


@pytest.mark.parametrize(
    ("build", "column"),
    [(name, 190) for name in BUILDS] + [("stacked halves", 40), ("tower called twice", 40)],
)
def test_heat_lands_on_the_evidence(build, column):
    image = np.zeros((1, 224, 224), np.uint8)
    image[0, 94:106, column - 6 : column + 6] = 255
    heat = gradcam.heatmaps(spot_detector(BUILDS[build]()), image, [0])[0]
    centre = [np.average(axis, weights=heat) for axis in np.indices(heat.shape)]
    assert centre == pytest.approx([100, column], abs=5)


def test_field_of_view_is_the_crop():
    expected = np.zeros((224, 224), bool)
    expected[54:182] = True
    assert (gradcam.field_of_view(models.build(RECIPES["narrow"].network)) == expected).all()


def test_occlusion_and_deletion_find_the_evidence():
    model = spot_detector(BUILDS["stacked halves"]())
    image, view = np.zeros((224, 224), np.uint8), gradcam.field_of_view(model)
    image[104:128, 48:72] = 255
    heat = sanity.occlusion([model], image, 0, view)
    assert image.ravel()[heat.argmax()] == 255
    guided, misled = (sanity.deletion_curve([model], image, 0, h, view) for h in (heat, -heat))
    assert guided[0] == misled[0] == pytest.approx(misled[-1])
    assert sanity.area(guided) < sanity.area(misled) - 0.005


def test_erasing_takes_the_hottest_share_of_the_view():
    image = np.zeros((224, 224), np.uint8)
    image[:56] = 200
    heat = sanity.random_map(np.random.default_rng(0))
    erased = sanity.erase(image, heat, sanity.BAND, np.array([0, 0.25])) == 50
    assert not erased[0].any() and not erased[1][~sanity.BAND].any()
    assert erased[1].sum() == sanity.BAND.sum() / 4
    assert heat[erased[1]].min() >= heat[sanity.BAND & ~erased[1]].max()


def test_area_and_share_of_simple_cases():
    assert sanity.area(np.linspace(1, 0, 11)) == pytest.approx(0.5)
    assert sanity.share(np.ones((224, 224)), sanity.BAND) == pytest.approx(0.31, abs=0.005)


def test_randomising_does_not_bring_back_a_runs_starting_weights():
    keras.utils.set_random_seed(0)
    model = BUILDS["stacked halves"]()
    reset = next(sanity.randomised(model, seed=0))
    assert not np.allclose(reset.layers[-1].kernel, model.layers[-1].kernel)


def test_randomising_goes_top_down_and_spares_the_original():
    model = spot_detector(BUILDS["stacked halves"]())

    def kernels(model):
        return [layer.kernel.numpy() for layer in gradcam.leaves(model) if hasattr(layer, "kernel")]

    trained = kernels(model)
    kept = [list(map(np.array_equal, kernels(copy), trained)) for copy in sanity.randomised(model)]
    assert kept == [[layer < left for layer in range(4)] for left in (3, 2, 1, 0)]
    assert all(map(np.array_equal, kernels(model), trained))
