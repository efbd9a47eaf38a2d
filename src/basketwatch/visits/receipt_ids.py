"""Tills reuse their numbers, so a receipt is kept under a *key*, which is its transaction's id.

The first receipt of an id has that id for its key. A later one has a key such as
"1001@2026-03-02T11:00Z".
"""

import re
from datetime import UTC, datetime

_later = re.compile(r"(.*)@\d{4}-\d\d-\d\dT\d\d:\d\dZ", re.DOTALL).fullmatch


def later_key(id: str, time: float) -> str:
    return f"{id}@{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%MZ}"


def id_of(key: str) -> str:
    return match[1] if key[-1:] == "Z" and (match := _later(key)) else key
