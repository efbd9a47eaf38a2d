"""The config of message formats."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field

from basketwatch.events.types import Text, Zone
from basketwatch.settings import Secret, Section

Paths = str | tuple[str, ...]
"""Where a value is in a message, or several places of which the first with a value is taken."""
Table = dict[str, bool | int | str | tuple[int | str, ...]]
"""For each path, the values to look for. True stands for any value but false."""
Conditions = Table | tuple[Table, ...]
"""A list of tables is met where all the conditions of any one of them hold."""

NOT_GOODS: Conditions = (
    {"gift_card": "true"},
    {"tip": True},
    {"tip_payment_gateway": True},
    {"title": ("Tip", "Custom sale"), "sku": False, "variant_id": False},
    {"item_type": ("GIFT_CARD", "CUSTOM_AMOUNT")},
)
"""The `line_items` that sell no goods: Shopify's, and in the last table Square's."""


class Site(Section):
    """Where an antenna is. Without `antenna` or `reader`, it stands for all that are not listed."""

    store: Text
    reader: str | None = None
    antenna: int | None = None
    zone: Zone = "other"
    place: Text | None = None

    def __post_init__(self) -> None:
        if self.zone == "fitting" and not self.place:
            raise ValueError("A site in the fitting zone needs `place`, the name of its room")


class MappingSettings(Section):
    """Where each field of an event is in a message of any other shape."""

    time: Paths
    type: Literal["sale", "read"] = "sale"
    root: Paths = ()
    store: Paths = ()
    stores: dict[str, Text] = field(default_factory=dict)
    """Another name for a store's code, so that receipts meet the reads of the same store."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    time_format: str | None = None
    only_if: Conditions = field(default_factory=dict)
    ignore_if: Conditions = field(default_factory=dict)

    id: Paths = ()
    revised: Paths = ()
    collected: Paths = ()
    customer: Paths = ()
    currency: Paths = ()
    attributes: dict[str, Paths] = field(default_factory=dict)
    void_if: Conditions = field(default_factory=dict)
    lines: Paths = ()
    part: Paths = ()
    ignore_line_if: Conditions | None = None
    """By default NOT_GOODS where `lines` is "line_items", and else none."""

    item: Paths = ()
    epc: Paths = ()
    quantity: Paths = ()
    remaining: Paths = ()
    amount: Paths = ()
    price: Paths = ()
    less: Paths = ()
    tax: Paths = ()
    tax_included_if: Conditions = field(default_factory=dict)
    money: Literal["major", "minor"] = "major"

    reader: Paths = ()
    antenna: Paths = ()
    zone: Paths = ()
    place: Paths = ()
    rssi: Paths = ()

    def __post_init__(self) -> None:
        needs = {
            "sale": [["id"], ["store"], ["lines", "part"], ["item", "epc"]],
            "read": [["epc"]],
        }
        for names in needs[self.type]:
            if not any(getattr(self, name) for name in names):
                raise ValueError(f"A mapping of a {self.type} needs `{'` or `'.join(names)}`")
        if self.type == "read" and bool(self.store) != bool(self.zone):
            raise ValueError("A mapping of a read needs both `store` and `zone`, or else `sites`")
        if self.part and self.revised:
            raise ValueError("`revised` is for whole receipts, so it cannot go with `part`")
        if bool(self.tax) != bool(self.tax_included_if):
            raise ValueError("`tax` and `tax_included_if` need each other; else use `less`")
        if self.money == "minor" and not self.currency:
            raise ValueError('Minor units depend on the currency: set `currency`, as in "=USD"')


class Extensions(Section):
    """The names of an EPCIS event's own fields, as "acme:rssi", for what the standard lacks."""

    rssi: str | None = None
    price: str | None = None
    """Of each piece that the event sells."""

    def __post_init__(self) -> None:
        if any(name and ":" not in name for name in (self.rssi, self.price)):
            raise ValueError('The name of an extension has a prefix, as in "acme:rssi"')


class RegistrySettings(Section):
    """A schema registry that speaks Confluent's API."""

    url: str
    username: str | None = None
    password: Secret | None = None
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        url = urlsplit(self.url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("The registry's `url` must begin with http:// or https://")
        if "@" in url.netloc:
            raise ValueError("Give the registry's `username` and `password` apart from its `url`")


class InputSettings(Section):
    """One source of messages: a Kafka topic, or the files whose names match a glob."""

    topic: str | None = None
    files: str | None = None
    format: Literal["native", "impinj", "zebra", "epcis", "json", "avro"] = "native"
    reader: Annotated[str, Meta(pattern="^(@key|@header:.+)$")] | None = None
    """What names an Impinj or Zebra reader, in place of the host name in its events."""
    sites: tuple[Site, ...] = ()
    extensions: Extensions | None = None
    mapping: MappingSettings | None = None
    schemas: dict[int, Path] = field(default_factory=dict)
    """Avro schema files, by the id that messages carry."""
    registry: RegistrySettings | None = None

    def __post_init__(self) -> None:
        mapped, from_readers = self.format in ("json", "avro"), self.format in ("impinj", "zebra")
        if mapped != bool(self.mapping):
            raise ValueError('`mapping` and `format = "json"` or "avro" need each other')
        if (self.format == "avro") != bool(self.schemas or self.registry):
            raise ValueError('`format = "avro"` and `registry` or `schemas` need each other')
        if self.reader and not from_readers:
            raise ValueError('`reader` is for `format = "impinj"` or "zebra"')
        if self.extensions and self.format != "epcis":
            raise ValueError('`extensions` is for `format = "epcis"`')
        needs_sites = from_readers or bool(self.mapping and not self.mapping.store)
        if needs_sites and not self.sites:
            raise ValueError("This input needs `sites`, to say where each antenna is")
        if self.sites and not needs_sites and self.format != "epcis":
            raise ValueError("This input names its own stores, so it has no use for `sites`")
        listed = Counter(((site.reader or "").lower(), site.antenna) for site in self.sites)
        for (reader, antenna), count in listed.items():
            if count > 1:
                raise ValueError(f"`sites` has reader {reader!r}, antenna {antenna} more than once")
