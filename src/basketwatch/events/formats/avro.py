"""Avro as the serializers of Confluent and of Apicurio, which Debezium comes with, write it.

A value or key is one datum. Its schema's id is in a header, or else in front of it: a zero byte and
a number in four bytes, or a one and a GUID. Apicurio's headers hold a bare number in eight bytes.
"""

from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any
from uuid import UUID

from fastavro import schemaless_reader

from basketwatch.events.formats import avro_schemas, limits
from basketwatch.events.formats.format import FetchSchema, Headers, SchemaId, TimezoneOf
from basketwatch.events.formats.mapping import FRAME, Mapping
from basketwatch.events.formats.settings import MappingSettings, Site

_CACHED = 1024
_GUID_FRAME = 17
_ID_HEADERS = {
    part: (f"__{part}_schema_id", f"apicurio.{part}.contentId", f"apicurio.{part}.globalId")
    for part in ("key", "value")
}


class Avro(Mapping):
    """Each record goes through the field mapping. An OSError from `fetch_schema` is passed on."""

    def __init__(
        self,
        settings: MappingSettings,
        sites: Sequence[Site],
        timezone_of: TimezoneOf,
        fetch_schema: FetchSchema,
    ) -> None:
        super().__init__(settings, sites, timezone_of)
        local_times = settings.time_unit is None
        self._schema = lru_cache(_CACHED)(
            lambda id: avro_schemas.parsed(id, fetch_schema(id), local_times=local_times)
        )

    def _check(self, value: bytes) -> None:
        limits.check_size(value)

    def _parse(self, value: bytes, headers: Headers) -> Any:
        if headers and (id := _id_in_header("value", headers)) is not None:
            return self._datum(id, value)
        return self._datum(*_unframed(value))

    def _parse_key(self, key: bytes, headers: Headers) -> Any:
        """A key that names no schema is text: many topics have only their values in Avro."""
        try:
            if (id := _id_in_header("key", headers)) is not None:
                return self._datum(id, key)
            return self._datum(*_unframed(key)) if key[0] <= 1 else super()._parse_key(key, headers)
        except ValueError as error:
            raise ValueError(f"the key: {error}") from None

    def _datum(self, id: SchemaId, data: bytes) -> Any:
        schema, body = self._schema(id), BytesIO(data)
        try:
            message: Any = schemaless_reader(body, schema)
        except Exception as error:  # fastavro raises whatever the wrong bytes lead to.
            why = f": {error}" if isinstance(error, OverflowError) else ""
            raise ValueError(f"the bytes are not a record of Avro schema {id}{why}") from None
        if body.read(1):
            raise ValueError(f"bytes are left over after a record of Avro schema {id}")
        return message["value"]


def _unframed(data: bytes) -> tuple[SchemaId, bytes]:
    """The schema's id in front, and the bytes after it."""
    if len(data) >= FRAME and data[0] == 0:
        return int.from_bytes(data[1:FRAME]), data[FRAME:]
    if len(data) >= _GUID_FRAME and data[0] == 1:
        return UUID(bytes=data[1:_GUID_FRAME]), data[_GUID_FRAME:]
    raise ValueError("not Confluent's wire format, which has a schema id in front or in a header")


def _id_in_header(part: str, headers: Headers) -> SchemaId | None:
    """That of the "key" or the "value". Of headers with one name, the last counts."""
    named = dict(headers)
    confluents, *apicurios = map(named.get, _ID_HEADERS[part])
    if confluents:
        return _unframed(confluents)[0]
    return next((int.from_bytes(id) for id in apicurios if id and len(id) == 8), None)
