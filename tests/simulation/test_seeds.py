"""Seeded runs of the simulation. `scripts/faults` runs 10,000 of them, and these tests 200."""

import json
import os
from collections import Counter

import pytest

from tests.cli.commands import Replayed
from tests.simulation import driver
from tests.simulation.devices import catalog
from tests.simulation.seeds import Run

SEEDS = 10_000 if os.environ.get("FAULTS") == "full" else 200
AT_A_TIME = 50


@pytest.mark.parametrize("first", range(0, SEEDS, AT_A_TIME))
def test_every_event_is_accounted_for_and_a_restart_changes_nothing(first):
    for seed in range(first, first + AT_A_TIME):
        try:
            Run(seed).check()
        except Exception as error:
            error.add_note(f"To repeat it: python -m tests.simulation {seed}")
            raise


@pytest.mark.parametrize("seed", [4331, 6483, 6984, 7745, 9813])
def test_a_reader_that_is_reset_in_the_first_minutes_does_not_set_the_date(seed):
    Run(seed).check()


def test_whole_days_come_close_to_the_truth():
    score = sum((Run(seed, stores=2, days=2, hours=12).score() for seed in range(3)), Counter())
    for what in ("fittings", "joins"):
        assert score[what] == pytest.approx(score[f"true {what}"], rel=0.02)
        assert score[f"exact {what}"] > 0.96 * score[f"true {what}"]
    assert score["thefts alerted"] >= 0.9 * score["thefts"] > 0
    assert score["false theft alerts"] - score["of those, for an untraced tag"] <= 1


def test_replay_gives_what_the_simulation_is_judged_on(tmp_path):
    run = next(run for seed in range(99) if (run := Run(seed)).disorder.in_files)
    (tmp_path / "feed.jsonl").write_bytes(b"\n".join(driver.lines_of(run.feed)))
    rows = [f"{sku},{barcode}" for sku, barcode in catalog(run.world.products)]
    (tmp_path / "catalog.csv").write_text("\n".join(["sku,barcode", *rows]))
    (tmp_path / "c.toml").write_text('[master]\ncatalog = "catalog.csv"\n')
    replayed = Replayed(tmp_path / "out", tmp_path / "feed.jsonl", "--config", tmp_path / "c.toml")
    assert replayed.transactions == json.loads(json.dumps([*run.output.transactions.values()]))
    assert replayed.alerts == json.loads(json.dumps(run.output.alerts))
    rejected = {int(reject["source"].rpartition(":")[2]) - 1 for reject in replayed.rejects}
    assert rejected == set(run.output.rejected)
