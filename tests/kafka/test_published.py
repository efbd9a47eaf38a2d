import msgspec
import pytest

from basketwatch.engine.output import Reject, Transaction
from basketwatch.kafka.messages import message, messages
from basketwatch.kafka.published import Published
from basketwatch.visits.records import Retract
from tests.daemon.deployment import NOON
from tests.kafka.test_messages import LIMITS, snapshot


@pytest.mark.parametrize(
    "record",
    [
        Transaction("r/1", "a/b%2F", NOON, "a", ("x",), ("y",), (1,)),
        Retract("", "a/b%2F", "r/1"),
        Reject.of("pos:0:7", "not JSON", b"\xff"),
    ],
)
def test_a_message_reads_back_as_its_record(record):
    assert Published().record(*message(record)) == record


@pytest.mark.parametrize(("patterns", "classes"), [(0, 0), (500, 3), (50, 2000)])
def test_pages_read_back_as_one_snapshot_unless_the_first_is_missed(patterns, classes):
    whole, published = snapshot(patterns, classes), Published()
    pages = list(messages(whole, LIMITS))
    *early, last = [published.record(*page) for page in pages[1:] + pages]
    assert not any(early)
    assert msgspec.json.encode(last) == msgspec.json.encode(whole)


def test_a_message_that_is_not_ours_is_an_error():
    with pytest.raises(ValueError, match="missing required field"):
        Published().record("alerts", None, b"{}")
