import numpy as np
import pytest

from kneelab import chen, data, grading, pipelines, results

pytestmark = pytest.mark.skipif(chen.locate() is None, reason="needs the real X-rays")


def test_images_are_the_published_ones_in_the_tables_order():
    chen.verify(chen.locate())
    knees, table = data.load("val", raw=True), results.knees("val")
    assert knees.grades.tolist() == table.grade.tolist()
    np.testing.assert_allclose(knees.images.mean(axis=(1, 2)), table.brightness, atol=0.051)


@pytest.mark.parametrize("name", pipelines.shipped())
@pytest.mark.parametrize("split", ["val", "test"])
def test_shipped_weights_give_the_shipped_predictions(name, split):
    graded = grading.Grader(name).grade(data.load(split, raw=True).images[::50])
    expected = results.probabilities(name, split)[::50]
    np.testing.assert_allclose(graded[grading.PROBABILITIES], expected, atol=2e-3)
