"""What is posted: an alert, or a summary of those that were held back."""

from collections import Counter
from hashlib import blake2b
from html import escape
from typing import NamedTuple, Self

from msgspec import Struct, json

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.wording import counted
from basketwatch.webhooks.settings import Format

_LONGEST_TEXT = 3000
"""Slack's limit for a block. It also keeps a card under the 28 KB that Teams takes."""
_MOST_STORES = 5


class Payload(NamedTuple):
    key: str
    """The same in every attempt, so that a receiver can drop a repeat."""
    body: bytes


class Summary(Struct):
    """Counts of alerts, in room that does not grow with their number."""

    count: int = 0
    firing: dict[str, int] = {}
    stores: dict[str, int] = {}
    digest: str = ""
    due: float = 0.0
    """The wall time at which to post it."""

    @classmethod
    def of(cls, alert: Alert) -> Self:
        firing = alert.state == "firing"
        stores = {alert.store: 1} if firing and alert.store else {}
        return cls(1, {alert.kind: 1} if firing else {}, stores, _digest(_key_of(alert)))

    def add(self, other: "Summary") -> None:
        """Grow by another. An empty one takes the other's key along with its counts."""
        self.digest = _digest(self.digest + other.digest) if self.count else other.digest
        self.count += other.count
        for own, more in (self.firing, other.firing), (self.stores, other.stores):
            own.update({name: own.get(name, 0) + count for name, count in more.items()})


def of(subject: Alert | Summary, format: Format) -> Payload:
    document: object
    if isinstance(subject, Alert):
        title = subject.kind.replace("_", " ").capitalize()
        title += " (resolved)" if subject.state == "resolved" else ""
        key, message, document = _key_of(subject), subject.message, subject
    else:
        key, title, message = f"summary-{subject.digest}", "Summary", _sentence(subject)
        document = {
            "id": key,
            "kind": "summary",
            "message": message,
            "held": subject.count,
            "firing": subject.firing,
            "resolved": subject.count - sum(subject.firing.values()),
            "stores": subject.stores,
        }
    if format != "json":
        document = (_slack if format == "slack" else _teams)(title, message)
    return Payload(key, json.encode(document))


def _key_of(alert: Alert) -> str:
    """A resolution has a key of its own, or a receiver would drop it as a repeat."""
    return alert.id if alert.state == "firing" else f"{alert.id}-resolved"


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=10).hexdigest()


def _sentence(summary: Summary) -> str:
    firing, stores = Counter(summary.firing), Counter(summary.stores)
    parts = [f"{count:,} {kind}" for kind, count in firing.most_common()]
    if resolved := summary.count - firing.total():
        parts.append(f"{resolved:,} resolved")
    sentence = f"{counted(summary.count, 'more alert')} not sent one by one: {', '.join(parts)}."
    if most := [f"{name} ({count:,})" for name, count in stores.most_common(_MOST_STORES)]:
        sentence += f" Most were at {', '.join(most)}."
    return sentence


def _slack(title: str, message: str) -> object:
    """Names stay text: they can neither mention a channel nor make a link."""
    text = f"{title}: {message}"[:_LONGEST_TEXT]
    block = {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
    return {"text": escape(text, quote=False), "mrkdwn": False, "blocks": [block]}


def _teams(title: str, message: str) -> object:
    """An Adaptive Card. Names stay text: a TextRun, unlike a TextBlock, is not read as Markdown."""
    heading = {"type": "TextBlock", "text": title, "weight": "bolder", "wrap": True}
    run = {"type": "TextRun", "text": message[:_LONGEST_TEXT]}
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [heading, {"type": "RichTextBlock", "inlines": [run]}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}
