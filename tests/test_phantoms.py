import numpy as np
import pytest
from scipy.stats import spearmanr

from kneelab import data, grading, phantoms
from kneelab.knees import SPLITS


@pytest.fixture(scope="module")
def classroom():
    return grading.Grader("classroom")


def test_model_trained_on_real_knees_ranks_phantoms_by_grade(classroom):
    knees = data.load("val", phantom=True)
    assert (
        spearmanr(knees.grades, classroom.grade(knees.images, cropped=True).grade).statistic >= 0.7
    )


@pytest.mark.parametrize("seed", range(4))
def test_narrowing_the_joint_raises_the_grade(classroom, seed):
    def expected_grades(spaces, hardening):
        drawn = [phantoms.draw(s, sclerosis=hardening * (12 - s), seed=seed).image for s in spaces]
        return classroom.probabilities(drawn) @ np.arange(5)

    # A gap under 4 pixels counts only with sclerosis, a limit that the model card states.
    alone, with_sclerosis = expected_grades((12, 8, 5), 0), expected_grades((12, 8, 5, 2), 0.1)
    assert np.diff(alone).min() > 0 and np.ptp(alone) > 1
    assert np.diff(with_sclerosis).min() > 0 and np.ptp(with_sclerosis) > 1.5


@pytest.mark.parametrize("lesion", ["osteophytes", "sclerosis"])
@pytest.mark.parametrize("mirror", [False, True])
def test_mask_lies_where_the_lesion_changes_the_image(lesion, mirror):
    healthy, ill = (phantoms.draw(**{lesion: size}, seed=5, mirror=mirror) for size in (0, 1))
    assert not healthy.lesions.any()
    change = ill.image.astype(float) - healthy.image
    assert change[ill.masks[lesion]].mean() > 10 > 1 > np.abs(change[~ill.masks[lesion]]).mean()


def test_narrowing_mask_is_on_the_side_that_narrows():
    knee = phantoms.draw(2, mirror=True)
    assert 20 < np.nonzero(knee.masks["narrowing"])[1].mean() < 90


def test_splits_share_no_patient():
    patients = [patient for split in SPLITS for _, patient, _ in phantoms.cohort(split)]
    assert len(set(patients)) == len(patients) / 2
