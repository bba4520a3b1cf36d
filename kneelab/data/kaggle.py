"""Download from Kaggle in a child process, which can be ended: kagglehub sets no timeouts."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tqdm.auto import tqdm

from kneelab import KneelabError

PATIENCE_SECONDS = 90
BY_HAND = (
    "Or download the zip in a browser (data/README.md says where), "
    "and repeat the fetch with `--from THE_ZIP`."
)


def download(dataset: str, folder: Path) -> Path:
    """Download and unpack the dataset inside the empty `folder`, and return where it lies."""
    target, report = folder / "download", folder / "report.txt"
    command = [sys.executable, "-m", __name__, dataset, str(target), str(report)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as child:
        try:
            _watch(child, target)
        finally:
            child.kill()
    if child.returncode:
        reason = report.read_text() if report.exists() else "The download failed. Try again."
        raise KneelabError(f"{reason} {BY_HAND}")
    return target


def _watch(child: subprocess.Popen[bytes], target: Path) -> None:
    last_change, last_state = time.monotonic(), None
    with tqdm(desc="Downloading", unit="B", unit_scale=True, leave=False) as bar:
        while child.poll() is None:
            time.sleep(0.2)
            with suppress(FileNotFoundError):  # the archive goes once it is unpacked
                received = sum(path.stat().st_size for path in target.glob("*.archive"))
                bar.update(max(received - bar.n, 0))
                state = received, [path.stat().st_mtime_ns for path in target.glob("*/*/")]
                if state != last_state:
                    last_change, last_state = time.monotonic(), state
            if time.monotonic() - last_change > PATIENCE_SECONDS:
                raise KneelabError(f"Kaggle has stopped answering. Try again later. {BY_HAND}")


def _download_here(dataset: str, target: str, report: Path) -> None:
    # The data is public, and stale credentials get a public download refused. So show none.
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(report.parent)
    for name in ("KAGGLE_USERNAME", "KAGGLE_KEY", "KAGGLE_API_TOKEN", "KAGGLE_CONFIG_DIR"):
        os.environ.pop(name, None)
    import kagglehub
    import requests
    from kagglehub.exceptions import DataCorruptionError

    try:
        kagglehub.dataset_download(dataset, output_dir=target)
        return
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "unknown")
        advice = "Wait a few minutes, then try again." if status == 429 else "Try again later."
        reason = f"Kaggle refused the download (HTTP {status}). {advice}"
    except requests.RequestException:
        reason = "Kaggle could not be reached, or the connection was cut. Check it, and try again."
    except DataCorruptionError:
        reason = "The download was damaged on its way. Try again."
    except ValueError:
        reason = (
            "What arrived is not a zip file. If this network has a sign-in page, sign in first."
        )
    except OSError as error:
        reason = f"The download could not be saved: {error.strerror}. Fix that, and try again."
    report.write_text(reason)
    sys.exit(1)


if __name__ == "__main__":
    _download_here(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
