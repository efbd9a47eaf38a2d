"""From the text of an Avro schema to what fastavro reads a message with."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from fastavro import parse_schema
from fastavro.read import LOGICAL_READERS

from basketwatch.events.formats.format import SchemaId

_DECIMAL_BYTES = 64
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DEBEZIUM_TIMES = {
    "io.debezium.time.Timestamp": "local-timestamp-millis",
    "io.debezium.time.MicroTimestamp": "local-timestamp-micros",
    "io.debezium.time.NanoTimestamp": "local-timestamp-nanos",
}
"""Debezium marks a column that has no time zone with a name of its own, not with a logical type."""


def parsed(id: SchemaId, texts: Sequence[str], *, local_times: bool) -> Any:
    """The last of some schemas, which may use the types that those before it name.

    It comes as the field "value" of a record. That has the same bytes, and lets fastavro find the
    named types of a union at the top. Without `local_times`, Debezium's times stay numbers.
    """

    def annotated(part: dict[str, Any]) -> dict[str, Any]:
        part.pop("default", None)  # Reading needs none, and fastavro refuses some that Java writes.
        name = str(part.get("connect.name"))
        if part.get("logicalType") == "decimal":
            part["logicalType"] = "any-scale"
        elif name == "io.debezium.data.VariableScaleDecimal":
            part["logicalType"] = "own-scale"
        elif name in _DEBEZIUM_TIMES and local_times:
            part["logicalType"] = _DEBEZIUM_TIMES[name]
        return part

    named: dict[str, Any] = {}
    try:
        *referred, own = (json.loads(text, object_hook=annotated) for text in texts)
        for schema in referred:
            parse_schema(schema, named)
        fields = [{"name": "value", "type": own}]
        message = parse_schema({"type": "record", "name": "_Message", "fields": fields}, named)
    except Exception as error:
        raise ValueError(f"schema {id} is not valid Avro: {error}") from None
    shapes = _Shapes(id, named)
    if not shapes.takes_bytes(message):
        raise ValueError(f"Avro schema {id} holds no data")
    for union in shapes.unions:
        branches = [named.get(branch) if isinstance(branch, str) else branch for branch in union]
        records = [branch for branch in branches if branch and branch["type"] == "record"]
        for record in records if len(records) > 1 else ():
            record.setdefault("logicalType", "branch")
    return message


def _decimal(unscaled: bytes, scale: int) -> Decimal:
    """Its scale may be negative, as Oracle's are. A megabyte of digits would take minutes."""
    if len(unscaled) > _DECIMAL_BYTES:
        raise OverflowError(f"a decimal is longer than the limit of {_DECIMAL_BYTES} bytes")
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def _from_nanoseconds(count: int, *_: Any) -> datetime:
    return _EPOCH + timedelta(microseconds=count // 1000)


# fastavro calls these with what it has read, and then the schema of that.
_READERS: dict[str, Any] = {
    "bytes-any-scale": lambda data, schema, _: _decimal(data, schema.get("scale", 0)),
    "fixed-any-scale": lambda data, schema, _: _decimal(data, schema.get("scale", 0)),
    "record-own-scale": lambda data, *_: _decimal(data["value"], data["scale"]),
    "record-branch": lambda data, schema, _: data | {"@type": schema["name"].rpartition(".")[2]},
    "long-timestamp-nanos": _from_nanoseconds,
    "long-local-timestamp-nanos": lambda count, *_: _from_nanoseconds(count).replace(tzinfo=None),
}
LOGICAL_READERS.update(_READERS)


class _Shapes:
    """Refuses the two kinds of schema under which a few bad bytes can exhaust the process."""

    def __init__(self, id: SchemaId, named: dict[str, Any]) -> None:
        self.unions: list[list[Any]] = []
        """Those that were met on the way."""
        self._id, self._named = id, named
        self._seen: dict[str, bool | None] = {}

    def takes_bytes(self, schema: Any) -> bool:
        if isinstance(schema, str):
            return (
                self.takes_bytes(self._named[schema]) if schema in self._named else schema != "null"
            )
        if isinstance(schema, list):
            for branch in schema:
                self.takes_bytes(branch)
            self.unions.append(schema)
            return True
        kind = schema["type"]
        if kind in ("record", "error"):
            return self._record(schema)
        if kind == "map":
            self.takes_bytes(schema["values"])
        elif kind == "array" and not self.takes_bytes(schema["items"]):
            raise ValueError(f"Avro schema {self._id} has an array of nothing, which is not read")
        return bool(kind != "null" and schema.get("size") != 0)

    def _record(self, schema: Any) -> bool:
        name = schema["name"]
        if name not in self._seen:
            self._seen[name] = None
            self._seen[name] = sum(self.takes_bytes(f["type"]) for f in schema["fields"]) > 0
        if (takes_bytes := self._seen[name]) is None:
            raise ValueError(f"Avro schema {self._id} has no limit on nesting: {name} holds itself")
        return takes_bytes
