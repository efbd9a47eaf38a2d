"""The events of fixed RFID readers: Impinj's IoT device interface and Zebra's IoT Connector."""

from abc import abstractmethod
from base64 import b64decode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

from msgspec import Raw, Struct, field, json

from basketwatch.events.formats.format import Decoder, Headers, each, from_envelope
from basketwatch.events.formats.settings import InputSettings
from basketwatch.events.formats.sites import SiteMap
from basketwatch.events.types import Decoded, Ignored, Moment, Read, Text

_STATUS = Ignored("reader status")
_OVERFLOW = Ignored("reader overflow: it has dropped events")
_HEARTBEAT = Ignored("heartbeat")
_MANAGEMENT = {"gpi", "gpo", "error", "warning", "firmwareUpdateProgress", "userapp"}
_TID_DIGITS = 24


class _Reader(Decoder):
    """A message is one event or an array of them."""

    _message: ClassVar[json.Decoder[Any]]

    def __init__(self, settings: InputSettings) -> None:
        self._sites = SiteMap(settings.sites)
        self._named_by = settings.reader

    def _read(self, value: bytes, key: bytes | None, headers: Headers) -> Sequence[Decoded]:
        reader = self._named_by and from_envelope(self._named_by, key, headers)
        message = self._message.decode(value)
        if type(message) is list:
            return each(message, lambda raw: (self._element(raw, reader),))
        return (self._event(message, reader),)

    def _element(self, raw: Raw, reader: str | None) -> Decoded:
        event = self._message.decode(raw)
        if type(event) is list:
            raise ValueError("an event must be a JSON object")
        return self._event(event, reader)

    @abstractmethod
    def _event(self, event: Any, reader: str | None) -> Decoded:
        """`reader` is the name that the key or a header gives, if any."""


class _Inventory(Struct, rename="camel", gc=False):
    epc_hex: Text | None = None
    epc: Text | None = None
    """In base64."""
    antenna_port: int | None = None
    peak_rssi_cdbm: int | None = None
    last_seen_time: Moment | None = None


class _ImpinjEvent(Struct, rename="camel", gc=False):
    timestamp: Moment
    """When the event was queued for delivery, which is after the tag was seen."""
    hostname: str | None = None
    event_type: str | None = None
    tag_inventory_event: _Inventory | None = None
    overflow_event: dict[str, Raw] | None = None


class Impinj(_Reader):
    _message = json.Decoder(_ImpinjEvent | list[Raw], strict=False)

    def _event(self, event: _ImpinjEvent, reader: str | None) -> Decoded:
        tag = event.tag_inventory_event
        if tag is None:
            if event.event_type == "tagInventory" or not (event.event_type or event.hostname):
                raise ValueError("an Impinj tag event needs `tagInventoryEvent`")
            return _STATUS if event.overflow_event is None else _OVERFLOW
        epc = tag.epc_hex or (tag.epc and _in_hex(tag.epc))
        if not epc:
            raise ValueError("a tag event needs `epcHex` or `epc`: have the reader report one")
        site = self._sites[reader or event.hostname, tag.antenna_port]
        if isinstance(site, Ignored):
            return site
        time, rssi = tag.last_seen_time or event.timestamp, tag.peak_rssi_cdbm
        return Read(site.store, time, epc, site.zone, site.place, None, rssi and rssi / 100)


@lru_cache(1 << 16)
def _in_hex(epc: str) -> str:
    """Left as it is, a short tag or one such as "AAAAAAAAAAAAAAAB" would not be known as base64."""
    try:
        return b64decode(epc + "=" * (-len(epc) % 4), b"-_", validate=True).hex()
    except ValueError:
        raise ValueError("`epc` is not base64") from None


class _TagData(Struct, rename="camel", gc=False):
    id_hex: Text | None = None
    format: str | None = None
    antenna: int | None = None
    peak_rssi: float | None = None
    host_name: str | None = None
    mac: str | None = field(default=None, name="MAC")


class _ZebraEvent(Struct, gc=False):
    timestamp: Moment
    type: str | None = None
    component: str | None = None
    """Only management events have it."""
    data: _TagData | str | list[Raw] | None = None


class Zebra(_Reader):
    _message = json.Decoder(_ZebraEvent | list[Raw])

    def _event(self, event: _ZebraEvent, reader: str | None) -> Decoded:
        tag = event.data
        if not isinstance(tag, _TagData) or tag.id_hex is None:
            if event.type == "heartbeat":
                return _HEARTBEAT
            if event.component or event.type in _MANAGEMENT:
                return _STATUS
            raise ValueError("a Zebra tag event needs `data.idHex`")
        site = self._sites[reader or tag.host_name or tag.mac, tag.antenna]
        if isinstance(site, Ignored):
            return site
        epc = _without_tid(tag.id_hex) if tag.format == "fastID" else tag.id_hex
        return Read(site.store, event.timestamp, epc, site.zone, site.place, None, tag.peak_rssi)


def _without_tid(digits: str) -> str:
    """FastID sends the chip's 96-bit TID, which begins with E2, after the EPC."""
    epc, tid = digits[:-_TID_DIGITS], digits[-_TID_DIGITS:]
    return epc if epc and tid[:2].upper() == "E2" else digits
