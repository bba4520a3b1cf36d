import subprocess
import sys

import pytest

from kneelab import KneelabError
from kneelab.system import storage

WRITER = """
import sys, pathlib
from kneelab.system import storage
with storage.replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.read()
"""


def halfway_through(path):
    command = [sys.executable, "-c", WRITER, path]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    writer.stdout.readline()
    return writer


def test_a_write_clears_a_killed_ones_draft_and_leaves_a_live_ones(tmp_path):
    (tmp_path / ".mine/work").mkdir(parents=True)
    with halfway_through(tmp_path / "live"), halfway_through(tmp_path / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(f"{storage.DRAFT}*"))) == 2
        with storage.replacing(tmp_path / "a") as outer:
            outer.write_text("a")
            with storage.replacing(tmp_path / "b") as inner:  # this process's own is live too
                inner.write_text("b")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine", "a", "b", "live"]
    assert (tmp_path / "live").read_text() == "theirs"


def test_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), storage.replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_unwritable_place_is_refused_and_the_trial_changes_nothing(tmp_path):
    (file := tmp_path / "table.csv").write_text("old")
    for place in (file, tmp_path, tmp_path / "new/folder/table.csv"):
        storage.refuse_unless_writable(place)
    for place in (file / "run", tmp_path / ("x" * 300)):
        with pytest.raises(KneelabError, match="cannot be written"):
            storage.refuse_unless_writable(place)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"
