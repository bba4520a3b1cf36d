"""A learner's own dataset, from files to knees."""

import re
import shutil
import tempfile

import cv2
import numpy as np
import pytest

from kneelab import KneelabError, data, datasets, grading, images, phantoms
from kneelab.datasets import practice

COHORT = phantoms.cohort("train")[:60]
KNEES = {
    f"{9000000 + row // 2}{side}.png": (grade, row // 2)
    for row, (grade, _, side) in enumerate(COHORT)
}


@pytest.fixture(scope="module")
def pictures():
    return [cv2.imencode(".png", phantoms.radiograph(*knee))[1].tobytes() for knee in COHORT]


@pytest.fixture
def arrange(tmp_path, pictures):
    def arrange(place, name="knees"):
        for (file, labels), content in zip(KNEES.items(), pictures, strict=True):
            (path := tmp_path / name / place(*labels) / file).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_bytes(content)
        return tmp_path / name

    return arrange


def labels(files):
    return sorted((file.name, *rest) for file, *rest in files.itertuples(index=False))


def test_every_layout_gives_the_same_dataset(arrange, tmp_path):
    plain = datasets.read(arrange(lambda grade, _: str(grade)))
    assert [row[2] for row in labels(plain)] == [grade for grade, _ in KNEES.values()]
    assert plain.groupby("patient").split.nunique().max() == 1
    split_of = plain.groupby("patient").split.first().replace("val", "Validation").tolist()

    named = arrange(lambda grade, _: f"{grade} Mild OA", "named")
    (named / "__MACOSX/0Name").mkdir(parents=True)
    (named / "__MACOSX/0Name/._9000000L.png").touch()
    presplit = arrange(lambda grade, patient: f"export/{split_of[patient]}/{grade}", "split")
    rows = [f"{file.upper()};{file[:7]};{grade},0" for file, (grade, _) in KNEES.items()]
    (tmp_path / "t.csv").write_text("\n".join(["Knees", "File;Patient;Grade", *rows]), "utf-8-sig")
    tabled = datasets.read(arrange(lambda *_: "", "flat"), tmp_path / "t.csv")
    (tmp_path / "linked").mkdir()
    for grade_folder in (tmp_path / "knees").iterdir():
        (tmp_path / "linked" / grade_folder.name).symlink_to(grade_folder)
    for files in (
        datasets.read(tmp_path / "linked"),
        datasets.read(named),
        datasets.read(presplit),
        tabled,
    ):
        assert labels(files) == labels(plain)


def test_image_that_the_table_leaves_out_is_reported(arrange, tmp_path):
    rows = [f"{file},{file[:7]},{grade}" for file, (grade, _) in KNEES.items()]
    (tmp_path / "t.csv").write_text("\n".join(["file,patient,grade", *rows[1:]]))
    _, left_out = datasets.load(datasets.read(arrange(lambda *_: ""), tmp_path / "t.csv"))
    assert left_out.note.tolist() == ["Not in the table"]


def test_folder_beside_the_splits_is_left_out_and_validation_is_made(arrange):
    places = ["train"] * 20 + ["test"] * 5 + ["auto_test"] * 5
    files = datasets.read(arrange(lambda grade, patient: f"{places[patient]}/{grade}"))
    assert files.split.value_counts().to_dict() == {"train": 34, "test": 10, "val": 6}
    assert files.note.str.contains("train, val or test").sum() == 10


@pytest.mark.parametrize(
    ("place", "options", "message"),
    [
        (lambda grade, _: str(grade), {"patient": r"P\d+"}, "holds no patient"),
        (lambda grade, _: str(grade), {"patient": "("}, "not a regular expression"),
        (lambda grade, _: str(grade), {"patient": r"\d"}, "Three splits need three"),
        (lambda grade, _: str(grade + 3), {}, "KL grades are 0 to 4"),
        (lambda grade, patient: f"{grade}/{patient % 2}", {}, "look like grades"),
        (
            lambda grade, patient: f"{['learn', 'holdout'][patient % 2]}/{grade}",
            {},
            "If they are splits",
        ),
        (lambda *_: "scans", {}, "no images in folders named by grade"),
        (lambda grade, _: f"{'train' if grade else 'test'}/{grade}", {}, "in two splits"),
    ],
)
def test_doubtful_dataset_gets_a_message(place, options, message, arrange):
    with pytest.raises(KneelabError, match=message):
        datasets.read(arrange(place), **options)


def test_copies_and_bad_files_are_left_out_with_a_reason(arrange):
    folder = arrange(
        lambda grade, patient: f"{['train', 'val', 'test'][max(patient % 5 - 2, 0)]}/{grade}"
    )
    seen, place = next(folder.glob("train/*/*.png")), next(folder.glob("test/*"))
    knee = cv2.imread(str(seen))
    cv2.imwrite(str(place / "1111111L.jpg"), knee[:, ::-1])
    cv2.imwrite(str(place / "2222222L.png"), np.hstack([knee, knee[:, ::-1]]))
    cv2.imwrite(str(place / "1111111R.png"), phantoms.of_grade(0, 99).image)
    (place / "3333333L.png").touch()
    knees, left_out = datasets.load(datasets.read(folder))
    assert [note.split()[0] for note in left_out.note] == ["A", "This", "Two", "The"]
    assert seen.name[:7] in left_out.note.iloc[0] and sum(map(len, knees.values())) == len(KNEES)


def table_of(header="file,patient,grade", row="{file},{patient},{grade}"):
    rows = [row.format(file=file, patient=file[:7], grade=g) for file, (g, _) in KNEES.items()]
    return "\n".join([header, *rows])


@pytest.fixture
def plain(arrange):
    return datasets.read(arrange(lambda grade, _: str(grade), "plain"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("filename,Patient ID,KL", "{file},{patient},{grade}"),
        ("Image,subject_id,KL grade (0-4)", "{file},{patient},KL{grade}"),
        ("image_path,PatientID,KL2", "{file},{patient},Grade {grade}"),
        ("file,patient,Reader 1,Consensus score", "{file},{patient},0,{grade}"),
        ("file,patient,grade,Consensus KL", "{file},{patient},0,{grade}"),
        ("file,path,patient,label,grade", "{file},x,{patient},0,{grade}"),
    ],
)
def test_usual_spellings_give_the_same_dataset(header, row, plain, tmp_path):
    (tmp_path / "t.csv").write_text(table_of(header, row))
    assert labels(datasets.read(tmp_path / "plain", tmp_path / "t.csv")) == labels(plain)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("file,patient,KL1,KL2", "{file},{patient},0,1", "which of 'KL1', 'KL2' is the grade"),
        ("file,ID,grade", "{file},{patient},0", "no column for the patient"),
        ("file,patient,grade", "{file},{patient},2 or 3", "'2 or 3' is not a number"),
        ("file,patient,grade", "{file},{file:.8},0", "one person's two knees"),
        ("file,patient,grade,is_test", "{file},{patient},0,1", "is not train, val or test"),
    ],
)
def test_doubtful_table_gets_a_question(header, row, message, plain, tmp_path):
    (tmp_path / "t.csv").write_text(table_of(header, row))
    with pytest.raises(KneelabError, match=message):
        datasets.read(tmp_path / "plain", tmp_path / "t.csv")


def test_group_in_the_pattern_is_the_patient(plain, tmp_path):
    assert labels(datasets.read(tmp_path / "plain", patient=r"(\d+)[LR]")) == labels(plain)
    for pattern, message in {r"\d+[LR]": "two knees", r"(\d+)(L|R)": "Which of the"}.items():
        with pytest.raises(KneelabError, match=message):
            datasets.read(tmp_path / "plain", patient=pattern)


@pytest.mark.parametrize("name", ["P{}", "{}", "Case {} Smith"])
def test_folder_under_the_grade_is_the_patient(name, arrange):
    folder = arrange(lambda grade, patient: f"KL{grade}/{name.format(patient)}")
    with pytest.raises(KneelabError, match="is the patient the folder"):
        datasets.read(folder)
    expected = sorted((name.format(patient).lower(), grade) for grade, patient in KNEES.values())
    chosen = datasets.read(folder, patient=".+")
    for file in folder.rglob("*.png"):
        file.rename(file.with_name(file.name[-5:]))
    for files in (chosen, datasets.read(folder)):
        assert sorted(zip(files.patient, files.grade, strict=True)) == expected


def test_folder_under_the_grade_need_not_be_the_patient(arrange, plain):
    folder = arrange(lambda grade, patient: f"{grade}/batch {patient % 3}")
    assert labels(datasets.read(folder, patient=r"\d{7}")) == labels(plain)


def test_account_says_how_the_split_was_made(arrange, plain, tmp_path):
    assert datasets.describe(plain).splitlines() == [
        "train: 44 files of 22 patients. val: 8 files of 4 patients. test: 8 files of 4 patients. "
        "Files left out: 0.",
        "Split by patient, at random.",
        f"Grades are from the folders' names. In 0/{plain.file[0].name}, the patient is "
        f"{plain.file[0].name[:7]}.",
    ]
    by_image = datasets.describe(datasets.read(tmp_path / "plain", patient=None))
    assert "train: 42 files. " in by_image and "Split by image" in by_image
    assert "by patient" not in by_image
    for places, said in {
        ("train", "dev", "test"): "Split as given.\n",
        ("train", "train", "test"): "Split as given, with val taken from train by patient.",
    }.items():
        folder = arrange(lambda grade, patient, p=places: f"{p[patient % 3]}/{grade}", places[1])
        assert said in datasets.describe(datasets.read(folder))


def test_table_without_patients_must_be_declared_so(plain, tmp_path):
    (tmp_path / "t.csv").write_text(table_of("file,KL,Age", "{file},{grade},70"))
    said = datasets.describe(datasets.read(tmp_path / "plain", tmp_path / "t.csv", patient=None))
    assert "Split by image" in said
    assert said.endswith("Columns used from t.csv: 'file', 'KL' as grade. Ignored: 'Age'.")


def test_models_own_grades_are_never_taken_for_labels(plain, tmp_path):
    (tmp_path / "plain/grades.csv").write_text(table_of("file,grade,p0", "{file},4,0.1"))
    files = datasets.read(tmp_path / "plain", patient=None)
    assert files.grade.tolist() == plain.grade.tolist()
    assert "'grades.csv' was not read" in datasets.describe(files)


@pytest.mark.parametrize("top", ["", "2nd study"])
@pytest.mark.parametrize("table", [False, None, "labels.csv"])
def test_zip_reads_as_its_folder(top, table, arrange, plain, tmp_path):
    folder = arrange(lambda grade, _: f"./{top}/{grade if table is False else 'scans'}")
    (folder / "__MACOSX").mkdir()
    (folder / "__MACOSX/._labels.csv").touch()
    if table is not False:
        (folder / top / "labels.csv").write_text(table_of())
    archive = shutil.make_archive(tmp_path / "upload", "zip", folder)
    files = datasets.read(archive, table or None)
    assert labels(files) == labels(plain) and files.file[0].is_relative_to(archive)


def test_zip_gives_the_same_knees_and_leaves_nothing_behind(plain, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "plain")
    expected = datasets.load(plain)[0]
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for split, knees in datasets.load(datasets.read(archive))[0].items():
        assert knees.fingerprint() == expected[split].fingerprint()
    with pytest.raises(KneelabError, match=r"The name of \S+upload.zip.plain.0") as raised:
        datasets.read(archive, patient="ID")
    assert "scratch" not in str(raised.value) and not list(scratch.glob("kneelab*"))
    (tmp_path / "cut.zip").write_bytes((tmp_path / "upload.zip").read_bytes()[:5000])
    with pytest.raises(KneelabError, match=r"cut\.zip is not a whole zip"):
        datasets.read(tmp_path / "cut.zip")


def test_copies_inside_one_split(arrange):
    folder = arrange(
        lambda grade, patient: f"{['train', 'val', 'test'][max(patient % 5 - 2, 0)]}/{grade}"
    )
    twice, disputed = (
        next(folder.glob("train/*/9000001L.png")),
        next(folder.glob("test/*/9000004R.png")),
    )
    cv2.imwrite(str(twice.with_name("9999999L.jpg")), cv2.imread(str(twice)))
    cv2.imwrite(str(twice.with_name("9999999R.png")), phantoms.of_grade(0, 99).image)
    (other_grade := folder / f"test/{(int(disputed.parent.name) + 1) % 5}").mkdir(exist_ok=True)
    shutil.copy(disputed, other_grade)
    files = datasets.read(folder)
    knees, left_out = datasets.load(files)
    assert sorted((f.name, n[:16]) for f, n in zip(left_out.file, left_out.note, strict=True)) == [
        ("9000004R.png", "The same X-ray a"),
        ("9000004R.png", "The same X-ray a"),
        ("9999999L.jpg", "A duplicate of t"),
    ]
    # The two numbers are one person, with three knees.
    assert datasets.describe(files, knees).startswith(
        "train: 37 knees of 18 patients. val: 12 knees of 6 patients. test: 11 knees of 6 "
        "patients. Files left out: 3."
    )
    for name, some in knees.items():
        rows = files.drop(left_out.index)[lambda f, name=name: f.split == name]
        crops = [knee.crop for knee in grading.cut_out(list(map(images.read, rows.file)))[0]]
        assert np.abs(some.images - np.array(crops, float)).mean(axis=(1, 2)).max() < 0.5
        assert some.grades.tolist() == rows.grade.tolist()
        assert [folder / name for name in some.names] == rows.file.tolist()


def test_picture_with_a_knee_and_a_note_is_left_out(plain, monkeypatch):
    cut_out = grading.cut_out
    monkeypatch.setattr(grading, "cut_out", lambda p: (cut_out(p)[0], {0: "A replacement"}))
    knees, left_out = datasets.load(plain)
    assert left_out.note.tolist() == ["A replacement"] and sum(map(len, knees.values())) == 59


def test_practice_folder_holds_what_the_audit_should_find():
    files = datasets.read(datasets.practice_folder(), patient=r"P\d+")
    notes = datasets.load(files)[1].note
    assert notes.str.contains("duplicate").sum() == practice.TWICE
    assert not notes.str.contains("same X-ray").any()


def test_split_folders_count_when_the_table_has_no_splits(arrange):
    folder = arrange(lambda _, patient: ["train", "val", "test"][patient % 3])
    (folder / "labels.csv").write_text(table_of())
    files = datasets.read(folder)
    assert files.split.tolist() == [file.parent.name for file in files.file]
    (folder / "train/9000000L.png").rename(folder / "test/9000000L.png")
    with pytest.raises(KneelabError, match="in two splits"):
        datasets.read(folder)


def test_unlabelled_test_folder_is_no_split(plain, tmp_path):
    (tmp_path / "plain/test").mkdir()
    shutil.copy(plain.file[0], tmp_path / "plain/test")
    files = datasets.read(tmp_path / "plain")
    assert labels(files[files.note == ""]) == labels(plain) and len(files) == len(plain) + 1


def test_description_for_a_model_card_names_no_patient():
    files = datasets.read(datasets.practice_folder(), patient=r"P\d+")
    assert "the patient is p1" in datasets.describe(files)
    knees = dict.fromkeys(("train", "val", "test"), data.load("val", phantom=True))
    assert not re.search(r"[pP]\d", datasets.describe(files, knees))
