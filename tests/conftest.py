import hashlib

import cv2
import pytest
from browser import open_notebook  # noqa: F401

from kneelab import phantoms
from kneelab.data import chen
from kneelab.knees import SPLITS
from kneelab.system import storage


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, shared_cache):
    """No test touches the user's cache, or can reach the real Kaggle."""
    monkeypatch.setenv("KNEELAB_CACHE", str(shared_cache))
    monkeypatch.setenv("KAGGLE_API_ENVIRONMENT", "TEST")


@pytest.fixture
def destination(monkeypatch, tmp_path):
    """An empty place for the real X-rays, as on a new machine."""
    folder = tmp_path / "data" / "chen"
    monkeypatch.delenv("KNEELAB_DATA", raising=False)
    monkeypatch.setattr(storage, "download_folder", lambda: folder)
    return folder


@pytest.fixture
def miniature(monkeypatch, tmp_path, destination):
    """Fifteen phantoms laid out as Chen's dataset, which the package is told to expect."""
    folder, digest = tmp_path / "miniature", hashlib.sha256()
    for number, split in enumerate(SPLITS):
        for grade in range(5):
            path = folder / split / str(grade) / f"90000{number}{4 - grade}L.png"
            path.parent.mkdir(parents=True)
            cv2.imwrite(str(path), phantoms.of_grade(grade, number).image)
            digest.update(path.read_bytes())
    monkeypatch.setattr(chen, "COUNTS", dict.fromkeys(SPLITS, (1,) * 5))
    monkeypatch.setattr(chen, "COUNT", 15)
    monkeypatch.setattr(chen, "SHA256", digest.hexdigest())
    return folder
