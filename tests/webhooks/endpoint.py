"""A receiver of webhooks, on a free port of this machine."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from typing import NamedTuple


class Received(NamedTuple):
    path: str
    headers: object
    body: dict | None
    raw: bytes
    status: int


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/stuck":
            server.released.wait(30)
        status = server.statuses.pop(0) if server.statuses else server.status
        server.posts.put(Received(self.path, self.headers, json.loads(raw), raw, status))
        self.send_response(status)
        for name, value in server.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.server.posts.put(Received(self.path, self.headers, None, b"", 0))

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, and then with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.released = Queue(), threading.Event()
        self.statuses, self.status, self.headers = [], 200, {"Location": "/elsewhere"}

    def next(self):
        return self.posts.get(timeout=60)

    def taken(self):
        """Every post so far that was answered with success."""
        return [post for post in list(self.posts.queue) if post.status == 200]


@contextmanager
def receiving():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
