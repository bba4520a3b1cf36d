import io
import os
import shutil
import subprocess
import sys
import time
import zipfile

import cv2
import psutil
import pytest
from kaggle_server import serving

from kneelab import KneelabError, phantoms
from kneelab.commands import cli, setup_checks
from kneelab.data import chen, fetch, gornale, kaggle

PADDING = [("auto_test/padding", bytes(5 * 2**20))]  # kagglehub saves a megabyte at a time


@pytest.fixture(autouse=True)
def cache(isolated, monkeypatch, tmp_path):
    """Each test has its own, since a download that stops is kept there."""
    monkeypatch.setenv("KNEELAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def streaming(monkeypatch, tmp_path):
    """In its test mode alone, kagglehub reads each reply whole, to print it. Turn that off."""
    (tmp_path / "sitecustomize.py").write_text(
        "from kagglesdk.kaggle_http_client import KaggleHttpClient\n"
        "KaggleHttpClient._print_response = lambda *_: None"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def size(folder):
    return sum(map(len, contents(folder).values()))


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


def test_cut_download_resumes(miniature, destination, cache, streaming):
    archive = zipped(miniature, extra=PADDING)
    with serving(archive, cut=True), pytest.raises(KneelabError, match="connection was cut"):
        fetch.fetch()
    with serving(archive) as requests:
        fetch.fetch()
    assert int(requests[-1]["Range"].strip("bytes=-")) >= 2 * 2**20
    assert contents(destination) == contents(miniature) and size(cache) < 100


def test_sign_in_page_does_not_spoil_the_next_download(miniature, destination):
    with serving(b"<html>Sign in</html>"), pytest.raises(KneelabError):
        fetch.fetch()
    with serving(zipped(miniature)):
        fetch.fetch()
    assert contents(destination) == contents(miniature)


def test_killed_fetch_takes_its_download_with_it_and_the_next_clears_up(
    miniature, destination, cache, streaming
):
    command = [sys.executable, "-m", "kneelab", "fetch"]
    environment = os.environ | {"KNEELAB_DATA": str(destination)}
    with (
        serving(zipped(miniature, extra=PADDING), stall=True),
        subprocess.Popen(command, env=environment) as first,
    ):
        try:
            while size(cache) < 2**20:
                assert first.poll() is None
                time.sleep(0.1)
            with pytest.raises(KneelabError, match="Another fetch"):
                fetch.fetch()
            (downloader,) = psutil.Process(first.pid).children()
        finally:
            first.kill()
        with pytest.raises(psutil.NoSuchProcess):  # as a zombie raises too
            for _ in range(100):
                downloader.cwd()
                time.sleep(0.1)
    fetch.fetch(miniature)
    assert list(destination.parent.iterdir()) == [destination] and size(cache) < 100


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
    others += [("__MACOSX/train/0/._9000004L.png", b"")]
    archive = tmp_path / "KneeXrayData.zip"
    archive.write_bytes(zipped(miniature, "KneeXrayData/ClsKLData/kneeKL224/", others))
    fetch.fetch(archive)
    assert len(list(destination.rglob("*.png"))) == 15
    shutil.rmtree(destination)
    archive.write_bytes(zipped(miniature, extra=[("../train/0/9999999L.png", b"")]))
    with pytest.raises(KneelabError, match="leads out of its folder"):
        fetch.fetch(archive)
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


def test_missing_files_are_added_to_a_copy_that_is_otherwise_exact(miniature, destination):
    shutil.copytree(miniature, destination)
    shutil.rmtree(destination / "val")
    (destination / ".notes").write_text("mine")
    fetch.fetch(miniature)
    assert (destination / ".notes").read_text() == "mine"
    assert contents(destination).items() > contents(miniature).items()


def enlarge(folder):
    for path in folder.rglob("*.png"):
        cv2.imwrite(str(path), cv2.resize(cv2.imread(str(path)), (299, 299)))


OWN_WORK = {
    "at 299 pixels": enlarge,
    "one painted": lambda folder: (folder / "train/0/9000004L.png").write_bytes(b"mine"),
    "one regraded": lambda f: (f / "train/0/9000004L.png").rename(f / "train/1/9000004L.png"),
    "notes": lambda folder: (folder / "notes.txt").write_text("mine"),
}


@pytest.mark.parametrize("change", OWN_WORK.values(), ids=OWN_WORK)
def test_a_copy_that_differs_is_left_as_it_is(change, miniature, destination):
    shutil.copytree(miniature, destination)
    change(destination)
    shutil.rmtree(destination / "val")
    before = contents(destination)
    with pytest.raises(KneelabError, match="Set KNEELAB_DATA to a new folder"):
        fetch.fetch(miniature)
    assert contents(destination) == before and not (destination / "val").exists()


def test_advice_for_a_whole_copy_that_differs_works(miniature, destination, monkeypatch, tmp_path):
    enlarge(shutil.copytree(miniature, destination))
    before = contents(destination)
    for command in (setup_checks.xrays, fetch.fetch):  # with no server: nothing is downloaded
        with pytest.raises(KneelabError, match="Set KNEELAB_DATA to a new folder"):
            command()
    monkeypatch.setenv("KNEELAB_DATA", str(tmp_path / "new"))
    fetch.fetch(miniature)
    assert "verified" in setup_checks.xrays() and contents(destination) == before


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

    with zipfile.ZipFile(io.BytesIO(zipped(tmp_path / "none", extra=files))) as archive:
        archive.extractall(tmp_path / "unpacked")
    shutil.rmtree(gornale.location())
    fetch.fetch(tmp_path / "unpacked/a/b/MedicalExpert-I", "gornale")
    (gornale.location() / "MedicalExpert-I/0Normal/mine.png").write_bytes(png)
    with pytest.raises(KneelabError, match="extra images"):
        fetch.fetch(tmp_path / "unpacked", "gornale")
