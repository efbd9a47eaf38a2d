"""Matches the tags at an exit to the receipt lines that name no tag, one tag to each piece."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from basketwatch.alerts.passages import Passage, Passages
from basketwatch.ledger import Section
from basketwatch.retail.tags import gtin
from basketwatch.settings import MINUTE
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import BY_ITEM, MAX_SKEW, PRECISION, TO_DOOR, Gap, Offsets

MAX_REDATED = 2_000

_USUAL_WALK = MINUTE
_SURE = 2 * MINUTE
_NEAREST = 40
"""A tag is set against at most so many receipts of its product."""


class Match(NamedTuple):
    """A line that could explain a passage. The lowest `doubt` is the likeliest."""

    doubt: float
    tag: str
    line: str
    pieces: int
    time: float
    is_refund: bool = False


class Payments:
    def __init__(
        self, section: Section, receipts: ReceiptBook, offsets: Offsets, link: float
    ) -> None:
        self._receipts, self._offsets, self._link = receipts, offsets, link
        self._taken = section.table("paid line", tuple[float, int])
        """For each line, the time of its receipt and how many tags it has excused."""
        self._redated = ReceiptBook(section, "redated receipt")

    def add_redated(self, id: str, receipt: Receipt) -> None:
        """Take a receipt with the time at which its goods may leave, in place of its own."""
        if self._redated.in_memory < MAX_REDATED:
            self._redated.put(f"{id} at {receipt.time // MINUTE:.0f}", receipt)

    def match(self, at_door: Passages, tags: list[str], heard_by: float) -> Iterator[Match]:
        """Give each piece to the likeliest tag, and yield the matches that are final.

        A doubtful one only marks its passage as `likely` paid, since the piece's real owner may
        still come to the door. It is final if the passage was heard by the time given.
        """
        passages = {tag: at_door.all[tag] for tag in tags}
        matches = [
            match if at_door.may_have_left(p) else match._replace(doubt=match.doubt + 2 * _SURE)
            for tag, p in passages.items()
            for match in self._possible(tag, p)
        ]
        was_likely = {tag for tag, passage in passages.items() if passage.likely}
        for passage in passages.values():
            passage.likely, passage.checked = False, True
        given: dict[str, int] = {}
        for match in sorted(matches):
            passage, (_, taken) = passages[match.tag], self._taken.get(match.line, (0.0, 0))
            if passage.likely or taken + given.get(match.line, 0) >= match.pieces:
                continue
            passage.likely = True
            if not (
                match.tag in was_likely or match.is_refund or passage.first > passage.departure
            ):
                gap = Gap(passage.first, passage.first - match.time, BY_ITEM)
                self._offsets.observe(passage.place, TO_DOOR, gap)
            if match.doubt <= _SURE or passage.heard <= heard_by or passage.state != "waiting":
                self._taken[match.line] = match.time, taken + 1
                yield match
            else:
                given[match.line] = given.get(match.line, 0) + 1

    def forget(self, before: float) -> None:
        self._redated.forget(before)
        for line in [line for line, (time, _) in self._taken.items() if time < before]:
            del self._taken[line]

    def _possible(self, tag: str, passage: Passage) -> Iterator[Match]:
        """Sales before the passage, and refunds after it of a tag that was carried in."""
        time = passage.first - self._offsets.of(passage.place, passage.first)
        codes, reach = {passage.sku, gtin(tag) or passage.sku}, self._link + MAX_SKEW
        dated = islice(
            self._receipts.naming({tag, *codes}, time - reach, time + reach, time), _NEAREST
        )
        receipts = [(key, receipt, time - receipt.time) for key, receipt in dated]
        if self._redated.in_memory:  # Their times are rough, and may be a reader's.
            time = passage.first
            for key, receipt in islice(
                self._redated.naming({tag, *codes}, time - reach, time + reach, time), _NEAREST
            ):
                receipts.append((key, receipt, max(time - receipt.time, 2 * _SURE)))
                if any(purchase.tag == tag for purchase in receipt.purchases()):
                    yield Match(0.0, tag, f"{key} {tag}", 1, receipt.time)
                elif tag in receipt.returned():
                    yield Match(0.0, tag, f"{key} {tag}", 1, receipt.time, is_refund=True)
        for key, receipt, walk in receipts:
            if walk >= -MAX_SKEW - PRECISION and (pieces := _untagged(receipt, codes)):
                doubt = abs(walk - _USUAL_WALK) if walk > 0 else _USUAL_WALK - 3 * walk
                yield Match(doubt, tag, f"{key} {passage.sku}", pieces, receipt.time)
            if tag in receipt.returned() and walk <= PRECISION:
                yield Match(0.0, tag, f"{key} {tag}", 1, receipt.time, is_refund=True)
            refunds = (line for line in receipt.lines() if line.quantity < 0 and not line.tag)
            pieces = sum(line.pieces for line in refunds if line.sku in codes)
            if pieces and walk <= MAX_SKEW + PRECISION:
                doubt, line = abs(walk) + _SURE, f"{key} -{passage.sku}"
                yield Match(doubt, tag, line, pieces, receipt.time, is_refund=True)


def _untagged(receipt: Receipt, codes: set[str]) -> int:
    """The pieces of a product that a receipt sold without naming their tags."""
    return sum(p.pieces - bool(p.tag) for p in receipt.purchases() if p.sku in codes and p.pieces)
