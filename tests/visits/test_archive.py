"""Visits that have gone to the disk behave as if they were still in memory."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch.events.types import Line
from basketwatch.settings import HOUR
from basketwatch.visits import archive
from tests.visits.scenes import Shop, in_order, sale, stay, void

hours = st.integers(0, 60)


@st.composite
def late_events(draw):
    """Repeats, revisions, voids, returns and late halves of the visits that `ordinary` has."""
    n, kind = draw(hours), draw(st.integers(0, 6))
    start = int(n * HOUR)
    return [
        [sale(str(n % 24), start + 200, "a", f"b#{n}")],
        [sale(str(n % 24), start + 200, "a", "c")],
        [void(str(n % 24), start + draw(st.integers(0, 9)) * 3600)],
        [sale(f"late {n}", start + 150, f"b#{n}")],
        stay(f"b#{n}", start + draw(st.sampled_from([0, 40])), start + 100, every=20),
        stay(f"a#{n}", start, start + 100, every=20, place="other"),
        [sale(f"back {n}", 61 * 3600, Line("b", Decimal(-1), epc=f"b#{n}"))],
    ][kind]


def ordinary(first, last):
    """A fitting each hour, of which two in three are sold. The till counts afresh each day."""
    reads = [stay(f"b#{n}", n * 3600, n * 3600 + 60, every=20) for n in range(first, last)]
    sales = [sale(str(n % 24), n * 3600 + 200, "a", f"b#{n}") for n in range(first, last) if n % 3]
    return in_order(*reads, sales)


def outcome(fewest, late, *, restarts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "FEWEST_ROWS", fewest)
        shop = Shop().open()
        for number, events in enumerate([ordinary(0, 61), *late]):
            shop.feed(events + ordinary(61 + number, 62 + number))
            shop.idle(5)
            if restarts:
                shop.restart()
        shop.finish()
    pages = sum(kind.endswith(" page") for kind, _, _ in shop.disk)
    return shop.net(), shop.tally["duplicate"], pages


@settings(max_examples=40)
@given(st.lists(late_events(), max_size=8))
def test_late_events_find_their_visits_in_the_archive(late):
    *archived, pages = outcome(2, late, restarts=True)
    assert pages > 5
    assert archived == list(outcome(10**6, late, restarts=False)[:2])


def test_a_return_days_later_marks_the_visit_in_which_the_garment_was_tried(monkeypatch):
    monkeypatch.setattr(archive, "FEWEST_ROWS", 2)
    shop = Shop().open()
    shop.feed([*ordinary(0, 61), sale("back", 61 * 3600, Line("b", Decimal(-1), epc="b#4"))])
    shop.idle(10)
    assert {add.id: add.returned for add in shop.net() if add.returned} == {"4": ("b",)}
    shop.run([void("back", 61 * 3600 + 60)])
    assert not any(add.returned for add in shop.net())
