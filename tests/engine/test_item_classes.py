"""What is remembered of where items were seen, in memory and in the state."""

import numpy as np
import pytest

from basketwatch.engine.item_classes import Memory
from basketwatch.ledger import Ledger

SIGHTINGS, REMEMBERED = 200_000, 1_000


def remembered(memory):
    sightings = memory.sightings
    items, places, times = sightings.read(np.arange(len(sightings)), memory.until)
    return {
        (sightings.items.names[item], sightings.places.names[place], time)
        for item, place, time in zip(items, places, times, strict=True)
    }


@pytest.mark.parametrize("between_checkpoints", [100, 4_000, 10_000])
@pytest.mark.parametrize("items", [50, SIGHTINGS], ids=["steady items", "new items"])
def test_memory_and_pages_stay_level_however_often_they_are_saved(items, between_checkpoints):
    ledger, disk, seen = Ledger([]), {}, {}
    memory = Memory(pages := ledger.pages("shelved", ""))
    for time in range(1, SIGHTINGS + 1):
        seen[item := f"item-{time % items}"] = time
        memory.note_one(item, "soho", time)
        if time % between_checkpoints == 0:
            memory.until = time - REMEMBERED
            memory.save()
            disk |= {tuple(row): value for *row, value in ledger.changes()}

    assert len(memory.sightings.items) < SIGHTINGS / 4
    assert len(pages) < 100
    stored = [(*row, value) for row, value in disk.items() if value is not None]
    restarted = Memory(Ledger(stored).pages("shelved", ""))
    restarted.until = memory.until
    expected = {(item, "soho", time) for item, time in seen.items() if time > memory.until}
    assert remembered(memory) == remembered(restarted) == expected
