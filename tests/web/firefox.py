"""The system's Firefox, driven by Marionette. Playwright drives only its own build reliably."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.daemon.broker import wait_until
from tests.web.browsing import installed

_PREFERENCES = {
    "marionette.port": 0,
    "intl.accept_languages": "en-GB",
    # Whatever it would ask of Mozilla's servers at a start goes nowhere.
    "network.dns.disabled": True,
}


@contextmanager
def firefox(profile):
    """Give a function that sends a WebDriver command and gives its result."""
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [installed("firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote"]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--profile", profile], **silent) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = wait_until(lambda: told.exists() and told.read_text(), "Firefox to start", 300)
            with socket.create_connection(("127.0.0.1", int(port)), 300) as connection:
                stream = connection.makefile("rb")

                def send(name, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(message), message))
                    *_, error, result = _received(stream)
                    assert error is None, error
                    return result.get("value")

                _received(stream)
                send("NewSession")
                yield send
        finally:
            process.kill()


def _received(stream):
    """Each message is its length, a colon, and JSON."""
    digits = b""
    while (byte := stream.read(1)).isdigit():
        digits += byte
    return json.loads(stream.read(int(digits)))
