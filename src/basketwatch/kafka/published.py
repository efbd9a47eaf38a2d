"""The messages of the output topics, read back as the records that they were."""

from typing import Any
from urllib.parse import unquote

from msgspec import json

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.snapshot import Snapshot
from basketwatch.kafka.messages import PAGED, Record
from basketwatch.kafka.settings import Output
from basketwatch.visits.records import Retract


class Published:
    def __init__(self) -> None:
        self._unfinished: dict[str, Snapshot] = {}
        """By scope: the pages so far, joined."""

    def record(self, output: Output, key: bytes | None, value: bytes | None) -> Record | None:
        """None until a snapshot's last page. Raises ValueError for a message that is not ours."""
        match output:
            case "transactions" if value is None:
                store, _, id = (key or b"").decode().partition("/")
                return Retract("", unquote(store), id)
            case "transactions":
                return json.decode(value or b"", type=Transaction)
            case "alerts":
                return json.decode(value or b"", type=Alert)
            case "rejects":
                return json.decode(value or b"", type=Reject)
            case "snapshots":
                return self._join(json.decode(value or b"", type=Snapshot))

    def _join(self, page: Snapshot) -> Snapshot | None:
        """A snapshot whose first pages were not read is left out."""
        whole = self._unfinished.pop(page.scope, None)
        if page.page == 1:
            whole = page
        elif whole and (whole.id, whole.page + 1) == (page.id, page.page):
            whole.page = page.page
            for name in PAGED:
                entries: Any = getattr(whole, name)
                (entries.update if isinstance(entries, dict) else entries.extend)(
                    getattr(page, name)
                )
        else:
            return None
        if whole.page < whole.pages:
            self._unfinished[page.scope] = whole
            return None
        whole.page = whole.pages = 1
        return whole
