"""The page that shows graded knees."""

import base64

import cv2
import numpy as np
import pandas as pd
import pydicom
import pytest
from browser import CHROMIUM, OFFLINE
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from kneelab import grading, phantoms
from kneelab.commands import cli
from kneelab.grading import reports
from kneelab.images import many_files

HEALTHY, SEVERE = (phantoms.of_grade(grade).image for grade in (0, 4))
BOTH = np.hstack([np.pad(knee, ((60, 60), (30, 30)), "edge") for knee in (HEALTHY, SEVERE)])
SECRETS = {"PatientName": "Secretson^Ann", "PatientID": "SECRET-77", "PatientBirthDate": "19510203"}


@pytest.fixture(scope="module")
def grader():
    return grading.Grader("classroom")


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    for name, picture in {"1 both": BOTH, "2 blank": 0 * BOTH, "3 healthy": HEALTHY}.items():
        cv2.imwrite(str(folder / f"{name}.png"), picture)
    (folder / "4 empty.png").touch()
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.ComputedRadiographyImageStorage, "1.2.3"
    scan.set_pixel_data(SEVERE, "MONOCHROME2", 8)
    scan.update(SECRETS)
    scan.save_as(folder / "5 severe.dcm", enforce_file_format=True)
    return folder


@pytest.fixture(scope="module")
def written(films, tmp_path_factory):
    """The page and the table from one command."""
    page, table = (tmp_path_factory.mktemp("out") / name for name in ("r.html", "r.csv"))
    assert cli.main(["grade", str(films), "--report", str(page), "--csv", str(table)]) == 1
    return page, pd.read_csv(table)


def parsed(text):
    return BeautifulSoup(text, "html.parser")


def pixels(image):
    content = base64.b64decode(image["src"].partition(",")[2])
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR).astype(int)


def test_page_says_what_the_table_says(written):
    page, table = parsed(written[0].read_text("utf-8")), written[1]
    assert page.header.code.text == "best" and "Not a medical device" in page.header.text
    assert [name.text for name in page.select(".name")] == list(table.file.unique())
    assert [cell.text for cell in page.select_one(".summary table")("td")] == ["5", "4", "2"]

    knees = table.dropna(subset="grade")
    probabilities = knees[[f"p{grade}" for grade in range(5)]].to_numpy()
    ranges = grading.Grader().likely_grades(probabilities)
    for section, grade, chances, (low, high) in zip(
        page("section"), knees.grade, probabilities, ranges, strict=True
    ):
        assert section.strong.text.startswith(f"Grade {grade:.0f},")
        assert section.span.text.endswith(f" {low} to {high}" if high > low else f" {low} only")
        shown = [int(cell.text.rstrip("%")) for cell in section.select("td:last-child")]
        np.testing.assert_allclose(shown, 100 * chances, atol=0.51)
    reasons = [span.text for span in page.select(".declined .verdict span")]
    assert reasons == list(table.note[table.grade.isna()])


def test_each_knee_has_its_own_box_crop_and_heatmap(written):
    page, table = parsed(written[0].read_text("utf-8")), written[1]
    film, *others = map(pixels, page.article("img"))
    rows, columns = np.nonzero(film[..., 0] - film[..., 2] > 100)  # the boxes' colour
    scale = BOTH.shape[1] / film.shape[1]
    for knee, half in zip(table[:2].itertuples(), (columns < 280, columns >= 280), strict=True):
        middle = (columns[half].min() + columns[half].max()) / 2
        assert scale * middle == pytest.approx(knee.x, abs=4)
        assert scale * rows[half].max() == pytest.approx(knee.y + knee.height / 2, abs=15)

    crops = [knee.crop for knee in grading.cut_out([BOTH])[0]]
    heatmaps = grading.Grader().heatmaps(crops, table.grade[:2].to_numpy(int))
    for crop, heat, plain, coloured in zip(crops, heatmaps, others[::2], others[1::2], strict=True):
        assert np.abs(plain[..., 0] - crop).mean() < 4
        assert np.corrcoef(np.ptp(coloured, axis=2).ravel(), heat.ravel())[0, 1] > 0.7


def test_page_holds_no_dicom_field(written):
    assert not any(secret in written[0].read_text("utf-8") for secret in SECRETS.values())


@pytest.mark.parametrize("only", ["", "4 empty.png"])
def test_report_has_the_table_of_grade_files(only, films, grader):
    report = grading.report_files([films / only], grader)
    pd.testing.assert_frame_equal(report.table, grading.grade_files([films / only], grader))
    assert "is empty" in report._repr_html_()


def test_names_stay_text(grader, tmp_path):
    names = ["<script>a()</script>", '"><img src=x>', "&lt;b&gt; {{ 1 }} 膝"]
    report = grading.report_pictures(dict.fromkeys([*names, "\udce9"], HEALTHY), grader)
    report.save(tmp_path / "r.html")
    page = parsed((tmp_path / "r.html").read_text("utf-8"))
    assert [name.text for name in page.select(".name")] == [*names, r"\udce9"]


def test_joint_without_a_grade_is_shown_beside_the_graded_knee(grader, monkeypatch):
    knees, _ = grading.cut_out([BOTH])
    monkeypatch.setattr(reports, "cut_out", lambda *_: (knees[1:], {0: "A knee replacement"}))
    page = parsed(grading.report_pictures({"a": BOTH}, grader)._repr_html_())
    verdicts = [" ".join(verdict.text.split()) for verdict in page.select(".verdict")]
    assert verdicts[0].startswith("Knee 2: Grade") and verdicts[1:] == [
        "Not graded A knee replacement"
    ]


def test_own_model_of_two_classes_has_no_range_heatmap_or_grade_names():
    from kneelab.backend import keras

    layers = keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2, "softmax")
    model = keras.Sequential([keras.Input((224, 224, 1)), *layers], name="mine")
    page = parsed(grading.report_pictures({"a": SEVERE}, grading.Grader(model))._repr_html_())
    assert page.header.code.text == "mine" and "Kellgren" not in page.header.text
    assert page.section.strong.text in ("Grade 0", "Grade 1") and len(page.section("tr")) == 2
    assert len(page.section("img")) == 1 and "range" not in page.section.text


def test_files_past_a_full_page_are_graded_and_counted_but_not_drawn(films, grader, monkeypatch):
    monkeypatch.setattr(reports, "ON_A_PAGE", 2)
    monkeypatch.setattr(many_files, "BYTES_AT_ONCE", 1)
    report = grading.report_files([films], grader)
    assert report.table.grade.count() == 4 and report.rows.crop.count() == 2
    report.save(file := films.parent / "r.html")
    page = parsed(file.read_text("utf-8"))
    assert len(page("article")) == 2 and "first 2 of the 5 files" in page.text


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium, or KNEELAB_CHROMIUM")
def test_page_fits_a_phone_fetches_nothing_and_filters_by_grade(written):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page, fetched = browser.new_page(viewport={"width": 340, "height": 4000}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address := written[0].as_uri())
        for image in page.locator("img").all():
            expect(image).not_to_have_js_property("naturalWidth", 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        shown = page.locator("article:visible .name")
        page.get_by_label("No grade").check()
        expect(shown).to_contain_text(["2 blank", "4 empty"])
        expect(shown).to_have_count(2)
        page.get_by_label(f"Grade {written[1].grade.iloc[-1]:.0f}").check()
        expect(shown.last).to_contain_text("5 severe")
        expect(shown.filter(has_text="3 healthy")).to_have_count(0)
        assert fetched == [address]
