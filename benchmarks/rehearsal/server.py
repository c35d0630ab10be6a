"""A folder served on loopback, for `TIMESURL_MIRROR`."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

LATENCY_SECONDS = 1.0  # without it, requests that a real server would see together would seldom overlap


class Mirror(ThreadingHTTPServer):
    def __init__(self, site: Path) -> None:
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=str(site)))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = self.most_at_once = self._in_flight = 0
        self._lock = threading.Lock()

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        with self._lock:
            self.requests += 1
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1


class _Handler(SimpleHTTPRequestHandler):
    server: Mirror

    def do_GET(self) -> None:
        if self.headers.get("User-Agent", "").startswith("python-requests"):  # as Zenodo is reported to
            self.send_error(HTTPStatus.FORBIDDEN)
        elif file := self.send_head():
            with file:
                # The last byte follows the count, or a client's next request could seem to overlap this one.
                with self.server.in_flight():
                    time.sleep(LATENCY_SECONDS)
                    held = file.read(1)
                    while chunk := file.read(2**20):
                        self.wfile.write(held + chunk[:-1])
                        held = chunk[-1:]
                self.wfile.write(held)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serving(site: Path) -> Iterator[Mirror]:
    with Mirror(site) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.shutdown()
