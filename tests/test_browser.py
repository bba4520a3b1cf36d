"""The course as a learner meets it: JupyterLab in headless Chromium, on this machine alone."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from kneelab import phantoms

CHROMIUM = os.environ.get("KNEELAB_CHROMIUM") or shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # put every cell on the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
ERRORS = '[data-mime-type$="jupyter.stderr"], [data-mime-type$="jupyter.error"]'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium, or KNEELAB_CHROMIUM")
expect.set_options(timeout=90_000)


@contextmanager
def jupyterlab(folder, **variables):
    """Yields a function that opens a lesson in a new tab."""
    for name, values in SETTINGS.items():
        file = folder / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    places = ["JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JUPYTERLAB_SETTINGS_DIR"]
    environment = os.environ | dict.fromkeys(places, str(folder / "settings")) | variables
    command = [sys.executable, "-m", "kneelab", "lab", "--folder", folder / "lessons", "--"]
    command += ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen(command, env=environment | {"KNEELAB_DATA": "phantoms"})
    try:
        while not (pages := list(folder.glob("settings/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.2)
        running = json.loads(next(pages[0].parent.glob("jpserver-*.json")).read_text())
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

            def open_lesson(name):
                page = browser.new_page()
                place = f"lab/workspaces/w{name[:2]}/tree/{name}.ipynb?token={running['token']}"
                page.goto(running["url"] + place)
                kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
                page.wait_for_function(f"{kernel}?.status == 'idle'", timeout=90_000)
                return page

            yield open_lesson
    finally:
        server.terminate()
        server.wait()


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")


def test_learner_runs_a_lesson_moves_a_slider_uploads_and_answers(tmp_path):
    with jupyterlab(tmp_path) as open_lesson:
        page = open_lesson("19_your_own_study")
        run_all(page)
        expect(page.locator(ERRORS)).to_have_count(0)
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)

        picture = page.locator("img.widget-image")
        before = picture.screenshot()
        address = picture.get_attribute("src")
        page.locator(".noUi-handle").press("ArrowRight")
        expect(page.locator(".widget-readout")).to_have_text("1")
        expect(picture).not_to_have_attribute("src", address)
        assert picture.screenshot() != before

        # Enlarged, to pass the 10 MB that Jupyter takes unless our server extension raises it.
        severe = cv2.resize(phantoms.of_grade(4).image, (2400, 2400)).astype(np.uint16) * 16
        plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1]
        files = {"<i>x.tif": cv2.imencode(".tif", severe, plain)[1].tobytes(), "empty.png": b""}
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Upload X-rays").click()
        chooser.value.set_files(
            [{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()]
        )
        rows = page.locator(".widget-html tbody tr")
        expect(rows).to_contain_text([re.compile(r"<i>x\.tif\s+1\s+[34]\s"), "is empty"])

        cell = page.locator(".jp-CodeCell", has_text="def patients_to_recruit").first
        expect(cell).to_contain_text("Not tried yet")
        for knees, verdict in [(1, "has two knees"), (2, "Correct.")]:
            answer = f"def patients_to_recruit(n, share): return n / share / 0.15 / {knees}"
            cell.locator(".cm-content").fill(f"{answer}\nexercises.check(patients_to_recruit)")
            cell.locator(".cm-content").press("Control+Enter")
            expect(cell.locator(".jp-OutputArea-output p")).to_contain_text(verdict)


def test_lesson_that_would_not_fit_beside_an_open_one_says_what_to_do(tmp_path):
    with jupyterlab(tmp_path, MEM_LIMIT="1200000000") as open_lesson:
        first = open_lesson("02_imbalance")
        run_all(first)
        second = open_lesson("04_build_a_cnn")
        run_all(second)
        expect(second.locator(ERRORS)).to_contain_text("running: 02_imbalance.ipynb")

        first.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        run_all(second)
        expect(second.locator(ERRORS)).to_have_count(0)
        expect(second.locator(".noUi-handle")).to_have_count(1)
