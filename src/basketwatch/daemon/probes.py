"""The port that a process opens first of all, so that an orchestrator sees a slow start alive."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from basketwatch.daemon import logs
from basketwatch.web.server import CannotListenError, Server, listening
from basketwatch.web.settings import WebSettings


@contextmanager
def opened(settings: WebSettings, *, worker: bool = False) -> Iterator[Server | None]:
    """Give None if the web is turned off, or if a worker, which can do without, finds no port."""
    with ExitStack() as stack:
        server = None
        try:
            if settings.enabled:
                ports = settings.worker_ports if worker else [settings.port]
                server = stack.enter_context(listening(settings, ports))
        except CannotListenError as error:
            if not worker:
                raise CannotListenError(
                    f"the dashboard {error}. Change `web.host` or `web.port`, unless it is "
                    "because another basketwatch is using the same config"
                ) from None
            logs.warning(f"this worker serves no probes or metrics: it {error}")
        yield server
