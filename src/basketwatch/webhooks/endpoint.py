"""One webhook's address: which alerts it wants, how often it may be called, and the HTTP."""

import hmac
import logging
import threading
import time
from base64 import b64encode
from collections import Counter, deque
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from basketwatch.alerts.alert import Alert
from basketwatch.settings import DAY
from basketwatch.webhooks.payloads import Payload
from basketwatch.webhooks.settings import WebhookSettings

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0
_LONGEST_RETRY_AFTER = DAY
_WARN_AFTER = 2
_TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)

_logger = logging.getLogger("basketwatch")


class Endpoint:
    """All the tasks of a process share one, and so share its limit and its `Retry-After`."""

    def __init__(self, settings: WebhookSettings, number: int) -> None:
        self.settings, self.number = settings, number
        self.tally = Counter(delivered=0, held=0, failed=0)
        self._opener = build_opener(_NoRedirects)
        self._admitted: deque[float] = deque(maxlen=settings.limit)
        self._lock = threading.Lock()
        self._not_before = 0.0

    def wants(self, alert: Alert) -> bool:
        settings = self.settings
        return (
            alert.is_news
            and (settings.kinds is None or alert.kind in settings.kinds)
            and (settings.stores is None or alert.store in settings.stores)
            and (settings.resolved or alert.state == "firing")
        )

    def admit(self) -> bool:
        """Count one more post against the limit, or return False if that would pass it."""
        with self._lock:
            admitted, now = self._admitted, time.monotonic()
            if len(admitted) == admitted.maxlen and now < admitted[0] + self.settings.per:
                return False
            admitted.append(now)
            return True

    def deliver(self, payload: Payload, deadline: float, closing: threading.Event) -> bool:
        """Post until it is taken, refused or too late. Once `closing` is set, nothing is retried.

        An error is logged by its kind alone, since its text may quote the address.
        """
        pause, backoff, problem, attempts = 0.0, _FIRST_PAUSE, "it waited too long", 0
        while True:
            pause = max(pause, self._not_before - time.monotonic())
            too_late = time.monotonic() + pause > deadline + (0 if pause else self.settings.timeout)
            if too_late or (pause and closing.wait(pause)):
                break
            try:
                self._post(payload)
                return True
            except HTTPError as error:
                problem = f"HTTP {error.code}"
                error.close()
                if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _TRANSIENT:
                    break
                self._not_before = time.monotonic() + retry_after(error.headers)
            except (OSError, HTTPException, ValueError) as error:
                problem = type(error.reason if isinstance(error, URLError) else error).__name__
            pause, backoff = backoff, min(2 * backoff, _LONGEST_PAUSE)
            attempts += 1
            if attempts == _WARN_AFTER:
                self.warn("a webhook is failing: trying again", alert=payload.key, problem=problem)
        if not closing.is_set():
            self.warn("a webhook did not take an alert", alert=payload.key, problem=problem)
        return False

    def warn(self, message: str, **figures: object) -> None:
        where = {"webhook": self.number, "host": self.settings.host}
        _logger.warning(message, extra={"figures": where | figures})

    def _post(self, payload: Payload) -> None:
        settings = self.settings
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": payload.key,
            "User-Agent": "basketwatch",
        } | {name: secret.value for name, secret in settings.headers.items()}
        if keys := settings.signing_keys:
            headers |= signed(payload, keys, int(time.time()))
        request = Request(settings.url.value, payload.body, headers)
        self._opener.open(request, timeout=settings.timeout).close()


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would drop the body, and could take the headers to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def signed(payload: Payload, keys: list[bytes], timestamp: int) -> dict[str, str]:
    """Make the headers of Standard Webhooks 1.0.0, with a symmetric signature for each key."""
    content = f"{payload.key}.{timestamp}.".encode() + payload.body
    signatures = [b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys]
    return {
        "webhook-id": payload.key,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def retry_after(headers: Message) -> float:
    """Return the seconds that a response asks for, as a number or as a date (RFC 9110, 10.2.3).

    A date is counted from the response's own `Date`, since the two clocks may differ.
    """
    asked = headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        seconds = float(asked)
    else:
        seconds = _seconds_of(asked) - (_seconds_of(headers.get("Date", "")) or time.time())
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER)


def _seconds_of(date: str) -> float:
    """An HTTP date is in UTC, even in the form that names no zone. What is no date gives 0."""
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return 0.0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
