import io
import shutil
import zipfile

import cv2
import pytest
from kaggle_server import serving

from kneelab import KneelabError, phantoms
from kneelab.commands import cli
from kneelab.data import chen, fetch, gornale, kaggle


def zipped(folder, prefix="", extra=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in extra:
            archive.writestr(name, content)
        for path in folder.rglob("*.png"):
            archive.write(path, prefix + path.relative_to(folder).as_posix())
    return buffer.getvalue()


def test_download_is_verified_and_leaves_out_auto_test(miniature, destination, monkeypatch):
    monkeypatch.setenv("KAGGLE_USERNAME", "stale")
    monkeypatch.setenv("KAGGLE_KEY", "stale")
    with serving(zipped(miniature, extra=[("auto_test/0/9000020_1.png", b"x")])) as requests:
        assert cli.main(["fetch"]) == 0
    assert chen.locate() == destination
    assert sorted(path.name for path in destination.iterdir()) == ["test", "train", "val"]
    assert list(destination.parent.iterdir()) == [destination]
    assert requests and not any("Authorization" in headers for headers in requests)
    assert fetch.fetch() == destination.resolve()  # with no server: nothing is downloaded twice


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 403}, "HTTP 403"),
        ({"status": 404}, "HTTP 404"),
        ({"status": 429}, "Wait a few minutes"),
        ({"cut": True}, "connection was cut"),
        ({"wrong_md5": True}, "damaged on its way"),
        ({"archive": b"<html>Sign in to the Wi-Fi</html>"}, "not a zip"),
    ],
)
def test_failed_download_says_what_to_do_and_leaves_nothing(miniature, destination, fault, message):
    with (
        serving(**{"archive": zipped(miniature)} | fault),
        pytest.raises(KneelabError, match=f"{message}.*--from"),
    ):
        fetch.fetch()
    assert not list(destination.parent.iterdir())


def test_silent_server_is_given_up_on(destination, monkeypatch):
    monkeypatch.setattr(kaggle, "PATIENCE_SECONDS", 2)
    with serving(b"", silent=True), pytest.raises(KneelabError, match="stopped answering"):
        fetch.fetch()
    assert not list(destination.parent.iterdir())


def test_download_of_another_dataset_is_refused(destination, tmp_path):
    with (
        serving(zipped(tmp_path, extra=[("cats/1.png", b"x")])),
        pytest.raises(KneelabError, match="Found no train, val and test"),
    ):
        fetch.fetch()
    assert not list(destination.parent.iterdir())


def test_mendeley_layout_takes_the_224_pixel_copy(miniature, destination, tmp_path):
    names = [path.relative_to(miniature).as_posix() for path in miniature.rglob("*.png")]
    others = [(f"KneeXrayData/ClsKLData/kneeKL299/{name}", b"larger") for name in names]
    others += [("__MACOSX/train/0/._9000004L.png", b""), ("../train/0/9999999L.png", b"")]
    archive = tmp_path / "KneeXrayData.zip"
    archive.write_bytes(zipped(miniature, "KneeXrayData/ClsKLData/kneeKL224/", others))
    fetch.fetch(archive)
    assert len(list(destination.rglob("*.png"))) == 15
    assert not list(tmp_path.rglob("9999999L.png"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [(lambda path: path.write_bytes(b"x"), "checksum"), (lambda path: path.unlink(), "val/2")],
)
def test_wrong_copy_is_refused(miniature, destination, damage, message):
    damage(next(miniature.glob("val/2/*")))
    with pytest.raises(KneelabError, match=message):
        fetch.fetch(miniature)
    assert not list(destination.parent.iterdir())


def test_cut_zip_and_missing_path_are_named(miniature, tmp_path):
    archive = tmp_path / "archive.zip"
    with pytest.raises(KneelabError, match="does not exist"):
        fetch.fetch(archive)
    archive.write_bytes(zipped(miniature)[:5000])
    with pytest.raises(KneelabError, match="not a whole zip"):
        fetch.fetch(archive)


def test_damaged_copy_is_replaced_unless_it_holds_other_files(miniature, destination):
    shutil.copytree(miniature, destination)
    next(destination.glob("train/0/*")).unlink()
    (destination / "notes.txt").write_text("mine")
    with pytest.raises(KneelabError, match=r"would lose notes\.txt"):
        fetch.fetch(miniature)
    (destination / "notes.txt").unlink()
    fetch.fetch(miniature)
    assert chen.locate() == destination


def test_second_source_is_fetched_without_its_second_copy(destination, tmp_path, monkeypatch):
    monkeypatch.delenv(gornale.VARIABLE, raising=False)
    monkeypatch.setattr(gornale, "COUNT", 2)
    png = cv2.imencode(".png", phantoms.of_grade(0).image)[1].tobytes()
    names = ["0Normal/NormalG0 (1).png", "4Severe/SevereG4 (1).png"]
    files = [(f"a/b/MedicalExpert-{n}/{name}", png) for n in ("I", "II") for name in names]
    with serving(zipped(tmp_path, extra=files[1:])), pytest.raises(KneelabError, match="hold 2"):
        fetch.fetch(name="gornale")
    with serving(zipped(tmp_path, extra=files)):
        assert cli.main(["fetch", "gornale"]) == 0
    assert list(gornale.files(gornale.location()).values()) == [0, 4]
    assert len(list(destination.parent.rglob("*.png"))) == 2

    (gornale.location() / "MedicalExpert-I/0Normal/mine.png").write_bytes(png)
    with zipfile.ZipFile(io.BytesIO(zipped(tmp_path / "none", extra=files))) as archive:
        archive.extractall(tmp_path / "unpacked")
    with pytest.raises(KneelabError, match=r"would lose .*mine\.png"):
        fetch.fetch(tmp_path / "unpacked/a/b/MedicalExpert-I", "gornale")
