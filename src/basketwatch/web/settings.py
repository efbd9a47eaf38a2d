"""The config of the dashboard."""

from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta, field

from basketwatch.settings import Secret, Section
from basketwatch.web.access import CHAIN, Access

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
    """The chain's, which reaches everything."""
    store_tokens: dict[str, Secret] = field(default_factory=dict)
    region_tokens: dict[str, Secret] = field(default_factory=dict)
    """By a value of the store list's `region` column."""

    def __post_init__(self) -> None:
        tokens = [token.value for token in self.tokens.values()]
        if any(len(token) < _SHORTEST_TOKEN for token in tokens):
            raise ValueError(f"a token must have at least {_SHORTEST_TOKEN} characters")
        if len(set(tokens)) < len(tokens):
            raise ValueError("two tokens are the same: each store and region needs its own")
        if tokens and self.token is None:
            raise ValueError(
                "tokens for stores or regions need the chain's `token` too: "
                "without it, the dashboard asks for none"
            )
        if self.enabled and self.token is None and not is_loopback(self.host):
            raise ValueError(
                f"other machines could reach the dashboard at {self.host!r}, so it needs a "
                "`token`: set BASKETWATCH_WEB__TOKEN to a long random text"
            )

    @property
    def tokens(self) -> dict[Access, Secret]:
        return {
            **({CHAIN: self.token} if self.token else {}),
            **{Access("store", name): token for name, token in self.store_tokens.items()},
            **{Access("region", name): token for name, token in self.region_tokens.items()},
        }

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
