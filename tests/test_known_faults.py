"""Faults that people meet when they do this job with Keras.

Those of Grad-CAM are in test_heatmaps, of scaling twice in test_transfer, of files in test_files,
of class weights in test_statistics, and of widgets and memory in test_browser.
"""

from typing import get_args

import numpy as np
import pytest

from kneelab import data, models
from kneelab.backend import keras
from kneelab.data import augmentation
from kneelab.histology import networks
from kneelab.models import inference, kinds, layers
from kneelab.recipes import RECIPES, Style


@pytest.mark.parametrize("name", ["narrow", "classroom", "osteoxception", "oarsi-xception"])
def test_batch_norm_keeps_up_with_a_short_run(name):
    parts = layers.all_of(models.build(RECIPES[name].network, kinds.KINDS | networks.KINDS))
    assert {x.momentum for x in parts if isinstance(x, keras.layers.BatchNormalization)} == {0.9}


@pytest.mark.parametrize("style", get_args(Style))
def test_augmented_images_do_not_turn_white_or_black(style):
    grey, rng = np.full((48, 96, 3), 128, np.uint8), np.random.default_rng(0)
    image = grey if style == "other lab" else grey[..., 0]
    augment = (augmentation.STYLES | networks.KINDS["scorer"].styles)[style]
    means = [augment(image, rng, 1).mean() for _ in range(50)]
    assert min(means) > 40 and max(means) < 215


def test_a_turn_is_in_degrees():
    line = np.zeros((224, 224), np.uint8)
    line[111:113, 40:184] = 255
    rows, columns = np.nonzero(augmentation.transform(line, degrees=10) > 127)
    assert abs(np.degrees(np.arctan(np.polyfit(columns, rows, 1)[0]))) == pytest.approx(10, abs=0.3)


def test_predictions_come_back_in_the_images_order():
    model = keras.Sequential([keras.Input((4, 4, 1)), keras.layers.GlobalAveragePooling2D()])
    levels = np.random.default_rng(0).permutation(100).astype(np.uint8)
    images = np.broadcast_to(levels[:, None, None], (100, 4, 4))
    assert inference.predict(model, images, flip=True)[:, 0].tolist() == levels.tolist()


def test_images_stay_uint8_and_on_disk():
    images = data.load("val", raw=False, phantom=True).images
    assert images.dtype == np.uint8 and isinstance(images.base, np.memmap)
