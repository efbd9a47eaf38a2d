"""Who may ask: holders of a token or, without one, this machine but no other site's page."""

from collections.abc import Mapping
from hashlib import sha256

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from basketwatch.settings import Secret
from basketwatch.web.access import CHAIN, Access
from basketwatch.web.settings import is_loopback

_PROBES = ("/healthz", "/readyz")
_NARROWED = (
    "/api/state",
    "/api/choices",
    "/api/products",
    "/api/alerts",
    "/api/alerts/acknowledge",
    "/api/alerts/snooze",
)
_VIEWS = "/api/views/"
"""These routes narrow their answers to a request's `access`. Any other needs the chain's token."""
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


class Guard:
    """Gives each request that it lets through an `access`, in its scope.

    A token is never a cookie, so a browser adds it to no request that another site makes.
    """

    def __init__(self, app: ASGIApp, tokens: Mapping[Access, Secret]) -> None:
        self._app = app
        # Digests are looked up, so the time that it takes says nothing about any token.
        self._accesses = {_digest(token.value.encode()): own for own, token in tokens.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_data = not _is_page(scope["path"])
                headers["cache-control"] = "no-store" if is_data else "no-cache"
            await send(message)

        answer = self._refusal(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> JSONResponse | None:
        if request.scope["path"] in _PROBES:
            return None
        return self._refusal_by_token(request) if self._accesses else _refusal_by_origin(request)

    def _refusal_by_token(self, request: Request) -> JSONResponse | None:
        if _is_page(path := request.scope["path"]):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        access = self._accesses.get(_digest(token.encode("latin-1")))
        if access is None or scheme.lower() != "bearer":
            problem = {"error": "send a token as the header `Authorization: Bearer TOKEN`"}
            return JSONResponse(problem, 401, {"www-authenticate": "Bearer"})
        if access != CHAIN and path not in _NARROWED and not path.startswith(_VIEWS):
            return JSONResponse({"error": "this needs the chain's token, `web.token`"}, 403)
        request.scope["access"] = access
        return None


def _refusal_by_origin(request: Request) -> JSONResponse | None:
    headers = request.headers
    host = headers.get("host", "")
    if not is_loopback(_without_port(host)):
        # Another site can point its own name at 127.0.0.1.
        problem = {"error": "open this as localhost, or set `web.token` to use another name"}
        return JSONResponse(problem, 403)
    own_origin = headers.get("origin") in (None, f"http://{host}")
    own_site = headers.get("sec-fetch-site") in (None, "none", "same-origin")
    if _is_page(request.scope["path"]) or (own_origin and own_site):
        request.scope["access"] = CHAIN
        return None
    return JSONResponse({"error": "other sites' pages may not use this API"}, 403)


def _is_page(path: str) -> bool:
    return path == "/" or path.startswith("/static/")


def _digest(token: bytes) -> bytes:
    return sha256(token).digest()


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdigit() else host.lower()).strip("[]")
