"""Which alerts are resolved on the engine's behalf after a rebuild, through restarts."""

from datetime import timedelta
from types import SimpleNamespace

from msgspec import json, structs

from basketwatch.alerts.alert import Alert
from basketwatch.daemon.repeats import Repeats
from basketwatch.engine.output import Transaction
from basketwatch.kafka.settings import KafkaSettings
from basketwatch.ledger import Ledger
from tests.daemon.deployment import NOON


def alert(id, state="firing"):
    about = {"store": "ginza", "items": [], "tried": [], "message": "", "figures": {}}
    return Alert(id=id, kind="silence", state=state, time=NOON, **about)


def test_only_an_alert_that_nothing_else_resolves_is_abandoned():
    published = [*map(alert, ["lost", "old", "ends", "stands"]), alert("old", "resolved")]
    records = [SimpleNamespace(value=json.encode(one), headers=[]) for one in published]
    cluster = SimpleNamespace(
        settings=KafkaSettings(), tail=lambda topic, _: records if "alerts" in topic else []
    )
    repeats = Repeats(ledger := Ledger([]))
    repeats.read_back(cluster)
    stored = {change[:3]: change for change in ledger.changes()}
    assert repeats.is_new(alert("ends", "resolved"))
    stored |= {change[:3]: change for change in ledger.changes()}

    rows = [change for change in stored.values() if change.value is not None]
    repeats = Repeats(Ledger(rows), lambda: [alert("stands")])
    sale = Transaction("r-1", "ginza", NOON + timedelta(hours=25), "", ("a",), (), (1,))
    assert repeats.abandoned([structs.replace(sale, time=NOON + timedelta(hours=23))]) == []
    assert [(a.id, a.state, a.time) for a in repeats.abandoned([sale])] == [
        ("lost", "resolved", sale.time)
    ]
    assert repeats.abandoned([sale]) == []
