import numpy as np
import pytest

from kneelab import data, results
from kneelab.audit import label_noise, outliers

GRADES = np.arange(200) % 5


def test_flipping_moves_the_share_asked_for_and_stays_on_the_scale():
    noisy = label_noise.flipped(GRADES, share=0.3, steps=2)
    assert np.bincount(np.abs(noisy - GRADES)).tolist() == [140, 0, 60]
    assert (noisy.min(), noisy.max()) == (0, 4)


@pytest.fixture
def table():
    beliefs = np.random.default_rng(0).dirichlet(np.ones(5), 200) / 5 + 0.8 * np.eye(5)[GRADES]
    return label_noise.relabelling(label_noise.flipped(GRADES, 0.1, 1), beliefs)


def test_planted_mistakes_are_put_right(table):
    assert not table.doubted[table.recorded == GRADES].any()
    assert (table.cleaned != GRADES).sum() <= 3


def test_autoencoder_flags_what_is_not_like_the_rest():
    images = np.tile(data.load("val", phantom=True).images, (3, 1, 1))
    images[7] = images[7].T
    assert outliers.errors(images).argmax() == 7


def test_study_keeps_the_recorded_labels():
    assert results.study("labels").recorded.tolist() == results.knees().grade.tolist()
