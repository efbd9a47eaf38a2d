"""The config of the dashboard."""

from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from basketwatch.settings import Secret, Section

Port = Annotated[int, Meta(ge=0, le=65535)]

_SHORTEST_TOKEN = 16
_MOST_WORKERS = 200


class WebSettings(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: Port = 8750
    """0 takes any free port."""
    worker_port: Port = 8770
    """Of a group's assemblers and miners, which must leave `port` to its dashboard."""
    token: Secret | None = None

    def __post_init__(self) -> None:
        if self.token is not None and len(self.token.value) < _SHORTEST_TOKEN:
            raise ValueError(f"`token` must have at least {_SHORTEST_TOKEN} characters")
        if self.enabled and self.token is None and not is_loopback(self.host):
            raise ValueError(
                f"other machines could reach the dashboard at {self.host!r}, so it needs a "
                "`token`: set BASKETWATCH_WEB__TOKEN to a long random text"
            )

    @property
    def worker_ports(self) -> list[int]:
        """Workers on one machine share a config, and each takes the first of these that is free."""
        first = self.worker_port
        following = range(first + 1, min(first + _MOST_WORKERS, 65536))
        return [first, *(port for port in following if port != self.port)]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
