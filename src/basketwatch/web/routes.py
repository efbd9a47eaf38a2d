"""The HTTP API. A route that may wait or work is a plain function, and runs on a worker thread."""

import asyncio
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta, MsgspecError, Struct, json
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from basketwatch.engine.alerting import MAX_SNOOZE
from basketwatch.engine.views import UnknownError
from basketwatch.history.reader import History
from basketwatch.web import metrics, window_api
from basketwatch.web.access import CHAIN, ForbiddenError
from basketwatch.web.alert_log import NotKeptError
from basketwatch.web.cache import NotReadyError
from basketwatch.web.dashboard import Answer, Dashboard
from basketwatch.web.monitor import Monitor
from basketwatch.web.selection import Filter, Text, parsed
from basketwatch.web.views import alerts
from basketwatch.web.views.subject import Subject

Body = TypeVar("Body")

STATIC = Path(__file__).parent / "static"

_MOST_BODY_BYTES, _MOST_ITEMS = 4096, 100
_STATUSES = {
    HTTPException: 400,
    MsgspecError: 400,
    ValueError: 400,
    ForbiddenError: 403,
    UnknownError: 404,
    NotImplementedError: 501,
    NotKeptError: 503,
}


class Acknowledgement(Struct, forbid_unknown_fields=True):
    id: str


class Snooze(Acknowledgement):
    seconds: Annotated[float, Meta(ge=0, le=MAX_SNOOZE)]


class Search(Struct, forbid_unknown_fields=True):
    text: Text


def application(monitor: Monitor, history: History) -> ASGIApp:
    """The guard says which of these routes a store's or region's token reaches."""
    dashboard = Dashboard(monitor, history)
    page, window = _PageApi(dashboard), _WindowApi(dashboard)
    routes = [
        *_probes(monitor),
        Route("/", FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/state", page.state),
        Route("/api/choices", page.choices),
        Route("/api/products", page.products),
        Route("/api/views/{name}", page.view),
        Route("/api/alerts", page.alerts),
        Route("/api/alerts/acknowledge", page.acknowledge, methods=["POST"]),
        Route("/api/alerts/snooze", page.snooze, methods=["POST"]),
        Route("/api/status", window.status),
        Route("/api/snapshot", window.snapshot),
        Route("/api/lookup", window.lookup),
        Route("/api/suggest", window.suggest),
        Route("/api/conversion", window.conversion),
        Route("/api/stores", window.stores),
        Route("/api/rejects", window.rejects),
    ]
    handlers = {kind: _error(status) for kind, status in _STATUSES.items()}
    return Starlette(routes=routes, exception_handlers=handlers)


def probes_and_metrics(monitor: Monitor) -> ASGIApp:
    """All that a worker of a group serves."""
    return Starlette(routes=_probes(monitor))


def _probes(monitor: Monitor) -> list[Route]:
    registry = metrics.registry(monitor)

    async def ready(request: Request) -> Response:
        is_ready = monitor.progress.ready
        return PlainTextResponse("ready\n" if is_ready else "not ready\n", 200 if is_ready else 503)

    def measured(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    alive = PlainTextResponse("alive\n")
    return [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", measured)]


class _PageApi:
    """Each of these routes narrows its answer to what the request's token may see."""

    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard, self._monitor = dashboard, dashboard.monitor

    async def state(self, request: Request) -> Response:
        access, freshness = request["access"], self._monitor.progress.freshness()
        whole = self._monitor.state() if access == CHAIN else {}
        return _json(whole | {"access": access.kind, "freshness": freshness})

    def choices(self, request: Request) -> Response:
        self._dashboard.count_ahead()
        return _encoded(request, Answer.of(self._dashboard.choices(request["access"])), 0)

    def products(self, request: Request) -> Response:
        search = parsed(request.query_params.multi_items(), Search)
        return _json(self._dashboard.products(search.text, request["access"]))

    async def view(self, request: Request) -> Response:
        """Waits with no thread, so that slow counts never keep a quick answer from its page."""
        name, asked = (
            request.path_params["name"],
            parsed(request.query_params.multi_items(), Filter),
        )

        def respond() -> Response:
            return _encoded(request, *self._dashboard.view(name, asked, request["access"]))

        while True:
            try:
                return await run_in_threadpool(respond)
            except NotReadyError as error:
                await asyncio.wrap_future(error.counted)

    def alerts(self, request: Request) -> Response:
        subject = self._reachable(request)
        active, resolved = alerts.firing(subject), alerts.resolutions(subject)
        shown = active[: alerts.MOST_SHOWN]
        return _json({"active": shown, "active_count": len(active), "resolved": resolved})

    async def acknowledge(self, request: Request) -> Response:
        body = await _body(request, Acknowledgement)
        return await run_in_threadpool(self._answer, request, body.id, None)

    async def snooze(self, request: Request) -> Response:
        body = await _body(request, Snooze)
        return await run_in_threadpool(self._answer, request, body.id, body.seconds)

    def _answer(self, request: Request, id: str, seconds: float | None) -> Response:
        self._monitor.alerts.answer(id, seconds, self._reachable(request).selection.includes)
        return self.alerts(request)

    def _reachable(self, request: Request) -> Subject:
        return self._dashboard.subject(Filter(), request["access"])


class _WindowApi:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard = dashboard

    def status(self, request: Request) -> Response:
        return _json(window_api.status(self._dashboard))

    def snapshot(self, request: Request) -> Response:
        scope = self._scope(request)
        if (last := self._dashboard.monitor.snapshots.get(scope)) is None:
            raise UnknownError(f"there is no snapshot of scope {scope!r} yet")
        return _encoded(request, window_api.snapshot(self._dashboard.archive, last), 0)

    def lookup(self, request: Request) -> Response:
        scope = self._scope(request, "item", "tried")
        return _json(window_api.lookup(self._dashboard, scope, *_codes(request)))

    def suggest(self, request: Request) -> Response:
        _refuse_others(request, "store", "item", "tried", "n")
        store, n = request.query_params.get("store"), request.query_params.get("n", "5")
        if not store:
            raise HTTPException(400, "give ?store=, since only what it sells can be offered")
        if not (n.isdecimal() and 0 < int(n) <= _MOST_ITEMS):
            raise HTTPException(400, f"`n` must be from 1 to {_MOST_ITEMS}")
        return _json(window_api.suggest(self._dashboard, store, *_codes(request), int(n)))

    def conversion(self, request: Request) -> Response:
        return _json(window_api.conversion(self._dashboard, self._scope(request)))

    def stores(self, request: Request) -> Response:
        return _json(window_api.stores(self._dashboard))

    def rejects(self, request: Request) -> Response:
        return _json(window_api.rejects(self._dashboard))

    def _scope(self, request: Request, *others: str) -> str:
        _refuse_others(request, *others, "scope")
        query, scopes = request.query_params, list(self._dashboard.monitor.figures.windows)
        if "scope" not in query and len(scopes) != 1:
            raise HTTPException(400, "give ?scope=, one of those that /api/status lists")
        return query["scope"] if "scope" in query else scopes[0]


def _refuse_others(request: Request, *known: str) -> None:
    """A misspelt parameter is refused: to ignore it would answer a different question."""
    if unknown := set(request.query_params).difference(known):
        raise HTTPException(400, f"unknown parameter {min(unknown)!r}: use {', '.join(known)}")


def _codes(request: Request) -> tuple[list[str], list[str]]:
    """Give the codes that a request says were bought, and those tried."""
    bought, tried = map(request.query_params.getlist, ("item", "tried"))
    if not 0 < len(bought) + len(tried) <= _MOST_ITEMS:
        raise HTTPException(400, f"give 1 to {_MOST_ITEMS} codes, as in ?item=belt&tried=jeans")
    return bought, tried


async def _body(request: Request, kind: type[Body]) -> Body:
    """Only JSON is taken, which no form on another site can send."""
    if request.headers.get("content-type", "").partition(";")[0].lower() != "application/json":
        raise HTTPException(415, "send JSON, with `Content-Type: application/json`")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_BODY_BYTES:
            raise HTTPException(413, f"the body is over the limit of {_MOST_BODY_BYTES} bytes")
    return json.decode(body.decode(errors="replace"), type=kind)


def _json(document: object, status: int = 200) -> Response:
    return Response(json.encode(document), status, media_type="application/json")


def _encoded(request: Request, answer: Answer, age: float) -> Response:
    """Send nothing to a page that has this answer already. `age` is how out of date it may be."""
    headers = {"etag": answer.tag, "x-counted-ago": f"{age:.0f}", "vary": "accept-encoding"}
    # A proxy that compresses again marks the tag as weak.
    if request.headers.get("if-none-match", "").removeprefix("W/") == answer.tag:
        return Response(None, 304, headers)
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return Response(gzip.decompress(answer.compressed), 200, headers, "application/json")
    headers["content-encoding"] = "gzip"
    return Response(answer.compressed, 200, headers, "application/json")


def _error(status: int) -> Callable[[Request, Exception], Response]:
    def respond(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        return _json({"error": str(error)}, status)

    return respond
