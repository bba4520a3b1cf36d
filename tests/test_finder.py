import cv2
import matplotlib.cbook
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from kneelab import KneelabError, grading, phantoms
from kneelab.data import finder_examples
from kneelab.grading import finder
from kneelab.images import geometry

KNEE = phantoms.of_grade(4).image


def random_pose(rng):
    return np.array([*rng.uniform(150, 250, 2), *rng.uniform(120, 200, 2), rng.uniform(-0.2, 0.2)])


def placed(knee, pose, size=(400, 400)):
    corners = np.float32([[-0.5, -0.5], [223.5, -0.5], [223.5, 223.5]])
    matrix = cv2.getAffineTransform(corners, np.float32(geometry.corners(pose)[:3]))
    return cv2.warpAffine(knee, matrix, size, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("seed", range(5))
def test_corrections_and_cuts_undo_a_placement(seed):
    rng = np.random.default_rng(seed)
    pose, other = random_pose(rng), random_pose(rng)
    assert geometry.corrected(other, geometry.correction(other, pose)) == pytest.approx(pose)
    smooth = cv2.blur(KNEE, (5, 5))
    assert np.abs(geometry.cut(placed(smooth, pose), pose, 224) - smooth.astype(int)).mean() < 0.7
    assert np.array_equal(geometry.cut(KNEE, geometry.whole(KNEE), 224), KNEE)


def test_training_targets_point_at_the_joint():
    dot, rng = np.full((224, 224), 60, np.uint8), np.random.default_rng(0)
    cv2.circle(dot, (112, 112), 12, 255, -1)
    views, targets = finder_examples.batch([dot] * 60, rng)
    near = (targets[:, 6] == 1) & (np.abs(targets[:, :2]).max(axis=1) < 0.35)
    for view, target in zip(views[near, :, :, 0], targets[near], strict=True):
        x, y = (32 + 64 * target[:2]).astype(int)
        assert min(view.max() - view[y, x], view[y, x] - view.min()) < 0.25 * np.ptp(view)
    assert near.sum() > 20 and not targets[targets[:, 6] == 0, 5].any()


@pytest.mark.parametrize("seed", range(5))
def test_placed_phantom_is_found(seed):
    pose = random_pose(np.random.default_rng(seed))
    (joint,) = finder.search(placed(phantoms.draw(seed=seed, posed=False).image, pose))
    assert (np.abs(geometry.correction(joint.pose, pose)) < [0.06, 0.06, 0.15, 0.25, 0.08]).all()


def test_two_knees_get_a_row_each_from_left_to_right(tmp_path):
    pair = [np.pad(knee, 60, "edge") for knee in (phantoms.of_grade(0).image, KNEE)]
    cv2.imwrite(str(tmp_path / "both.png"), cv2.resize(np.hstack(pair), None, fx=3, fy=3))
    table = grading.grade_files([tmp_path], "classroom")
    assert table.knee.tolist() == [1, 2] and table.file.nunique() == 1
    assert table.x.tolist() == pytest.approx([516, 1548], abs=40)
    assert table.grade[1] >= table.grade[0] + 2


def test_cropped_knee_is_left_whole():
    grader = grading.Grader("classroom")
    found = grader.grade([KNEE])
    assert found[grading.PROBABILITIES].to_numpy() == pytest.approx(grader.probabilities([KNEE]))


def test_other_pictures_are_declined_unless_vouched_for():
    portrait = cv2.imread(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), 0)
    photographs = [load_sample_image(f"{name}.jpg")[..., 1] for name in ("china", "flower")]
    noise = np.random.default_rng(0).integers(0, 256, (224, 224), np.uint8)
    page = cv2.putText(np.full((300, 400), 255, np.uint8), "knee", (40, 170), 0, 4, 0, 9)
    others = [portrait, *photographs, noise, page, np.rot90(KNEE), KNEE[::-1], KNEE[:96]]
    others += [cv2.resize(other, (224, 224)) for other in others[:3]]
    grader = grading.Grader("classroom")
    table = grader.grade(others)
    assert table.grade.isna().all() and table.note.tolist() == [grading.NO_KNEE] * len(others)
    assert table[grading.PROBABILITIES].isna().all(axis=None)
    assert grader.grade([noise], cropped=True).grade.notna().all()


def test_finder_is_not_a_grader():
    with pytest.raises(KneelabError, match="only finds things"):
        grading.Grader(finder.RUN)
