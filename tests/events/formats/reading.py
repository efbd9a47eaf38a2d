"""Short ways to configure a decoder and to see what assembly makes of its events."""

import json
from collections import Counter
from math import inf
from zoneinfo import ZoneInfo

import msgspec

from basketwatch.engine.output import Transaction
from basketwatch.events.formats.decoding import decoder
from basketwatch.events.formats.settings import InputSettings
from basketwatch.events.types import Bad
from basketwatch.ledger import Ledger
from basketwatch.master.data import MasterData
from basketwatch.master.settings import AssemblySettings
from basketwatch.settings import convert_value
from basketwatch.visits.records import Add, Retract
from tests.visits.scenes import Bench

TOKYO = ZoneInfo("Asia/Tokyo")
TAG = "3034257BF400B7800004CB2F"
TIME = "2026-03-01T10:15:00+09:00"


def settings_of(**table):
    return msgspec.convert(table, InputSettings, strict=False, dec_hook=convert_value)


def reader_of(settings=None, fetch_schema=None, **table):
    """A function from a message, as bytes or as JSON's values, to a list of what it holds."""
    made = decoder(settings or settings_of(**table), lambda store: TOKYO, fetch_schema)

    def read(message, key=None, headers=()):
        value = message if isinstance(message, bytes | None) else json.dumps(message).encode()
        return list(made.decode(value, key, headers))

    return read


def reason(decoded):
    [bad] = decoded
    assert isinstance(bad, Bad)
    return bad.reason


def assembly_of(records, master=None):
    """Assembly at the default settings, which appends to `records`, and its tally."""
    settings, master, tally = AssemblySettings(), master or MasterData(), Counter()
    return Bench(settings, master, Ledger(None), tally, records), tally


def transactions(events, master=None):
    """Those that stand at the end, by store and id."""
    records, standing = [], {}
    assembly, _ = assembly_of(records, master)
    assert assembly.feed(events, inf) == []
    assembly.finish()
    for record in records:
        if isinstance(record, Add):
            standing[record.store, record.id] = Transaction.of(record)
        elif isinstance(record, Retract):
            del standing[record.store, record.id]
    return standing


def baskets(events):
    return {id: one.items for (_, id), one in transactions(events).items()}
