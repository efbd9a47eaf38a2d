"""An OAuth token endpoint on loopback. Its tokens are unsigned, which the test broker accepts."""

import json
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote_plus

SECRET = "a secret: 100%"


def _part(fields):
    return urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        client, secret = map(unquote_plus, login.split(":"))
        self.server.forms.append(form)
        now, life = time.time(), self.server.life
        token = f"{_part({'alg': 'none'})}.{_part({'sub': client, 'exp': now + life})}."
        self.send_response(self.server.status if secret == SECRET else 401)
        self.end_headers()
        if secret == SECRET:
            self.wfile.write(json.dumps({"access_token": token, "expires_in": life}).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def issuing():
    """The server has a `url`, the `forms` that it got, its `status`, and its tokens' `life`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/token"
        server.forms, server.status, server.life = [], 200, 3600
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
