"""However events are batched, and wherever the engine is restarted, the alerts are the same."""

from datetime import timedelta
from random import Random

from basketwatch.simulator.chain import START, Chain
from basketwatch.simulator.planted import Combination, DeadAntenna, TillOutage
from tests.alerts.watching import Watcher, trade


def test_batches_and_restarts_change_no_alert():
    def day(number, hours):
        return START + timedelta(days=number, hours=hours)

    chain = Chain(3, stores=2, shoppers=250)
    one, other = chain.stores
    chain.plant(
        Combination(store=one, items=tuple(chain.core[:60:20]), start=day(5, 9)),
        Combination(store=other, items=tuple(chain.core[5:45:20]), end=day(4, 0), per_day=60),
        TillOutage(store=one, start=day(3, 12), end=day(3, 15)),
        DeadAntenna(store=other, place="room-1", start=day(4, 11), end=day(4, 19)),
    )
    events, random = list(chain.events(6)), Random(0)
    whole, broken, start = Watcher(chain.master), Watcher(chain.master), 0
    whole.idles = broken.idles = False
    whole.feed(events).finish()
    while start < len(events):
        end = start + random.choice((1, 7, 500, 3000))
        broken.feed(events[start:end])
        if random.random() < 0.15:
            broken.restart()
        start = end

    def told(watcher):
        return sorted(watcher.alerts, key=lambda alert: (alert.id, alert.state))

    assert told(broken.finish()) == told(whole)
    assert len({(alert.id, alert.state) for alert in whole.alerts}) == len(whole.alerts)
    kinds = {alert.kind for alert in whole.alerts}
    assert kinds >= {"pattern_emerged", "pattern_faded", "unsold_exit", "silence"}


def test_what_alerts_store_does_not_grow_over_months():
    watcher, sizes = Watcher(mining={"window": "7d"}), []
    for day in range(0, 120, 40):
        watcher.feed(trade(40, per_day=20, first_day=day))
        watcher.restart()
        kept = {"source", "door", "sold", "passage", "drift", "store rest", "scope rest"}
        sizes.append(sum(len(value) for key, value in watcher.disk.items() if key[0] in kept))
    assert 0 < sizes[-1] <= 1.05 * sizes[0]
