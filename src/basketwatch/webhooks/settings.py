"""The config of one webhook."""

import re
from base64 import b64decode
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field

from basketwatch.alerts.alert import Kind
from basketwatch.settings import MINUTE, Duration, Secret, Section

Format = Literal["json", "slack", "teams"]

_SLACK = "hooks.slack.com"
_SECRET = re.compile(r"(?:whsec_)?([A-Za-z0-9+/]{32,86})={0,2}")
"""From 24 to 64 bytes, as Standard Webhooks has it."""


class WebhookSettings(Section):
    url: Secret
    """It often holds a token, so no message quotes it."""
    format: Format | None = None
    secret: Secret | None = None
    """Signs each post. Several, with spaces between them, let a receiver change over."""
    headers: dict[str, Secret] = field(default_factory=dict)
    stores: frozenset[str] | None = None
    kinds: frozenset[Kind] | None = None
    resolved: bool = True
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 20
    per: Duration = Duration(5 * MINUTE)
    timeout: Duration = Duration(10)
    retry_for: Duration = Duration(15 * MINUTE)

    def __post_init__(self) -> None:
        if not _is_address(self.url.value):
            raise ValueError(
                "`url` must be an http:// or https:// address in plain ASCII, with no spaces. "
                "A user name and password go in an Authorization header, under `headers`"
            )
        for name, secret in self.headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.A) and re.fullmatch("[ -~]*", secret.value)):
                raise ValueError("a header's name and value must be one line of plain ASCII")
        if self.secret is not None and not self.signing_keys:
            raise ValueError(
                "`secret` must be `whsec_` and then 24 to 64 random bytes in base64, as from "
                "`openssl rand -base64 32`"
            )
        if not (self.per and self.timeout):
            raise ValueError("`per` and `timeout` must be more than 0")

    @property
    def host(self) -> str | None:
        return urlsplit(self.url.value).hostname

    @property
    def payload_format(self) -> Format:
        return self.format or ("slack" if self.host == _SLACK else "json")

    @property
    def signing_keys(self) -> list[bytes]:
        """The bytes of each secret, or none at all if one of them is malformed."""
        secrets = self.secret.value.split() if self.secret else []
        digits = [match[1] for secret in secrets if (match := _SECRET.fullmatch(secret))]
        if len(digits) < len(secrets) or any(len(one) % 4 == 1 for one in digits):
            return []
        return [b64decode(one + "==") for one in digits]


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = re.fullmatch("[!-~]+", url) and parts.username is None and parts.port != 0
        return bool(plain and parts.scheme in ("http", "https") and parts.hostname)
    except ValueError:
        return False
