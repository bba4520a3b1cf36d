"""JupyterLab in headless Chromium, on this machine alone. conftest offers the fixture."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("KNEELAB_CHROMIUM") or shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # put every cell on the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
ERRORS = '[data-mime-type$="jupyter.stderr"], [data-mime-type$="jupyter.error"]'
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}

expect.set_options(timeout=90_000)


@contextmanager
def _server(folder):
    """`kneelab lab` on a copy of the lessons. Yields its address and token."""
    for name, values in SETTINGS.items():
        file = folder / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    places = ["JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JUPYTERLAB_SETTINGS_DIR"]
    environment = os.environ | dict.fromkeys(places, str(folder / "settings"))
    command = [sys.executable, "-m", "kneelab", "lab", "--folder", folder / "lessons", "--"]
    command += ["--no-browser", "--ip=127.0.0.1", "--port=0"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen(command, env=environment | {"KNEELAB_DATA": "phantoms"})
    try:
        while not list(folder.glob("settings/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        yield json.loads(next(folder.glob("settings/jpserver-*.json")).read_text())
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def open_notebook(tmp_path):
    """A function that opens a lesson, or a new notebook of these code cells, in a new tab.

    >>> page = open_notebook("02_imbalance")
    >>> page = open_notebook("mine", "from kneelab import widgets", "widgets.DownloadButton()")

    Kernels start in tmp_path / "lessons". The server starts at the first call, so set
    variables before that.
    """
    if not CHROMIUM:
        pytest.skip("needs chromium, or KNEELAB_CHROMIUM")
    with ExitStack() as stack:
        server = cache(lambda: stack.enter_context(_server(tmp_path)))
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

        def open_in_tab(name, *code):
            url, token = server()["url"], server()["token"]
            if code:
                cells = [nbformat.v4.new_code_cell(source) for source in code]
                notebook = nbformat.v4.new_notebook(cells=cells, metadata=KERNEL)
                nbformat.write(notebook, tmp_path / f"lessons/{name}.ipynb")
            page, workspace = browser.new_page(), f"w{len(browser.contexts)}"
            page.goto(f"{url}lab/workspaces/{workspace}/tree/{name}.ipynb?token={token}")
            kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
            page.wait_for_function(f"{kernel}?.status == 'idle'", timeout=90_000)
            return page

        yield open_in_tab


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
