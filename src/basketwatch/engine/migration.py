"""Reads a scope as state format 1 had it: a row for each transaction, and for each item seen."""

from collections.abc import Iterator
from itertools import islice

from msgspec import msgpack

from basketwatch.engine.item_classes import Memory
from basketwatch.ledger import Ledger
from basketwatch.visits.records import Add

_AT_ONCE = 1 << 14


def take_transactions(ledger: Ledger, scope: str) -> Iterator[list[Add]]:
    """Give a scope's old transactions a run at a time, and then delete their rows."""
    adds = map(msgpack.Decoder(Add).decode, ledger.table("transaction", scope, bytes).values())
    while run := list(islice(adds, _AT_ONCE)):
        yield run
    ledger.drop("transaction", scope)


def move_sightings(ledger: Ledger, kind: str, scope: str, memory: Memory) -> None:
    for item, times in ledger.table(kind, scope, dict[str, float]).items():
        for place, time in times.items():
            memory.note_one(item, place, time)
    ledger.drop(kind, scope)
