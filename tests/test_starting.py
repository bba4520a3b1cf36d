"""`start.py` and `kneelab lab`, on the machines that learners have."""

import importlib.util
import io
import os
import sys
from importlib import metadata
from pathlib import Path

import pytest

from kneelab.commands import cli, lab
from kneelab.system import storage


@pytest.fixture
def launched(monkeypatch):
    """The commands that would have been run."""
    commands = []

    def record(command):
        commands.append(command)
        return 0

    monkeypatch.setattr(lab.os, "execve", lambda program, command, env: record(command))
    monkeypatch.setattr(lab.subprocess, "call", lambda command, **_: record(command))
    monkeypatch.setenv("KNEELAB_DATA", "phantoms")
    return commands


@pytest.fixture
def start():
    spec = importlib.util.spec_from_file_location("start", storage.CHECKOUT / "start.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_jupyterlab_comes_from_the_kernels_own_environment(launched):
    lab.open_course()
    assert launched[0][0] == sys.executable and "jupyterlab" in launched[0]


@pytest.mark.parametrize("machine", ["plain", "snap", "WSL"])
def test_token_is_shown_only_where_the_browser_needs_it(machine, launched, monkeypatch, tmp_path):
    monkeypatch.setattr(lab, "SNAPS", tmp_path if machine == "snap" else tmp_path / "none")
    monkeypatch.delenv("WSL_DISTRO_NAME", raising=False)
    if machine == "WSL":
        monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    lab.open_course()
    assert ("--ServerApp.use_redirect_file=False" in launched[0]) == (machine != "plain")


def test_start_passes_jupyters_own_options_on(start, launched, monkeypatch):
    monkeypatch.setattr(start, "install", lambda: None)
    monkeypatch.setattr(start.signal, "signal", lambda *_: None)
    start.main(["--port", "9000", "--no-browser"])
    cli.main(launched[0][3:])
    assert launched[1][-3:] == ["--port", "9000", "--no-browser"]


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's limit stands in for Windows's")
@pytest.mark.parametrize("spare", [0, -1])
def test_too_long_a_path_is_refused_before_the_install(spare, start, monkeypatch, tmp_path):
    length = os.pathconf(tmp_path, "PC_PATH_MAX") - 1 - start.DEEPEST - len("/.venv") - spare
    root = tmp_path
    while length - len(str(root)) > 200:
        root /= "x" * 100
    (root := root / ("x" * (length - len(str(root)) - 1))).mkdir(parents=True)
    monkeypatch.setattr(start, "ROOT", root)
    monkeypatch.setattr(start, "ENVIRONMENT", root / ".venv")
    if spare < 0:
        with pytest.raises(SystemExit, match="too long a path"):
            start.check_place()
    else:
        start.check_place()
    assert not list(root.iterdir())


def test_no_installed_file_lies_deeper_than_start_allows_for(start):
    names = (
        row.split(",")[0]
        for d in metadata.distributions()
        for row in (d.read_text("RECORD") or "").splitlines()
    )
    longest = max(len(name) for name in names if Path(name).suffix != ".pyc")
    assert len("/Lib/site-packages/") + longest <= start.DEEPEST


def test_name_that_the_output_cannot_spell_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert cli.main(["lab", "--copy-only", "--folder", str(tmp_path / "膝 ü")]) == 0
    assert printed.getvalue().decode("cp1252").strip().endswith(r"\u819d ü")
    assert (tmp_path / "膝 ü" / lab.FIRST_LESSON).exists()
