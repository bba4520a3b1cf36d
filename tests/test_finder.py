import cv2
import matplotlib.cbook
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from kneelab import KneelabError, grading, models, phantoms
from kneelab.data import finder_examples
from kneelab.data.scenes.canvas import Canvas, bar
from kneelab.grading import finder, search
from kneelab.images import frames, geometry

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


def test_canvas_shows_what_a_cut_at_its_pose_would():
    pose = np.array([0.1, -0.05, 0.7, 0.6, 0.3])
    canvas = Canvas(pose, 64, np.random.default_rng(0))
    ramps = np.indices((200, 200), np.float32)[::-1] / 100 - 1
    in_pixels = pose * (100, 100, 100, 100, 1) + (100, 100, 0, 0, 0)
    for ramp, where in zip(ramps, (canvas.x, canvas.y), strict=True):
        assert geometry.cut(ramp, in_pixels, 64) == pytest.approx(where, abs=1e-3)
    inside = canvas.fill(bar((0.2, 0), (0.2, 0.1))) > 0.5
    assert [canvas.x[inside].mean(), canvas.y[inside].mean()] == pytest.approx([0.2, 0], abs=0.01)


@pytest.mark.parametrize("size", [finder_examples.VIEW, finder_examples.CLOSE_VIEW])
def test_training_targets_undo_the_view(size):
    """Each view, corrected by its target, shows a mark at the place that it has in the crop."""
    marked, rng = np.full((224, 224), 60, np.uint8), np.random.default_rng(0)
    marked[70:90, 62:162] = 255
    examples = [finder_examples.example(marked, rng, size) for _ in range(300)]
    views, targets = map(np.stack, zip(*examples, strict=True))
    moved = np.abs(targets[:, :2]).max(axis=1) > 0.08
    natural = (targets[:, finder_examples.IN_REACH] == 1) & (targets[:, -1] == 0)

    def likeness(sign):
        poses = [geometry.corrected(geometry.whole(views[0]), sign * t[:5]) for t in targets]
        cuts = np.array([geometry.cut(*pair, 56) for pair in zip(views, poses, strict=True)])
        around = np.s_[12:28, 12:44]
        wanted = marked[2::4, 2::4][around].ravel()
        alike = [
            np.corrcoef(cut[around].ravel(), wanted)[0, 1]
            for cut in cuts[moved & natural]
            if np.ptp(cut[around])
        ]
        return np.median(alike)

    assert likeness(1) > 0.6 and likeness(-1) < 0.3
    no_joint = targets[:, finder_examples.IN_REACH] == 0
    assert no_joint.any() and not targets[no_joint, 5:].any()


@pytest.mark.parametrize("seed", range(5))
def test_placed_phantom_is_found_once(seed):
    pose = random_pose(np.random.default_rng(seed))
    ((joint,),) = finder.find([placed(phantoms.draw(seed=seed, posed=False).image, pose)])
    assert (np.abs(geometry.correction(joint.pose, pose)) < [0.06, 0.06, 0.15, 0.25, 0.08]).all()
    assert not joint.note


def on_a_leg(knee):
    """Shafts above and below, and air at both sides."""
    return np.pad(np.pad(knee, ((150, 150), (0, 0)), "edge"), ((0, 0), (70, 70)), "linear_ramp")


def replaced(knee):
    metal = knee.copy()
    for centre in (66, 160):
        cv2.ellipse(metal, (centre, 72), (44, 42), 0, 0, 360, 255, -1)
    metal[20:85, 60:165] = metal[128:140, 26:196] = metal[140:205, 96:128] = 255
    return metal


@pytest.mark.parametrize("side", [0, 1])
def test_replacement_gets_a_note_and_the_other_knee_keeps_its_number(side):
    legs = [on_a_leg(KNEE[:, ::-1]), on_a_leg(KNEE[:, ::-1])]
    legs[side] = on_a_leg(replaced(KNEE))
    (knee,), notes = grading.cut_out([np.hstack(legs), replaced(KNEE)])
    assert (knee.row, knee.number) == (0, 2 - side)
    assert notes == {0: f"Knee {side + 1} from the left: {finder.REPLACED}", 1: finder.REPLACED}
    assert "replacement" in finder.REPLACED


def test_knee_with_a_screw_is_still_graded():
    knees, notes = grading.cut_out([np.where(phantoms.screw(), 255, KNEE).astype(np.uint8)])
    assert len(knees) == 1 and not notes


def test_second_knee_that_is_missed_gets_a_note():
    blurred = cv2.blur(on_a_leg(KNEE[:, ::-1]), (1, 81))
    (knee,), notes = grading.cut_out(
        [
            np.hstack([blurred, on_a_leg(KNEE)]),
        ]
    )
    assert knee.number == 2 and notes == {0: f"Knee 1 from the left: {finder.MISSED}"}
    assert grading.cut_out([np.hstack([0 * blurred, on_a_leg(KNEE)])])[1] == {}


@pytest.mark.parametrize("frame", [0, 30])
def test_joint_that_is_half_out_gets_no_grade(frame):
    leg = on_a_leg(KNEE)
    halves = [leg[:, :215], leg[:, 150:], leg[:262], leg[280:]]
    knees, notes = grading.cut_out([np.pad(half, frame) for half in halves])
    assert not knees and notes[0] == notes[1] == finder.CUT_OFF


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_frame_or_screenshot_leaves_the_crop_as_it_was(grey):
    screen = np.pad(KNEE, ((200, 300), (500, 400)), constant_values=grey)
    screen[:40] = 220
    cv2.putText(screen, "File  Edit  View", (450, 30), 0, 1, 0, 2)
    knees, notes = grading.cut_out([np.pad(KNEE, 20, constant_values=grey), screen])
    assert not notes and [np.array_equal(knee.crop, KNEE) for knee in knees] == [True, True]
    assert knees[1].pose == pytest.approx([611.5, 311.5, 224, 224, 0])


def test_panel_ends_at_the_picture_despite_jpeg():
    framed = np.pad(KNEE, ((21, 50), (35, 13)), constant_values=250)
    saved = cv2.imdecode(cv2.imencode(".jpg", framed, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 0)
    panel, corner = frames.panel(saved, np.array([140, 130, 200, 200, 0]))
    assert panel.shape == KNEE.shape and corner[:2].tolist() == [35, 21]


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


@pytest.mark.parametrize("run", search.RUNS.values())
def test_finder_is_not_a_grader(run):
    with pytest.raises(KneelabError, match="only finds things"):
        grading.Grader(run).grade([KNEE])


def test_finder_of_an_earlier_release_can_still_be_built():
    assert models.build({"kind": "finder"}).count_params() == 413_526
