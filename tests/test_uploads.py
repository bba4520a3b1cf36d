"""The upload button."""

import io
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from browser import ERRORS, run_all
from playwright.sync_api import expect

from kneelab import datasets, grading, phantoms
from kneelab.grading import reports
from kneelab.widgets import Uploader

HEALTHY, SEVERE = (cv2.imencode(".png", phantoms.of_grade(g).image)[1].tobytes() for g in (0, 4))


@pytest.fixture
def uploader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Uploader(grading.Grader("classroom"))


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_files_and_zips_are_graded_and_stay_in_their_folder(uploader):
    archive = zipped({"x\\k.png": SEVERE, "__MACOSX/._k.png": b"x"})
    uploader.receive({"../../a.png": HEALTHY, "all.ZIP": archive, "cut.zip": archive[:99]})
    table = uploader.table
    names = [Path(file).relative_to(uploader.path).as_posix() for file in table.file]
    assert names == ["a.png", "all.ZIP/x/k.png", "cut.zip"]
    assert table.grade.notna().tolist() == [True, True, False]
    assert "not a whole zip" in uploader.view.value


def test_files_of_one_name_are_all_kept_even_after_a_restart(uploader):
    sent = {"name": "image.png", "type": "", "size": 0, "last_modified": 0}  # as a browser does
    uploader.button.set_state({"value": [sent | {"content": each} for each in (HEALTHY, SEVERE)]})
    (later := Uploader(uploader.grader)).receive({"image.png": b""})
    assert [Path(file).read_bytes() for file in uploader.table.file] == [HEALTHY, SEVERE]
    assert [file.read_bytes() for file in later.path.iterdir()] == [b""]


def test_large_zip_gets_a_summary_and_its_whole_report_in_a_file(uploader):
    uploader.receive({"&lt;.zip": zipped({f"{number}.png": SEVERE for number in range(9)})})
    assert uploader.path == Path("uploads/batch/&lt;.zip") and "&amp;lt;" in uploader.message.value
    assert uploader.view.value.count("<article") == reports.IN_A_NOTEBOOK < 9
    assert Path("uploads/batch.html").read_text("utf-8").count("<article") == 9
    assert pd.read_csv("uploads/batch.csv").grade.count() == 9


@pytest.mark.parametrize("as_zip", [True, False])
def test_upload_is_read_as_a_dataset(as_zip, uploader):
    labels = pd.DataFrame({"file": [f"{name}.png" for name in "abcdefghij"], "grade": [0, 4] * 5})
    files = dict.fromkeys(labels.file, HEALTHY)
    files["labels.csv"] = labels.assign(patient=range(10)).to_csv(index=False).encode()
    uploader.receive({"mine.zip": zipped(files)} if as_zip else files)
    assert datasets.read(uploader.path).grade.tolist() == [0, 4] * 5


def test_folder_that_cannot_be_written_gets_a_message(uploader):
    Path("uploads").touch()
    uploader.receive({"a.png": HEALTHY})
    assert "cannot be written" in uploader.view.value and uploader.path is None


def test_first_lesson_shows_an_upload_as_the_command_grades_it(open_notebook, tmp_path):
    page = open_notebook("00_start_here")
    run_all(page)
    # Enlarged, to pass the 10 MB that Jupyter takes unless our server extension raises it.
    severe = cv2.resize(phantoms.of_grade(4).image, (2400, 2400)).astype(np.uint16) * 16
    plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    files = {"&lt;$x$.tif": cv2.imencode(".tif", severe, plain)[1].tobytes(), "empty.png": b""}
    expect(button := page.get_by_role("button", name="Upload X-rays")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        button.click()
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()])

    shown = page.locator(".widget-html article")
    expect(shown).to_contain_text(["&lt;$x$.tif", "is empty"])
    expected = grading.grade_files([tmp_path / "lessons/uploads/batch/&lt;$x$.tif"]).iloc[0]
    expect(shown.first.locator("strong")).to_contain_text(f"Grade {expected.grade}")
    expect(shown.first.locator("tr").last).to_contain_text(f"{expected.p4:.0%}")
    expect(page.locator(ERRORS)).to_have_count(0)
