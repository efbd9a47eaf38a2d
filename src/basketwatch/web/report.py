"""The dashboard as one HTML file, which holds its own data and asks no server for anything."""

import re
import threading
from base64 import b64encode
from collections import Counter, deque
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from msgspec import json, structs

from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.engine.views import View
from basketwatch.history.reader import History
from basketwatch.web.access import CHAIN
from basketwatch.web.dashboard import Dashboard, caption, document
from basketwatch.web.monitor import Monitor
from basketwatch.web.routes import STATIC
from basketwatch.web.selection import Filter, parsed
from basketwatch.web.views import VIEWS
from basketwatch.web.views.health import MOST_REJECTS, worded
from basketwatch.web.views.lookup import Term, looked_up
from basketwatch.web.views.subject import Document, Subject
from basketwatch.web.views.totals import all_visits

_OF_EACH_PLACE = ("totals", "patterns", "value", "changes", "fittings", "fitting-kinds")
_BY_STORE = ("gaps", "poor-fits", "active-alerts", "resolved-alerts", "matches", "rejects")
"""The rows of these name their stores, so the page takes any place's from the chain's."""
_MOST_PLACES, _LEAST_VISITS = 8, 50
"""Of the scopes, regions and stores with so many visits, the busiest get views of their own."""
_MOST_DETAILED = 100
"""So many of a place's patterns come with their figures by day."""

_STYLESHEET = re.compile(r'href="static/([\w-]+\.css)"')
_ENTRY = '<script type="module" src="static/main.js"></script>'


class ReportFile:
    def __init__(self, engine: Engine) -> None:
        self._monitor = Monitor(engine.settings, View(engine, threading.Lock()))
        self._rejects: deque[Reject] = deque(maxlen=MOST_REJECTS)

    def show(self, records: Sequence[object]) -> None:
        """Take the engine's output, in order. Only a bounded part of it is kept."""
        self._monitor.show(records)
        self._rejects.extendleft(record for record in records if type(record) is Reject)

    def write(self, path: Path, history: History) -> None:
        self._monitor.sample()
        dashboard = Dashboard(self._monitor, history)
        whole = dashboard.subject(Filter())
        chain = _views(dashboard, Filter()) | {name: document(name, whole) for name in _BY_STORE}
        views = {"": chain}
        for kind, name in _busiest_places(whole):
            views[f"{kind}:{name}"] = _views(dashboard, parsed([(kind, name)], Filter))
        # A replay's rejects have no time, so its history has none of them.
        rejects = [worded(_without_message(one)) for one in self._rejects]
        chain["rejects"] |= {"rows": rejects, "count": self._monitor.rejected}
        chain["rejects"]["ignores"] += ("period",)
        state = self._monitor.state() | {"access": CHAIN.kind}
        answers = {"state": state, "choices": dashboard.choices(CHAIN), "views": views}
        path.write_bytes(_page(json.encode(answers)))


def _without_message(reject: Reject) -> Document:
    return {"source": reject.source, "reason": reject.reason, "store": reject.store}


def _busiest_places(whole: Subject) -> list[tuple[str, str]]:
    """List the kind and name of each. A scope or region is busier than its stores."""
    scoped_by, sizes = whole.about.classes.scope, Counter[tuple[str, str]]()
    kinds = ["region", "store"] + ["scope"] * (scoped_by not in (None, "region", "store"))
    for store, visits in all_visits(whole).select("store", "visits").iter_rows():
        for kind in kinds:
            if name := getattr(whole.holdings.store(store), kind):
                sizes[kind, name] += visits
    busy = [place for place, visits in sizes.items() if visits >= _LEAST_VISITS]
    return sorted(busy, key=lambda place: (-sizes[place], place))[:_MOST_PLACES]


def _views(dashboard: Dashboard, asked: Filter) -> Document:
    subject = dashboard.subject(asked)
    views = {name: document(name, subject) for name in _OF_EACH_PLACE}
    views["singles"] = document("value", dashboard.subject(structs.replace(asked, singles=True)))
    combinations = [
        [Term(False, subject.level, item) for item in row["items"]]
        + [Term(True, subject.level, item) for item in row["tried"]]
        for row in views["patterns"]["rows"][:_MOST_DETAILED]
    ]
    views["lookup"] = caption(subject, VIEWS["lookup"].ignores) | looked_up(subject, combinations)
    return views


def _page(answers: bytes) -> bytes:
    """The served page, with each file that it would fetch as a data URL."""
    modules = {
        module.name: _data_url(
            "text/javascript", module.read_bytes().replace(b'from "./', b'from "')
        )
        for module in sorted(STATIC.glob("*.js"))
    }
    imports = json.encode({"imports": modules})
    policy = (
        "default-src 'none'; style-src data:; img-src data:; base-uri 'none'; form-action 'none'; "
        f"script-src data: 'sha256-{b64encode(sha256(imports).digest()).decode()}'"
    )
    page = _STYLESHEET.sub(
        lambda link: f'href="{_data_url("text/css", (STATIC / link[1]).read_bytes())}"',
        (STATIC / "index.html").read_text(encoding="utf-8"),
    )
    before, after = page.split(_ENTRY)
    scripts = [
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'.encode(),
        b'<script type="importmap">%s</script>' % imports,
        f'<script type="module" src="{modules["main.js"]}"></script>'.encode(),
        b'<script type="application/json" id="answers">%s</script>'
        % answers.replace(b"<", rb"\u003c"),
    ]
    return before.encode() + b"\n".join(scripts) + after.encode()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};charset=utf-8;base64,{b64encode(content).decode()}"
