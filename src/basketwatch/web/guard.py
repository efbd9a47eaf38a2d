"""Who may ask: holders of the token or, without one, this machine but no other site's page."""

from hmac import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from basketwatch.settings import Secret
from basketwatch.web.settings import is_loopback

_PROBES = ("/healthz", "/readyz")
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
    """The token is never a cookie, so a browser adds it to no request that another site makes."""

    def __init__(self, app: ASGIApp, token: Secret | None) -> None:
        self._app = app
        self._token = token and token.value.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-cache")
            await send(message)

        answer = self._refusal(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> JSONResponse | None:
        path, headers = request.scope["path"], request.headers
        is_page = path == "/" or path.startswith("/static/")
        if path in _PROBES:
            return None
        if self._token:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            valid = compare_digest(token.encode("latin-1"), self._token)
            if is_page or (valid and scheme.lower() == "bearer"):
                return None
            problem = {"error": "send `web.token` as the header `Authorization: Bearer TOKEN`"}
            return JSONResponse(problem, 401, {"www-authenticate": "Bearer"})
        host = headers.get("host", "")
        if not is_loopback(_without_port(host)):
            # Another site can point its own name at 127.0.0.1.
            problem = {"error": "open this as localhost, or set `web.token` to use another name"}
            return JSONResponse(problem, 403)
        own_origin = headers.get("origin") in (None, f"http://{host}")
        own_site = headers.get("sec-fetch-site") in (None, "none", "same-origin")
        if is_page or (own_origin and own_site):
            return None
        return JSONResponse({"error": "other sites' pages may not use this API"}, 403)


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdigit() else host.lower()).strip("[]")
