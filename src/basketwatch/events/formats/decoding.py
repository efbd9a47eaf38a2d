"""The decoder for an input."""

from basketwatch.events.formats.epcis import Epcis
from basketwatch.events.formats.format import Decoder, FetchSchema, TimezoneOf
from basketwatch.events.formats.mapping import Mapping
from basketwatch.events.formats.native import Native
from basketwatch.events.formats.readers import Impinj, Zebra
from basketwatch.events.formats.settings import InputSettings

__all__ = ["Decoder", "decoder"]


def decoder(
    settings: InputSettings, timezone_of: TimezoneOf, fetch_schema: FetchSchema | None = None
) -> Decoder:
    """`timezone_of` gives a store's time zone, for times that have no offset."""
    match settings.format, settings.mapping:
        case "impinj", _:
            return Impinj(settings)
        case "zebra", _:
            return Zebra(settings)
        case "epcis", _:
            return Epcis(settings)
        case "json", mapping if mapping:
            return Mapping(mapping, settings.sites, timezone_of)
        case "avro", mapping if mapping:
            from basketwatch.events.formats.avro import Avro

            if fetch_schema is None:
                raise ValueError('`format = "avro"` is for topics, not for files')
            return Avro(mapping, settings.sites, timezone_of, fetch_schema)
    return Native(timezone_of)
