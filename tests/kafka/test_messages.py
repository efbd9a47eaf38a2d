import json
from base64 import b64decode

import msgspec
import pytest

from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.snapshot import Pattern, Row, Snapshot
from basketwatch.kafka.messages import message, messages
from basketwatch.visits.records import Retract
from tests.daemon.deployment import NOON, joined

LIMITS = {"snapshots": 5000, "alerts": 5000, "rejects": 5000, "transactions": 5000}


def snapshot(patterns, classes):
    figures = {"count": 10, "total": 20, "support": 0.5, "lift": 1.0, "utility": 3}
    return Snapshot(
        id="a",
        scope="chain",
        time=NOON,
        final=True,
        transactions=20,
        class_counts={f"store {n}": n for n in range(classes)},
        min_count=10,
        min_support=0.1,
        raised=False,
        floor=10,
        patterns=[Pattern(items=[f"é{n}"], tried=[], **figures) for n in range(patterns)],
        high_utility=[Row(items=["a"], tried=[], count=n, utility=1, twu=1) for n in range(100)],
        names={f"é{n}": f"Name {n}" for n in range(patterns)},
    )


@pytest.mark.parametrize(("patterns", "classes"), [(0, 0), (1, 1), (500, 3), (50, 2000)])
def test_pages_fit_and_join_to_the_snapshot(patterns, classes):
    whole = snapshot(patterns, classes)
    pages = list(messages(whole, LIMITS))
    assert max(len(page.value) for page in pages) < 4700
    assert joined([json.loads(page.value) for page in pages]) == json.loads(
        msgspec.json.encode(whole)
    )


@pytest.mark.parametrize("original", [b"\x01" * 4900, b"\xff" * 4900, "é".encode() * 2450])
def test_a_reject_too_large_for_its_topic_keeps_its_start_and_says_so(original):
    (cut,) = messages(Reject.of("pos:0:7", "not JSON", original), LIMITS)
    reject = json.loads(cut.value)
    kept = reject.get("original", "").encode() or b64decode(reject["original_base64"])
    assert len(cut.value) < 4700
    assert len(kept) > 300
    assert original.startswith(kept)
    assert "only the start" in reject["reason"]


def test_a_transaction_too_large_for_its_topic_becomes_a_reject():
    large = Transaction("r-1", "ginza", NOON, "ginza", ("x" * 200,) * 50, (), (1,) * 50)
    (reject,) = messages(large, LIMITS)
    assert reject.output == "rejects"
    assert json.loads(reject.value)["source"] == "transactions:ginza/r-1"


def test_a_retraction_is_a_tombstone_under_the_key_of_its_transaction_alone():
    added = message(Transaction("c", "a/b", NOON, "a", ("x",), (), (1,)))
    assert message(Retract("chain", "a/b", "c")) == ("transactions", added.key, None)
    assert message(Retract("chain", "a", "b/c")).key != added.key
