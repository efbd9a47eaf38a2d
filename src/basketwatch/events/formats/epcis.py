"""GS1 EPCIS 2.0 in JSON: documents, query results and bare events."""

import re
from collections.abc import Sequence
from decimal import Decimal
from hashlib import blake2b
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, defstruct, field, json, structs

from basketwatch.events.formats import limits, values
from basketwatch.events.formats.format import Decoder, Headers, each
from basketwatch.events.formats.settings import Extensions, InputSettings
from basketwatch.events.formats.sites import SiteMap
from basketwatch.events.types import Decoded, Ignored, Line, Moment, Read, Sale, Text, Void
from basketwatch.retail import tags

_CBV_PREFIX = re.compile(
    r"urn:epcglobal:cbv:\w+:|https?://(?:ref|ns)\.gs1\.org/cbv/[A-Za-z]+-|cbv:[A-Za-z]+-"
)
_TRANSACTION_PREFIX = re.compile(r"urn:epcglobal:cbv:bt:\d{13}:(?=.)")
_LOCATION_EXTENSION = re.compile(r"(urn:epc:id:sgln:\d+\.\d*)\..*|(https?://.*/414/\d{13})/254/.*")
_NESTING = {
    "epcis_body": "epcisBody",
    "query_results": "queryResults",
    "results_body": "resultsBody",
}
_NOT_CONTENT = {"@context", "eventID", "errorDeclaration", "recordTime"}
_OTHER_TYPES = {"AggregationEvent", "AssociationEvent", "TransactionEvent", "TransformationEvent"}


class _Location(Struct, gc=False):
    id: Text


class _Quantity(Struct, rename="camel", gc=False):
    epc_class: Text
    quantity: Decimal | None = None


class _Transaction(Struct, rename="camel", gc=False):
    biz_transaction: Text
    type: str = ""


class _Body(Struct, rename="camel", gc=False):
    """The events of a document, which a query's results hold two levels further down."""

    event_list: list[Raw] | None = None
    query_results: "_Body | None" = None
    results_body: "_Body | None" = None


class _Message(_Body):
    """A document, or one event."""

    epcis_body: _Body | None = None
    type: str = ""
    event_id: Text | None = field(default=None, name="eventID")
    event_time: Moment | None = None
    action: str | None = None
    biz_step: str | None = None
    disposition: str | None = None
    read_point: _Location | None = None
    biz_location: _Location | None = None
    epc_list: Annotated[tuple[Text, ...], Meta(max_length=limits.MAX_EVENTS)] = ()
    quantity_list: tuple[_Quantity, ...] = ()
    biz_transaction_list: tuple[_Transaction, ...] = ()
    error_declaration: dict[str, Raw] | None = None
    rssi: float | str | None = None
    price: Decimal | None = None


def _extended(names: Extensions) -> Any:
    """The type of a message whose last two fields have the names that the config gives."""
    fields = [
        (own, _Message.__annotations__[own], field(default=None, name=name or f"basketwatch:{own}"))
        for own, name in structs.asdict(names).items()
    ]
    return defstruct("_Extended", fields, bases=(_Message,))


class Epcis(Decoder):
    """An event's read point, or else its business location, is the `reader` of the site map."""

    def __init__(self, settings: InputSettings) -> None:
        extended = _extended(settings.extensions or Extensions())
        self._message = json.Decoder(extended | list[Raw]).decode
        self._element = json.Decoder(extended).decode
        self._sites = SiteMap(settings.sites)
        self._named = {(site.reader or "").lower() for site in settings.sites}

    def _read(self, value: bytes, key: bytes | None, headers: Headers) -> Sequence[Decoded]:
        message = self._message(value)
        if isinstance(message, list):
            return self._listed(message, "")
        if message.event_time:
            return self._event(message, value)
        body: _Body = message
        where = ""
        for name, spelt in _NESTING.items():
            if inner := getattr(body, name):
                body, where = inner, f"{where}.{spelt}"
        if body.event_list is None:
            raise ValueError("an EPCIS 2.0 message needs `eventList`, or `eventTime` in one event")
        return self._listed(body.event_list, f"{where}.eventList")

    def _listed(self, listed: list[Raw], where: str) -> list[Decoded]:
        return each(listed, lambda raw: self._event(self._element(raw), raw), where)

    def _event(self, event: _Message, raw: bytes | Raw) -> Sequence[Decoded]:
        time = event.event_time
        if time is None:
            raise ValueError("an EPCIS event needs `eventTime`")
        if (event.biz_step or event.disposition) and _sells(event):
            return self._sale(event, time, raw)
        if event.type != "ObjectEvent":
            if not event.type:
                raise ValueError("an EPCIS event needs `type`")
            return (Ignored(event.type if event.type in _OTHER_TYPES else "extension event"),)
        if event.action != "OBSERVE" or not event.epc_list:
            return (Ignored("ObjectEvent that observes no tags"),)
        if event.error_declaration is not None:
            return (Ignored("error declaration of an observation"),)
        site = self._sites[self._reader(event), None]
        if isinstance(site, Ignored):
            return (site,)
        rssi = None if event.rssi is None else values.measure(event.rssi, "the `rssi` extension")
        store, zone, place = site.store, site.zone, site.place
        return [Read(store, time, epc, zone, place, None, rssi) for epc in event.epc_list]

    def _reader(self, event: _Message) -> str | None:
        """The read point, unless only the business location is in the site map."""
        point, location = event.read_point, event.biz_location
        if point and (not location or point.id.lower() in self._named):
            return point.id
        if location and (not point or location.id.lower() in self._named):
            return location.id
        return point.id if point else None

    def _sale(self, event: _Message, time: Moment, raw: bytes | Raw) -> Sequence[Decoded]:
        """The events of one business transaction are the parts of one receipt."""
        price = event.price
        lines = [Line(amount=price, epc=epc) for epc in event.epc_list]
        for element in event.quantity_list:
            item = tags.trade_item(element.epc_class) or element.epc_class
            quantity = element.quantity
            lines.append(Line(item, quantity, price * quantity if price and quantity else price))
        limits.check_lines(lines)
        if not lines:
            return (Ignored("sale of nothing"),)
        store, receipt = self._store(event), _receipt_id(event)
        names = _names(event, time, raw)
        if event.error_declaration is None:
            return (Sale(receipt or names[0], store, time, lines, part=receipt and names[0]),)
        if receipt:
            return [Sale(receipt, store, time, [], part=name, withdrawn=True) for name in names]
        return [Void(name, store, time) for name in names]

    def _store(self, event: _Message) -> str:
        if self._named:
            if site := self._sites.find(reader := self._reader(event)):
                return site.store
            raise ValueError(f"a sale was made at {reader!r}, which is not in the input's `sites`")
        if location := event.biz_location or event.read_point:
            match = _LOCATION_EXTENSION.fullmatch(location.id)
            return location.id if not match else f"{match[1]}.0" if match[1] else match[2]
        raise ValueError("a sale needs `bizLocation` or `readPoint`, to name its store")


def _sells(event: _Message) -> bool:
    """A tag that is seen leaving is "retail_sold" too, so that counts only without a step."""
    if event.type == "ObjectEvent" or (
        event.type == "TransactionEvent" and event.action != "DELETE"
    ):
        if event.biz_step is None:
            return _term(event.disposition) == "retail_sold"
        return _term(event.biz_step) == "retail_selling" and _term(event.disposition) != "returned"
    return False


def _term(value: str | None) -> str | None:
    """A word of GS1's vocabulary, which may be written bare, as a URN or as a web address."""
    return _CBV_PREFIX.sub("", value) if value and ":" in value else value


def _receipt_id(event: _Message) -> str | None:
    """The invoice, or else the first business transaction."""
    listed = sorted(event.biz_transaction_list, key=lambda one: _term(one.type) != "inv")
    return _TRANSACTION_PREFIX.sub("", listed[0].biz_transaction) if listed else None


def _names(event: _Message, time: Moment, raw: bytes | Raw) -> list[str]:
    """An event's name, which its error declaration shares and its correction does not.

    That is its `eventID`, unless it has none or a hash ("ni:"), which some systems work out anew
    for a declaration. Then it is a digest of all that the event says. A second digest, of its time,
    place and goods alone, is the name under which a state from version 0.1.0 holds it.
    """
    if event.event_id and not event.event_id.startswith("ni:"):
        return [event.event_id]
    said = {name: value for name, value in values.parse(raw).items() if name not in _NOT_CONTENT}
    content = _canonical(said | {"eventTime": time.timestamp()})
    goods = time.timestamp(), event.read_point, sorted(event.epc_list), event.quantity_list
    return [blake2b(one, digest_size=12).hexdigest() for one in (content, json.encode(goods))]


def _canonical(value: Any) -> bytes:
    """The same for all spellings of a value: a repository may reorder and respell an event."""
    if isinstance(value, dict):
        held = [(name, one) for name, one in value.items() if one not in (None, [])]
        return b"{%b}" % b",".join(
            json.encode(name) + _canonical(one) for name, one in sorted(held)
        )
    if isinstance(value, list):
        return b"[%b]" % b",".join(sorted(map(_canonical, value)))
    if isinstance(value, int | Decimal):
        return json.encode(Decimal(value).normalize())
    return json.encode(_term(value) if isinstance(value, str) else value)
