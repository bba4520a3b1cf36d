import io
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_sample_image
from sklearn.metrics import precision_recall_curve

from kneelab import KneelabError, models, runs, training
from kneelab.commands import cli
from kneelab.explain import gradcam
from kneelab.histology import (
    alignment,
    detection,
    framing,
    generated,
    microscope,
    networks,
    quality,
    studies,
    tissue,
)
from kneelab.histology.scoring import PRACTICE, Scorer, score_files
from kneelab.histology.sections import STRIP, VIEWS
from kneelab.images import geometry
from kneelab.models import imagenet
from kneelab.recipes import RECIPES

ALIGNER = alignment.Aligner()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return generated.write(tmp_path_factory.mktemp("lab") / "slides", mice=20)


@pytest.fixture(scope="module")
def study(table):
    return studies.read(table.parent, table)


def test_mice_are_split_70_15_15_and_the_filter_finds_the_spoiled_sections(study):
    assert study.table.groupby("split").mouse.nunique().to_dict() == {
        "train": 14,
        "val": 3,
        "test": 3,
    }
    spoiled = generated.truth(20).fault
    assert set(spoiled) == {"", *microscope.FAULTS}
    assert np.mean(study.faults().to_numpy() == spoiled) >= 0.98


@pytest.mark.parametrize(
    ("step", "low", "high"), [(4, 0, 25), (5, 25, 50), (6, 50, 75), (7, 75, 100)]
)
def test_erosion_covers_the_share_that_its_grade_names(step, low, high):
    def cartilage_left(severity, seed):
        dyes = tissue.draw(severity, np.random.default_rng(seed)).dyes
        return dyes[:, tissue.LEFT : tissue.RIGHT].any(axis=2).sum()

    for seed in range(4):
        gone, _ = tissue._lesion(step, np.random.default_rng(seed))
        assert low < 100 * np.mean(gone[tissue.LEFT : tissue.RIGHT] == 1) < high
        assert cartilage_left(step, seed) < cartilage_left(step - 1, seed)
        assert cartilage_left(1, seed) == cartilage_left(0, seed)  # grade 0.5 loses stain alone


@pytest.mark.parametrize("seed", range(6))
def test_true_pose_holds_the_cartilage(seed):
    made = microscope.photograph(0, seed)
    assert framing.tilt_of(made.ends[::-1]) == pytest.approx(made.pose[4], abs=0.003)
    red, green, _ = framing.cut(made.picture, made.pose, STRIP).astype(int).transpose(2, 0, 1)
    assert np.mean((red - green > 30)[16:26, 50:142]) > 0.85


@pytest.mark.parametrize("seed", range(6))
def test_boxes_and_poses_agree_with_the_turned_pixels(seed):
    rng, picture = np.random.default_rng(seed), np.full((200, 400, 3), 245, np.uint8)
    pose = np.array([*rng.uniform([170, 80, 100, 20], [230, 120, 250, 50]), rng.uniform(-0.4, 0.4)])
    cv2.fillConvexPoly(picture, (16 * geometry.box(pose)).astype(np.int32), (0, 0, 0), shift=4)
    left, top, width, height = cv2.boundingRect(
        np.uint8(framing.level(picture, pose[4])[..., 0] < 120)
    )
    around = framing.frame(picture.shape, pose[4])
    box = framing.box_in(around, pose)
    np.testing.assert_allclose(box, [left, top, left + width, top + height], atol=2)
    np.testing.assert_allclose(framing.pose_of(around, box), pose, atol=1e-6)


def test_grid_gives_back_the_box_that_it_encodes():
    box = np.array([21.0, 30, 133, 49])
    outputs = detection.encode(box)
    assert outputs[..., 0].sum() == 4
    outputs[..., 0] = 20 * outputs[..., 0] - 10
    np.testing.assert_allclose(detection.decode(outputs), [[*box, 1]], atol=1e-3)


def test_iou_matches_counting_pixels():
    masks, boxes = np.zeros((2, 50, 50), bool), [[5, 10, 30, 20], [12, 14, 45, 40]]
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = True
    assert detection.iou(*boxes) == pytest.approx(masks.all(axis=0).sum() / masks.any(axis=0).sum())
    assert detection.iou([0, 0, 5, 5], [9, 9, 12, 12]) == 0


def test_average_precision_matches_scikit_learn_and_counts_repeats_and_misses():
    rng, box = np.random.default_rng(0), np.array([0, 0, 10, 10])
    hits, chances = rng.random(60) < 0.7, rng.random(60)
    found = [np.array([[*box + 20 * (not hit), p]]) for hit, p in zip(hits, chances, strict=True)]
    precision, recall, _ = precision_recall_curve(hits, chances)
    area = -np.diff(recall) @ np.maximum.accumulate(precision)[:-1]
    assert detection.average_precision(found, [box] * 60) == pytest.approx(area * hits.mean())
    found = [np.array([[*box, 0.9], [*box, 0.8]]), np.array([[*box, 0.7]]), np.zeros((0, 5))]
    assert detection.average_precision(found, [box] * 3) == pytest.approx((1 + 2 / 3) / 3)


def test_shipped_aligner_meets_its_targets_on_sections_of_no_study():
    made = [microscope.photograph(seed % 8, 10_000 + seed) for seed in range(48)]
    pictures = [section.picture for section in made]
    tilts = ALIGNER.tilts(pictures)
    assert np.degrees(np.abs(tilts - [section.pose[4] for section in made])).mean() < 2
    frames = map(framing.frame, [picture.shape for picture in pictures], tilts)
    boxes = list(map(framing.box_in, frames, [section.pose for section in made]))
    assert detection.average_precision(ALIGNER.boxes(pictures, tilts), boxes) >= 0.9
    assert all(ALIGNER.strips(pictures[:2], view)[0].shape == (2, *STRIP, 3) for view in VIEWS)


def test_growth_plate_alone_is_not_taken_for_cartilage():
    made = [microscope.photograph(0, seed, degrees=0) for seed in range(8)]
    below = [section.picture[int(section.pose[1] + section.pose[3]) :] for section in made]
    assert np.isnan(ALIGNER.poses(below)).all()


def test_labs_own_study_trains_and_scores_from_the_command_line(
    table, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    own = ["--images", str(table.parent), "--table", str(table)]
    plans = {
        "cartilage-tilt": [],
        "cartilage-detector": [],
        "oarsi-small": ["--tilt", "cartilage-tilt"],
    }
    for name, more in plans.items():
        monkeypatch.setitem(RECIPES, name, replace(RECIPES[name], epochs=1, optimizer="adam"))
        assert cli.main(["train", name, "--out", name, *own, *more]) == 0
    assert "Left out" in capsys.readouterr().out
    assert runs.read(Path("oarsi-small")).data["tilt"] == str(tmp_path.resolve() / "cartilage-tilt")

    pictures = {
        "blurred": microscope.photograph(fault="blur").picture,
        "good": microscope.photograph(5, 1).picture,
        "temple": load_sample_image("china.jpg"),
    }
    Path("new").mkdir()
    for name, picture in pictures.items():
        cv2.imwrite(f"new/{name}.tif", picture[..., ::-1])
    assert cli.main(["score", "new", "--model", "oarsi-small"]) == 1
    scores = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert scores.grade.notna().tolist() == [False, True, False] and "blur" in scores.note[0]
    assert scores.loc[1, f"p{scores.grade[1]:g}"] == scores.iloc[1, 2:10].max()
    assert cli.main(["grade", "new", "--model", "oarsi-small"]) == 2
    assert score_files(["new/good.tif"], alignment.RUNS / "oarsi-small").note[0] == PRACTICE


def test_scorer_is_tested_on_the_view_that_it_trained_on(study):
    scorer, some = Scorer(alignment.RUNS / "oarsi-whole"), study.split("val").usable()
    np.testing.assert_allclose(
        scorer.probabilities(some), scorer.score(some.pictures()).iloc[:, :8], atol=1e-5
    )


def test_black_corners_and_scale_bar_are_no_fold():
    picture = microscope.photograph().picture
    turned = cv2.warpAffine(picture, cv2.getRotationMatrix2D((200, 90), 6, 1), picture.shape[1::-1])
    turned[-30:-10, 20:120] = 0
    assert quality.fault(turned) == ""


def test_low_picture_is_kept_unless_it_is_lower_than_a_crop():
    picture = microscope.photograph(seed=8, degrees=0).picture
    assert quality.fault(picture[20:110]) == ""
    assert "at least 48 pixels" in quality.fault(picture[40:80, :200])


def test_knee_recipe_refuses_sections(study, tmp_path):
    strips = study[:32].strips("whole")
    with pytest.raises(KneelabError, match="does not suit these images"):
        training.train(RECIPES["classroom"], strips, strips, tmp_path)


@pytest.mark.parametrize(
    ("base", "learned"),
    # torchvision's and Keras's own counts, without the classifier.
    [("vgg16", 14_714_688), ("resnet50", 23_508_032), ("xception", 20_806_952)],
)
def test_papers_backbones_are_whole(base, learned):
    recipe = RECIPES[f"oarsi-{base}"]
    model = models.build(recipe.network, networks.KINDS)
    assert sum(np.prod(w.shape) for w in model.get_layer(base).trainable_weights) == learned
    assert (recipe.optimizer, recipe.learning_rate, model.layers[-2].rate) == ("sgd", 0.001, 0.5)
    assert model.output_shape == (None, 8)


def test_vgg16_also_serves_as_the_regressor():
    assert models.build(RECIPES["cartilage-tilt-vgg16"].network, networks.KINDS).output_shape == (
        None,
        1,
    )


@pytest.mark.skipif(not os.environ.get("KNEELAB_TEST_HUB"), reason="downloads 100 MB")
def test_resnet50_from_the_hub_knows_a_flower():
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    model = models.build(RECIPES["oarsi-resnet50"].network, networks.KINDS)
    imagenet.start(model)
    flower = cv2.resize(load_sample_image("flower.jpg"), (320, 224), interpolation=cv2.INTER_AREA)
    maps = model.get_layer("resnet50")(model.layers[1](np.float32(flower[None])))
    head = load_file(hf_hub_download("timm/resnet50.tv_in1k", "model.safetensors"))
    logits = head["fc.weight"] @ np.mean(maps, axis=(0, 1, 2)) + head["fc.bias"]
    assert 985 in np.argsort(logits)[-3:]  # ImageNet's class "daisy"


def test_heat_on_a_colour_strip_lies_on_the_erosion():
    healthy, worn = (microscope.photograph(step, 8) for step in (0, 6))
    before, after = (
        framing.cut(s.picture, s.pose * alignment.MARGIN, STRIP) for s in (healthy, worn)
    )
    model = alignment.load(alignment.RUNS / "oarsi-small")
    (heat,) = gradcam.heatmaps(model, after[None], [7])
    changed = cv2.absdiff(before, after).mean(axis=(0, 2)) > 8
    assert heat[:, changed].mean() > 2 * heat[:, ~changed].mean()
