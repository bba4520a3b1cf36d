"""A stand-in for Kaggle on the loopback port that KAGGLE_API_ENVIRONMENT=TEST points at.

`python tests/kaggle_server.py ARCHIVE.zip` serves an archive, for trying binder/postBuild.
"""

import base64
import hashlib
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serving(archive, status=302, cut=False, stall=False, wrong_md5=False, silent=False):
    """Yields the list of the requests' headers."""
    seen, closing = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def reply(self, code, body, headers, send=None):
            self.send_response(code)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[:send])

        def do_POST(self):
            seen.append(dict(self.headers))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if silent:
                closing.wait(60)
            elif self.path.endswith("/GetDataset"):  # asked when a download names no version
                self.reply(
                    200, b'{"currentVersionNumber": 1}', {"Content-Type": "application/json"}
                )
            else:
                self.reply(status, b"", {"Location": "http://localhost:7777/archive.zip"})

        def do_GET(self):
            md5 = base64.b64encode(hashlib.md5(b"" if wrong_md5 else archive).digest()).decode()
            headers = {"x-goog-hash": f"md5={md5}", "Content-Type": "application/zip"}
            headers["Accept-Ranges"] = "bytes"
            seen.append(dict(self.headers))
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            send = len(archive) // 2 if cut or stall else None
            with suppress(ConnectionError):  # a client that resumes drops its first request
                self.reply(206 if start else 200, archive[start:], headers, send)
            if stall:
                closing.wait(60)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 7777), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield seen
        finally:
            closing.set()
            server.shutdown()


if __name__ == "__main__":
    with serving(Path(sys.argv[1]).read_bytes()):
        threading.Event().wait(30 * 60)
