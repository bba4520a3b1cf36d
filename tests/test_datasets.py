"""A learner's own dataset, from files to knees."""

import cv2
import numpy as np
import pytest

from kneelab import KneelabError, datasets, phantoms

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
    assert [note.split()[0] for note in left_out.note] == ["Near", "This", "Two", "The"]
    assert seen.name in left_out.note.iloc[0] and sum(map(len, knees.values())) == len(KNEES)
