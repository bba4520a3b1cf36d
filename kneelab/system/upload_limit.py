"""A Jupyter server extension, so that the upload button takes a full-size X-ray on any server.

Installing kneelab enables it (etc/jupyter). The server imports it, so it imports nothing heavy.
"""

from typing import Any

MAX_UPLOAD_BYTES = 250_000_000  # Jupyter's own limit of 10 MB is less than one DICOM X-ray


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.settings.setdefault("websocket_max_message_size", MAX_UPLOAD_BYTES)
