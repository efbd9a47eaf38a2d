"""Requests to a running command's dashboard and probes."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tests.daemon.broker import wait_until


def ask(url, **body):
    """The status and the text of the response, or (None, "") if nothing listens."""
    data = json.dumps(body).encode() if body else None
    try:
        with urlopen(Request(url, data, {"Content-Type": "application/json"}), timeout=60) as got:
            return got.status, got.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError:
        return None, ""


def address(command):
    (started,) = command.wait_for("started").entries("started")
    return started.get("dashboard") or started["probes"]


def accepted(url, **body):
    """The text of a success. A 503 says that Kafka is slow, and that one is to try again."""
    status, text = wait_until(lambda: (got := ask(url, **body))[0] != 503 and got, url)
    assert status == 200, text
    return text
