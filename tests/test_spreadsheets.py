"""Tables that are safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from kneelab.system import spreadsheets


def cells(table):
    spreadsheets.write(table, stream := io.StringIO())
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\n=1"])
@pytest.mark.parametrize("kind", [str, object, "category"])
def test_formula_stays_text_in_any_cell_or_heading(text, kind):
    table = pd.DataFrame({"file": [text], text: [text]}, dtype=kind)
    assert cells(table) == [["file", f"'{text}"], [f"./{text}", f"'{text}"]]


def test_line_break_does_not_start_a_row():
    assert cells(pd.DataFrame({"note": ["a\r=1+1"]})) == [["note"], ["a\n=1+1"]]


def test_everything_else_is_written_as_it_is():
    texts = ["KO-001", "-3.5", "-", "a=b", "'=1+1", "007"]
    numbers = {"tilt": -1.23456789, "grade": pd.array([None], "Int64"), "knee": 2}
    table = pd.DataFrame(dict(zip("abcdef", texts, strict=True)) | numbers)
    assert cells(table)[1] == [*texts, "-1.23456789", "", "2"]


def test_accented_name_is_marked_as_utf8_and_reads_back(tmp_path):
    spreadsheets.write(pd.DataFrame({"file": ["膝 ü.png"]}), target := tmp_path / "t.csv")
    assert target.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(target).file[0] == "膝 ü.png"


def test_full_disk_leaves_the_earlier_table(tmp_path, monkeypatch):
    def fill_up(path, content):
        path.write_text("fi")
        raise OSError("No space left on device")

    (target := tmp_path / "t.csv").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        spreadsheets.write(pd.DataFrame({"file": ["a"]}), target)
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "earlier"
