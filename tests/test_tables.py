"""A lab's table, as spreadsheets save it."""

import re
import zipfile
from string import ascii_uppercase

import cv2
import numpy as np
import pandas as pd
import pytest

from kneelab import KneelabError
from kneelab.data import splitting
from kneelab.datasets import sheets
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
    "other names": CLEAN.replace("file,mouse,split", "File Name,AnimalID,Data split"),
    "a remark in the header": CLEAN.replace("mouse", "Mouse no. (ear tag)"),
    "set, with dev": CLEAN.replace("split", "set").replace("val", "dev"),
    "the scale's name in a cell": CLEAN.replace("6,5,6", "OARSI 6,Grade 5,6"),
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
        ("mouse", "cage", "no column for the mouse. If it is one of 'file', 'cage', "),
        ("file,mouse", "a,b", "no header row with the columns file, mouse"),
        ("mouse,split", "Animal,Mouse ID", "which of 'Animal', 'Mouse ID' is the mouse"),
        ("m3", "#N/A", "row 5: mouse is empty"),
        ("rater b", "Rater A", "two columns called 'rater a'"),
        ("m3", "M001", "row 5: mouse 'M001' is in test here"),
        ("m3", "1.23457E+11", "row 5: .* was rounded"),
        ("m2", '"m2', "row 4: a quotation mark"),
        ("6,5,6", '6,"1,000",6', "row 3: .* may be thousands"),
        ("rater c", "score femur", "is 'score femur' one rater's"),
        ("rater c", "Score", "is 'Score' one rater's"),
        ("rater c", "Rater Max", "is 'Rater Max' one rater's"),
        ("rater c", "score_max", "is 'score_max' one rater's"),
        ("rater c", "rater", "is 'rater' one rater's"),
        ("b.png", "other/a1.png", "row 4: .* is not among"),
        ("rater", "person", "has no scores"),
    ],
)
def test_mistake_is_named_with_its_row(old, new, message, read):
    with pytest.raises(KneelabError, match=message):
        read(CLEAN.replace(old, new))


def with_column(name, *cells, text=CLEAN):
    return "\n".join(map(",".join, zip(text.splitlines(), [name, *cells], strict=True)))


@pytest.mark.parametrize("name", ["Consensus score", "consensus_grade", "Final score"])
def test_consensus_is_used_under_its_usual_names(name, read):
    study = read(with_column(name, "NA", "5", "", "2"))
    assert study.table.grade.tolist() == [1, 6, 0, 3]
    assert f"{name!r} as consensus. Ignored: none" in study.describe()


@pytest.mark.parametrize("name", ["score avg", "Mean score", "rater a notes", "set", "weight"])
def test_column_that_is_no_rater_is_ignored_and_named(name, read):
    study = read(with_column(name, "1", "1", "2", "2"))
    assert study.raters == ["rater a", "rater b", "rater c"]
    assert study.describe().endswith(f"Ignored: {name!r}.")


@pytest.mark.parametrize("names", ["Reader 1,Reader 2,Reader 3", "score_a,score_b,OARSI rater JM"])
def test_raters_under_their_usual_names(names, read):
    study = read(CLEAN.replace("rater a,rater b,rater c", names))
    assert len(study.raters) == 3 and study.table.grade.tolist() == [1, 7, 0, 4]


@pytest.mark.parametrize("name", ["Data split", "set", "usage"])
def test_split_with_a_blank_cell_is_not_dropped(name, read):
    with pytest.raises(KneelabError, match=f"row 4: {name} is empty"):
        read(CLEAN.replace("split", name).replace("val", ""))


def test_set_in_other_words_gets_a_question(read):
    with pytest.raises(KneelabError, match="set 'learn' is not train, val or test"):
        read(re.sub("train|val|test", "learn", CLEAN.replace("split", "set")))


def test_names_that_look_the_same_are_one():
    spellings = ["Jos\u00e9 3", "JOSE\u0301\u00a03", "jos\u00e9  003"]
    assert len(set(map(splitting.identity, spellings))) == 1


def test_account_of_a_study(read):
    assert read(CLEAN).describe().splitlines()[:2] == [
        "train: 2 sections of 1 mice. val: 1 sections of 1 mice. test: 1 sections of 1 mice.",
        "Split as given.",
    ]
    assert "Split by mouse" in read(re.sub("split|train|val|test", "", CLEAN)).describe()


def test_original_header_and_cells_are_kept(read):
    given = read(
        with_column("Notes", "", "NA", "", "", text=CLEAN.replace("mouse,", "Animal,"))
    ).given
    assert given.original.loc[3, ["Animal", "Notes"]].tolist() == ["m1", "NA"]


def write_workbook(path, **named_sheets):
    """The least that makes an .xlsx file."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(place, text):
        if re.fullmatch(r"[\d.]+", text):
            return f'<c r="{place}"><v>{text}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>' if text else ""

    def relations(kind, targets):
        each = (f'<Relationship Id="{n}" Type="{links}/{kind}" Target="{n}.xml"/>' for n in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    with zipfile.ZipFile(path, "w") as book:
        for name, text in named_sheets.items():
            rows = [
                "".join(
                    cell(f"{x}{y}", c)
                    for x, c in zip(ascii_uppercase, line.split(","), strict=False)
                )
                for y, line in enumerate(text.splitlines(), 1)
            ]
            data = "".join(f"<row>{row}</row>" for row in rows)
            book.writestr(
                f"xl/{name}.xml", f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>"
            )
        tabs = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in named_sheets)
        book.writestr(
            "xl/workbook.xml",
            f'<workbook {main} xmlns:r="{links}"><sheets>{tabs}</sheets></workbook>',
        )
        book.writestr("xl/_rels/workbook.xml.rels", relations("worksheet", named_sheets))
        book.writestr("_rels/.rels", relations("officeDocument", ["xl/workbook"]))
    return path


def test_workbook_reads_as_the_clean_table(read, tmp_path):
    clean = re.sub(r",m(?=\d)", ",900000", CLEAN)
    scores = "\nSpring\n" + clean.replace("0,0,0", "0,0,0,,look again")
    path = write_workbook(tmp_path / "scores.xlsx", about="Our scores", blank="", scores=scores)
    table = studies.read(tmp_path, path).table
    assert table.index.tolist() == [4, 5, 6, 7]
    pd.testing.assert_frame_equal(table.set_axis(read(clean).table.index), read(clean).table)


def test_doubtful_workbook_gets_a_message(tmp_path):
    path = write_workbook(tmp_path / "scores.xlsx", spring=CLEAN, autumn=CLEAN)
    with pytest.raises(KneelabError, match="on the sheets 'spring', 'autumn'"):
        studies.read(tmp_path, path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(KneelabError, match="cannot be read as a workbook"):
        studies.read(tmp_path, path)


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
    monkeypatch.setattr(sheets, "MAX_BYTES", 10)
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
