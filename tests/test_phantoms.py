import numpy as np
import pytest
from scipy.stats import spearmanr

from kneelab import data, grading, phantoms
from kneelab.knees import SPLITS


@pytest.fixture(scope="module")
def classroom():
    return grading.Grader("classroom")


def test_model_trained_on_real_knees_ranks_phantoms_by_grade(classroom):
    knees = data.load("val", raw=True, phantom=True)
    assert (
        spearmanr(knees.grades, classroom.grade(knees.images, cropped=True).grade).statistic >= 0.7
    )


@pytest.mark.parametrize("seed", range(4))
def test_narrowing_the_joint_raises_the_grade(classroom, seed):
    graded = classroom.grade([phantoms.draw(space, seed=seed).image for space in (12, 8, 5, 2)])
    assert graded.grade.is_monotonic_increasing
    assert graded.grade.iloc[-1] >= graded.grade.iloc[0] + 2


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
