"""The dashboard as one HTML file, which holds its own data and asks no server for anything."""

import re
import threading
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from msgspec import Raw, json

from basketwatch.engine.engine import Engine
from basketwatch.engine.views import View
from basketwatch.web.monitor import Monitor
from basketwatch.web.routes import STATIC

_STYLESHEET = re.compile(r'href="static/([\w-]+\.css)"')
_ENTRY = '<script type="module" src="static/main.js"></script>'


class Report:
    def __init__(self, engine: Engine) -> None:
        self._view = View(engine, threading.Lock())
        self._monitor = Monitor(engine.settings, engine.catalog, engine.classifier, self._view)

    def show(self, records: Sequence[object]) -> None:
        """Take the engine's output, in order. Only a bounded part of it is kept."""
        self._monitor.show(records)

    def write(self, path: Path) -> None:
        monitor = self._monitor
        monitor.sample()
        answers = {
            "status": monitor.status(),
            "alerts": monitor.alerts.document(),
            "rejects": monitor.rejects(),
            "stores": monitor.stores,
            "snapshot": {name: Raw(one.document()) for name, one in monitor.snapshots.items()},
            "conversion": {name: self._view.conversion(name) for name in monitor.figures.windows},
        }
        path.write_bytes(_page(json.encode(answers)))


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
