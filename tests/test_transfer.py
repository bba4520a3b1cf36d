from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from kneelab import KneelabError, data, models, results, training
from kneelab.backend import keras
from kneelab.data import augmentation
from kneelab.models import imagenet, inference, loading, resnet, transfer
from kneelab.recipes import RECIPES

KNEES = np.random.default_rng(0).integers(0, 256, (2, 224, 224), np.uint8)


def test_efficientnet_has_the_papers_size_and_is_scaled_once():
    model = models.build(RECIPES["efficientnet-b5"].network)
    learning = sum(np.prod(weight.shape) for weight in model.trainable_weights)
    assert model.count_params() / 1e6 == pytest.approx(29.05, abs=0.015)
    assert learning / 1e6 == pytest.approx(28.87, abs=0.01)
    joined = next(layer for layer in model.layers if isinstance(layer, keras.layers.Concatenate))
    given = keras.Model(model.inputs[0], joined.output)(KNEES[..., None].astype("float32"))
    body = model.get_layer("efficientnet-b5")
    at_stem = keras.Model(body.input, body.get_layer("stem_conv_pad").input)(given)
    np.testing.assert_allclose(at_stem[..., 2], (KNEES / 255 - 0.449) / 0.226, atol=0.01)


def test_osteoxception_unfreezes_only_its_top_and_gives_probabilities():
    model = models.build(RECIPES["osteoxception"].network)
    body = model.get_layer("xception")
    assert body.count_params() == 20_861_480  # Keras's figure, without the top
    assert body.get_layer("block14_sepconv1").trainable
    assert not body.get_layer("block12_sepconv3").trainable
    head = [layer.filters for layer in model.layers if isinstance(layer, keras.layers.Conv2D)]
    assert head == [512, 256, 128] and len(model.losses) == 3
    assert np.sum(model(KNEES[..., None].astype("float32")), axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "file"),
    [("xception", "xception_weights"), ("efficientnet-b5", "efficientnetb5_notop")],
)
def test_weights_that_cannot_be_had_are_an_error(name, file, monkeypatch):
    def no_network(wanted, *arguments, **options):
        raise Exception(f"URL fetch failure on {wanted}")

    body = keras.Sequential([keras.Input((96, 96, 3)), keras.layers.ReLU()], name=name)
    monkeypatch.setattr("keras.src.utils.file_utils.get_file", no_network)
    with pytest.raises(KneelabError, match=f"could not be downloaded.*{file}"):
        imagenet.start(body)


def test_downloaded_weights_reach_the_backbone(monkeypatch):
    def small(*arguments, **options):
        parts = [keras.layers.Normalization(), keras.layers.Conv2D(2, 3)]
        return keras.Sequential([keras.Input((96, 96, 3)), *parts], name="efficientnet-b5")

    ours, theirs = small(), small()
    theirs.layers[0].adapt(np.ones((1, 96, 96, 3)))
    monkeypatch.setattr(transfer, "backbone", lambda *arguments, **options: theirs)
    imagenet.start(ours)
    assert np.array_equal(ours.layers[1].kernel, theirs.layers[1].kernel)
    assert not ours.layers[0].get_weights()[0].any()


def test_shipped_imagenet_weights_suit_photographs():
    """Each BatchNorm recorded its input's mean on photographs. A wiring fault would miss it."""
    model = resnet.resnet18(224, 224)
    imagenet.start(model)
    photographs = [
        cv2.cvtColor(load_sample_image(f"{name}.jpg"), cv2.COLOR_RGB2GRAY)
        for name in ("china", "flower")
    ]
    given = np.stack([cv2.resize(photograph, (224, 224)) for photograph in photographs])
    last = model.get_layer("layer3.1.bn2")
    scaled = (given - transfer.IMAGENET_MEAN) / transfer.IMAGENET_SPREAD
    means = inference.predict(keras.Model(model.input, last.input), scaled).mean(axis=(0, 1, 2))
    assert np.corrcoef(means, last.moving_mean.numpy())[0, 1] > 0.9


def test_frozen_backbone_is_still_imagenets_after_training(tmp_path):
    frozen, knees = results.run("osteo-frozen").recipe, data.load("val", phantom=True).per_grade(7)
    recipe = replace(frozen, network=frozen.network | {"size": [32, 32]}, epochs=1)
    training.train(recipe, knees, knees, tmp_path)
    expected = resnet.resnet18(32, 32)
    imagenet.start(expected)
    stored = loading.network_in(tmp_path).get_layer("resnet18").get_weights()
    assert all(map(np.array_equal, stored, expected.get_weights()))


@pytest.mark.parametrize("style", augmentation.STYLES)
def test_only_osteoxception_turns_knees_upside_down(style):
    image, rng = (
        np.repeat(np.arange(224, dtype=np.uint8)[:, None], 224, 1),
        np.random.default_rng(0),
    )
    changed = [augmentation.STYLES[style](image, rng, 1) for _ in range(40)]
    inverted = np.mean([result[:112].mean() > result[112:].mean() for result in changed])
    assert 0.3 < inverted < 0.7 if style == "osteoxception" else inverted == 0
    assert len({result.tobytes() for result in changed}) == 40
