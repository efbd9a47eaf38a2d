"""The HTTP API. A route that may wait or work is a plain function, and runs on a worker thread."""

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
from basketwatch.engine.views import UnknownError, View
from basketwatch.web import metrics
from basketwatch.web.alert_log import NotKeptError
from basketwatch.web.monitor import Monitor

Body = TypeVar("Body")

STATIC = Path(__file__).parent / "static"

_MOST_BODY_BYTES, _MOST_ITEMS = 4096, 100
_STATUSES = {
    HTTPException: 400,
    MsgspecError: 400,
    UnknownError: 404,
    NotImplementedError: 501,
    NotKeptError: 503,
}


class Acknowledgement(Struct, forbid_unknown_fields=True):
    id: str


class Snooze(Acknowledgement):
    seconds: Annotated[float, Meta(ge=0, le=MAX_SNOOZE)]


def application(monitor: Monitor) -> ASGIApp:
    api = _Api(monitor)
    routes = [
        *_probes(api),
        Route("/", FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/status", api.status),
        Route("/api/snapshot", api.snapshot),
        Route("/api/lookup", api.lookup),
        Route("/api/conversion", api.conversion),
        Route("/api/stores", api.stores),
        Route("/api/rejects", api.rejects),
        Route("/api/alerts", api.alerts),
        Route("/api/alerts/acknowledge", api.acknowledge, methods=["POST"]),
        Route("/api/alerts/snooze", api.snooze, methods=["POST"]),
    ]
    handlers = {kind: _error(status) for kind, status in _STATUSES.items()}
    return Starlette(routes=routes, exception_handlers=handlers)


def probes_and_metrics(monitor: Monitor) -> ASGIApp:
    """All that a worker of a group serves."""
    return Starlette(routes=_probes(_Api(monitor)))


def _probes(api: "_Api") -> list[Route]:
    alive = PlainTextResponse("alive\n")
    return [Route("/healthz", alive), Route("/readyz", api.ready), Route("/metrics", api.metrics)]


class _Api:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._registry = monitor, metrics.registry(monitor)

    async def ready(self, request: Request) -> Response:
        ready = self._monitor.ready
        return PlainTextResponse("ready\n" if ready else "not ready\n", 200 if ready else 503)

    def metrics(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def status(self, request: Request) -> Response:
        return _json(self._monitor.status())

    def snapshot(self, request: Request) -> Response:
        scope = self._scope(request)
        if (last := self._monitor.snapshots.get(scope)) is None:
            raise UnknownError(f"there is no snapshot of scope {scope!r} yet")
        if "gzip" in request.headers.get("accept-encoding", ""):
            headers = {"content-encoding": "gzip", "vary": "accept-encoding"}
            return Response(last.compressed, 200, headers, "application/json")
        return Response(last.document(), media_type="application/json")

    def lookup(self, request: Request) -> Response:
        scope = self._scope(request, "item", "tried")
        bought, tried = map(request.query_params.getlist, ("item", "tried"))
        if not 0 < len(bought) + len(tried) <= _MOST_ITEMS:
            raise HTTPException(400, f"give 1 to {_MOST_ITEMS} codes, as in ?item=belt&tried=jeans")
        return _json(self._view().lookup(scope, bought, tried))

    def conversion(self, request: Request) -> Response:
        return _json(self._view().conversion(self._scope(request)))

    async def stores(self, request: Request) -> Response:
        return _json(self._monitor.stores)

    async def rejects(self, request: Request) -> Response:
        return _json(self._monitor.rejects())

    def alerts(self, request: Request) -> Response:
        return _json(self._monitor.alerts.document())

    async def acknowledge(self, request: Request) -> Response:
        body = await _body(request, Acknowledgement)
        await run_in_threadpool(self._monitor.alerts.answer, body.id, None)
        return await run_in_threadpool(self.alerts, request)

    async def snooze(self, request: Request) -> Response:
        body = await _body(request, Snooze)
        await run_in_threadpool(self._monitor.alerts.answer, body.id, body.seconds)
        return await run_in_threadpool(self.alerts, request)

    def _view(self) -> View:
        if self._monitor.view is None:
            raise NotImplementedError("this server has no engine: ask one that mines this scope")
        return self._monitor.view

    def _scope(self, request: Request, *others: str) -> str:
        """A misspelt parameter is refused: to ignore it would answer a different question."""
        query, scopes = request.query_params, list(self._monitor.figures.windows)
        if unknown := set(query) - {"scope", *others}:
            known = ", ".join((*others, "scope"))
            raise HTTPException(400, f"unknown parameter {min(unknown)!r}: use {known}")
        if "scope" not in query and len(scopes) != 1:
            raise HTTPException(400, "give ?scope=, one of those that /api/status lists")
        return query["scope"] if "scope" in query else scopes[0]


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


def _error(status: int) -> Callable[[Request, Exception], Response]:
    def respond(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        return _json({"error": str(error)}, status)

    return respond
