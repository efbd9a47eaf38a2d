"""Any other JSON, through a field mapping in the config."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

from msgspec import ValidationError, convert

from basketwatch.events.formats import limits, paths, values
from basketwatch.events.formats.format import Decoder, Headers, TimezoneOf, each, from_envelope
from basketwatch.events.formats.paths import Choice
from basketwatch.events.formats.settings import NOT_GOODS, MappingSettings, Site
from basketwatch.events.formats.sites import SiteMap
from basketwatch.events.types import Decoded, Ignored, Line, Read, Sale, Void

Mapped = TypeVar("Mapped", Read, Sale, Void, Line)

FRAME = 5

# ISO 4217's currencies whose minor unit is not a hundredth.
_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW"), 0),
    **dict.fromkeys(("PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}
_CODES: dict[type, tuple[str, ...]] = {
    Read: ("store", "reader", "epc", "zone", "place", "item"),
    Sale: ("id", "store", "customer", "currency", "part"),
    Void: ("id", "store"),
    Line: ("item", "epc"),
}
_OTHERS = "time", "revised", "collected", "lines", "antenna", "rssi", "tax"
_NUMBERS = "quantity", "remaining", "amount", "price", "less"


class Mapping(Decoder):
    """A message holds one record or an array of them, at `root` or else at the top."""

    def __init__(
        self, settings: MappingSettings, sites: Sequence[Site], timezone_of: TimezoneOf
    ) -> None:
        self._settings = settings
        self._sites = SiteMap(sites)
        self._stores = settings.stores
        self._timezone_of = timezone_of
        names = {*_OTHERS, *_NUMBERS, *(name for codes in _CODES.values() for name in codes)}
        given = {name: getattr(settings, name) for name in names if getattr(settings, name)}
        self._get = {name: paths.getter(where) for name, where in given.items()}
        self._names = {name: paths.named(where) for name, where in given.items()}
        self._codes = {
            kind: [(name, self._get[name]) for name in codes if name in given]
            for kind, codes in _CODES.items()
        }
        self._numbers = [name for name in _NUMBERS if name in given]
        self._attributes = {name: paths.getter(at) for name, at in settings.attributes.items()}
        self._roots = [(f".{root}", paths.getter(root)) for root in paths.listed(settings.root)]
        self._only_if = Choice.all_of(settings.only_if)
        self._ignore_if = Choice.any_of(settings.ignore_if)
        self._filters = bool(settings.only_if or settings.ignore_if)
        self._void_if = Choice.any_of(settings.void_if)
        self._tax_included_if = Choice.any_of(settings.tax_included_if)
        if (not_goods := settings.ignore_line_if) is None:
            not_goods = NOT_GOODS if "line_items" in paths.listed(settings.lines) else {}
        self._ignore_line_if = Choice.any_of(not_goods)
        used = [
            path
            for at in [*given.values(), *settings.attributes.values()]
            for path in paths.listed(at)
        ]
        used += [*self._only_if.paths, *self._ignore_if.paths, *self._void_if.paths]
        self._envelope = set(filter(paths.in_envelope, used))

    def _read(self, value: bytes, key: bytes | None, headers: Headers) -> Sequence[Decoded]:
        message, where = self._parse(value, headers), ""
        for root, get in self._roots:
            if type(found := get(message)) in (dict, list):
                message, where = found, root
                break
        for source in self._envelope:
            found = self._from_envelope(source, key, headers)
            for record in message if type(message) is list else [message]:
                if type(record) is dict:
                    record[source] = found
        return each(message, self._event, where) if type(message) is list else self._event(message)

    def _parse(self, value: bytes, headers: Headers) -> Any:
        """Confluent's JSON serializer puts a zero byte and a schema's id in front."""
        return values.parse(value if value[0] else value[FRAME:])

    def _parse_key(self, key: bytes, headers: Headers) -> Any:
        return key.decode(errors="replace")

    def _from_envelope(self, source: str, key: bytes | None, headers: Headers) -> Any:
        """A key that is a record stands for its fields, joined by "/"; "@key.a" is one of them."""
        if not key or not source.startswith("@key"):
            return from_envelope(source, key, headers)
        found = self._parse_key(key, headers)
        if field := source.removeprefix("@key"):
            return paths.getter(field)(values.parse(found) if type(found) is str else found)
        if type(found) is dict:
            codes = [one for name, one in found.items() if not name.startswith(("__", "@"))]
            return "/".join(str(values.code(one)) for one in codes if one is not None)
        return found

    def _event(self, record: Any) -> tuple[Decoded]:
        if type(record) is not dict:
            raise ValueError("a record must be an object")
        if self._filters and (reason := self._ignore_if.met(record) or self._only_if.unmet(record)):
            return (Ignored(reason),)
        if self._settings.type == "read":
            return (self._tag_read(record),)
        if self._void_if.met(record):
            return (self._made(Void, self._dated(self._coded(Void, record), record)),)
        return (self._sale(record),)

    def _tag_read(self, record: Any) -> Decoded:
        fields, get = self._coded(Read, record), self._get
        if "store" not in get:
            antenna = get["antenna"](record) if "antenna" in get else None
            if antenna is not None and type(antenna) is not int:
                antenna = int(values.number(antenna, self._names["antenna"]))
            if type(reader := fields.pop("reader", "")) is not str:
                raise ValueError(f"{self._names['reader']} must be text or a number")
            site = self._sites[reader, antenna]
            if isinstance(site, Ignored):
                return site
            fields["store"], fields["zone"], fields["place"] = site.store, site.zone, site.place
        elif "zone" in fields:
            fields["zone"] = str(fields["zone"]).lower()
        if "rssi" in get and (rssi := get["rssi"](record)) is not None:
            fields["rssi"] = values.measure(rssi, self._names["rssi"])
        return self._made(Read, self._dated(fields, record))

    def _sale(self, record: Any) -> Decoded:
        lines = self._get["lines"](record) if "lines" in self._get else [record]
        if lines is None:
            return Ignored(f"no {self._names['lines']}")
        lines = lines if type(lines) is list else [lines]
        limits.check_lines(lines)
        fields = self._dated(self._coded(Sale, record), record)
        if "part" in self._get and "part" not in fields:
            raise ValueError(f"{self._names['part']} is missing")
        for name in ("revised", "collected"):
            if name in self._get and self._get[name](record) is not None:
                self._dated(fields, record, name)
        if self._attributes:
            fields["attributes"] = {name: get(record) for name, get in self._attributes.items()}
        fields["lines"] = []
        sale, decimals = self._made(Sale, fields), 0
        if self._settings.money == "minor":
            decimals = _DECIMALS.get((sale.currency or "").upper(), 2)
        tax_included = bool(self._tax_included_if.met(record))
        for position, line in enumerate(lines, 1):
            if self._ignore_line_if.met(line):
                continue
            try:
                sale.lines.append(self._line(line, decimals, tax_included))
            except ValueError as error:
                raise ValueError(f"line {position}: {error}") from None
        return sale

    def _line(self, record: Any, decimals: int, tax_included: bool) -> Line:
        line = self._made(Line, self._coded(Line, record))
        if not (line.item or line.epc):
            raise ValueError(f"{self._names.get('item') or self._names['epc']} is missing")
        number = {name: self._number(name, record) for name in self._numbers}.get
        quantity, amount, remaining = number("quantity"), number("amount"), number("remaining")
        if amount is None and (price := number("price")) is not None:
            amount = price if quantity is None else price * quantity
        if amount is not None:
            tax = self._number("tax", record) if tax_included else None
            amount = (amount - (number("less") or 0) - (tax or 0)).scaleb(-decimals)
            if quantity and remaining is not None and remaining != quantity:
                amount = amount * remaining / quantity
        line.quantity, line.amount = quantity if remaining is None else remaining, amount
        return line

    def _coded(self, kind: type, record: Any) -> dict[str, Any]:
        """The fields of an event that are text."""
        fields = {}
        for name, get in self._codes[kind]:
            if (value := get(record)) is not None:
                fields[name] = value if type(value) is str else values.code(value)
        if self._stores and type(store := fields.get("store")) is str:
            fields["store"] = self._stores.get(store, store)
        return fields

    def _number(self, name: str, record: Any) -> Decimal | None:
        """The numbers of an array are added up."""
        value = self._get[name](record)
        if type(value) is list:
            return sum((values.number(one, self._names[name]) for one in value), Decimal())
        return None if value is None else values.number(value, self._names[name])

    def _dated(self, fields: dict[str, Any], record: Any, name: str = "time") -> dict[str, Any]:
        """Of an array of times, the latest counts."""
        value, store = self._get[name](record), fields.get("store")
        if type(value) is list and value:
            fields[name] = max(self._time(one, name, store) for one in value)
        else:
            fields[name] = self._time(value, name, store)
        return fields

    def _time(self, value: Any, name: str, store: object) -> datetime:
        settings = self._settings
        try:
            time = values.moment(value, self._names[name], settings.time_unit, settings.time_format)
        except ValueError as error:
            advice = "" if value is None else "; or set `time_unit` or `time_format`"
            raise ValueError(f"{error}{advice}") from None
        return time if time.tzinfo else time.replace(tzinfo=self._timezone_of(str(store)))

    def _made(self, kind: type[Mapped], fields: dict[str, Any]) -> Mapped:
        """The event, if its fields are within their limits. A reason names the message's path."""
        try:
            return convert(fields, kind)
        except ValidationError as error:
            problem, _, at = str(error).partition(" - at `$.")
            name = (at or problem).split("`")[0 if at else 1]
            source = self._names.get(name, name)
            raise ValueError(f"{source}: {problem}" if at else f"{source} is missing") from None
