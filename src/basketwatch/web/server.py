"""The web server. It imports little, so that it answers probes while the rest is still loading."""

import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from basketwatch.web.guard import Guard
from basketwatch.web.settings import WebSettings

_SAMPLE_EVERY = 1.0
_MOST_CONNECTIONS = 5000
"""An open page holds a few, and each store of a large chain may have one open."""


class CannotListenError(OSError):
    """The address is taken, or is not one of this machine's."""


class Server:
    """Until it is given an application, it says that the process is alive and not ready."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._application: ASGIApp = _starting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._application(scope, receive, send)

    @contextmanager
    def serving(self, application: ASGIApp, sample: Callable[[], None]) -> Iterator[None]:
        """Serve the application, and meanwhile call `sample` once a second."""
        stopping = threading.Event()

        def keep_sampling() -> None:
            while not stopping.wait(_SAMPLE_EVERY):
                sample()

        sampler = threading.Thread(target=keep_sampling, name="samples", daemon=True)
        sampler.start()
        self._application = application
        try:
            yield
        finally:
            self._application = _starting
            stopping.set()
            sampler.join()


@contextmanager
def listening(settings: WebSettings, ports: Sequence[int]) -> Iterator[Server]:
    """Listen on the first of these ports that is free."""
    with _listen(settings.host, ports) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        server = Server(f"http://{host}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(
            Guard(server, settings.tokens),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        runner = uvicorn.Server(config)
        thread = threading.Thread(target=runner.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield server
        finally:
            runner.should_exit = True
            thread.join()


async def _starting(scope: Scope, receive: Receive, send: Send) -> None:
    answers = {
        "/healthz": PlainTextResponse("alive\n"),
        "/readyz": PlainTextResponse("not ready\n", 503),
        "/metrics": PlainTextResponse("# TYPE basketwatch_ready gauge\nbasketwatch_ready 0.0\n"),
    }
    otherwise = JSONResponse({"error": "basketwatch is starting or stopping: try again"}, 503)
    await answers.get(scope["path"], otherwise)(scope, receive, send)


def _listen(host: str, ports: Sequence[int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise CannotListenError(f"cannot listen on {host}, port {ports[0]}: {cause}")
