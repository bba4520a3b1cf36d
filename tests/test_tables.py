"""A lab's table, as spreadsheets save it."""

import re

import cv2
import numpy as np
import pandas as pd
import pytest

from kneelab import KneelabError
from kneelab.data import splitting
from kneelab.datasets import tables
from kneelab.histology import studies

CLEAN = """file,mouse,split,rater a,rater b,rater c
a1.png,m1,train,0.5,0.5,1
a2.png,m1,train,6,5,6
b.png,m2,val,0,0,0
c.png,m3,test,2,3,3
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "slides").mkdir()
    for name in ("a1", "a2", "b", "c"):
        cv2.imwrite(str(tmp_path / f"slides/{name}.png"), np.zeros((100, 200, 3), np.uint8))

    def read(text, encoding="utf-8"):
        (tmp_path / "scores.csv").write_bytes(text.encode(encoding))
        return studies.read(tmp_path, tmp_path / "scores.csv")

    return read


def test_clean_table(read):
    table = read(CLEAN).table
    assert table.grade.tolist() == [1, 7, 0, 4] and table.index.tolist() == [2, 3, 4, 5]
    assert [file.name for file in table.file] == ["a1.png", "a2.png", "b.png", "c.png"]


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "upper case": CLEAN.upper(),
    "one mouse in two cases": CLEAN.replace("a2.png,m1,train", "A2.PNG,M1,Training"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "a title": "Scores; spring, 2026,,,,\n\n" + CLEAN,
    "a title and semicolons": "sep=;\nScores, all;;\n" + CLEAN.replace(",", ";"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing zeros": CLEAN.replace("0.5", "0.50").replace(",6", ",6.0"),
    "Windows paths": CLEAN.replace("b.png", "slides\\b.png"),
    "whole paths": CLEAN.replace("b.png", "C:\\Users\\me\\slides\\b.png"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ";"),
    "no suffixes": CLEAN.replace(".png", ""),
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_table_reads_as_the_clean_one(way, read):
    clean, saved = (read(text).table.reset_index(drop=True) for text in (CLEAN, SAVED[way]))
    pd.testing.assert_frame_equal(saved, clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6,5,6", "6,7,6", "row 3: rater b '7' is off the scale"),
        ("6,5,6", "6,1.5,6", "row 3: rater b '1.5' is off the scale"),
        ("6,5,6", "6,,6", "row 3: rater b is empty"),
        ("6,5,6", "6,bad,6", "row 3: rater b 'bad' is not a number"),
        ("b.png", "lost.png", "row 4: file 'lost.png' is not among"),
        ("b.png", "../b.png", "row 4: file '../b.png' is not among"),
        ("b.png", "A1.png", "row 4: file 'A1.png' is listed twice"),
        ("m3", "M1", "row 5: mouse 'M1' is in test here, and in train"),
        ("m3", "", "row 5: mouse is empty"),
        (",test", ",holdout", "row 5: split 'holdout' is not"),
        ("0.5,0.5", "0,5,0.5", "row 2: there are more cells"),
        ("mouse", "animal", "no header row with the columns file, mouse"),
        ("rater b", "Rater A", "two columns called 'rater a'"),
        ("m3", "M001", "row 5: mouse 'M001' is in test here"),
        ("m3", "1.23457E+11", "row 5: .* was rounded"),
        ("m2", '"m2', "row 4: a quotation mark"),
        ("6,5,6", '6,"1,000",6', "row 3: .* may be thousands"),
        ("split", "set", "rename the column 'set' to split"),
        ("rater c", "score_max", "is 'score_max' one rater's"),
        ("rater c", "rater", "is 'rater' one rater's"),
        ("b.png", "other/a1.png", "row 4: .* is not among"),
        ("rater", "person", "has no scores"),
    ],
)
def test_mistake_is_named_with_its_row(old, new, message, read):
    with pytest.raises(KneelabError, match=message):
        read(CLEAN.replace(old, new))


def test_decimal_comma_cannot_slide_into_an_empty_column(read):
    with pytest.raises(KneelabError, match="row 2: there are more cells"):
        read(CLEAN.replace("rater c", "rater c,").replace("0.5,0.5", "0,5,0.5"))


def test_rows_are_numbered_as_the_spreadsheet_shows_them(read):
    with pytest.raises(KneelabError, match="row 6:"):
        read("Title\n\n" + CLEAN.replace("0,0,0", "0,9,0"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_get_the_way_out(encoding, read):
    with pytest.raises(KneelabError, match="CSV UTF-8"):
        read("Größe\n" + CLEAN, encoding)


def test_huge_table_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(KneelabError, match="the limit for a table"):
        read(CLEAN)


def test_name_that_fits_two_images_is_refused(read, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.png").write_bytes((tmp_path / "slides/b.png").read_bytes())
    with pytest.raises(KneelabError, match=r"row 4: .* fits several"):
        read(CLEAN)
    assert len(read(CLEAN.replace("b.png", "more/b.png"))) == 4


def test_ties_are_handed_back_until_there_is_a_consensus(read):
    tied = CLEAN.replace("2,3,3", "2,3,4")
    assert read(tied).ties().iloc[:, 1:].to_dict("split")["data"] == [[2, 3, 4]]
    with pytest.raises(KneelabError, match="row 5: no score has a majority"):
        read(tied).strips()
    settled = read(tied.replace("rater c", "rater c,consensus").replace("3,4", "3,4,4"))
    assert settled.ties().empty and settled.table.grade.tolist() == [1, 7, 0, 5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("10,20,,", "need all of x1"),
        (",,,,1,2,3,4", "needs end points"),
        ("10,20,190,30,50,9,40,30", "box is empty"),
        ("10,20,190,30,500,9,900,30", "outside the picture"),
    ],
)
def test_impossible_places_are_refused(cells, message, read):
    text = CLEAN.replace("rater c", "rater c,x1,y1,x2,y2,left,top,right,bottom")
    with pytest.raises(KneelabError, match=f"row 4: .*{message}"):
        read(text.replace("0,0,0", f"0,0,0,{cells}")).poses()


@pytest.mark.parametrize("seed", range(5))
def test_split_keeps_each_mouse_whole_whatever_the_rows_order(seed):
    rng = np.random.default_rng(seed)
    mice = np.repeat(np.arange(200), rng.integers(1, 7, 200))
    splits = pd.Series(splitting.by_group(mice))
    assert (splits.groupby(mice).nunique() == 1).all()
    counts = splits.groupby(mice).first().value_counts()
    assert counts.to_dict() == {"train": 140, "val": 30, "test": 30}
    order = rng.permutation(len(mice))
    assert (splitting.by_group(mice[order]) == splits[order]).all()
