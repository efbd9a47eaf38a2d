"""What the product should say of a world, given which of its messages had a usable date."""

from collections import Counter, defaultdict
from datetime import datetime

from basketwatch.retail.tags import identity
from tests.simulation.devices import epc, is_listed, item
from tests.simulation.world import Crossing, Fitting, Purchase


def _items(pieces):
    return tuple(sorted({item(piece.product) for piece in pieces}))


class Reference:
    def __init__(self, feed):
        reads, subjects, stamps = defaultdict(set), {}, {}
        self.thefts, by_barcode, seen_leaving = {}, set(), set()
        for message in feed:
            if isinstance(message.about, Purchase):
                if "epc" not in message.body["lines"][0] and not message.about.voided_at:
                    by_barcode.update(message.about.bought)
                if message.about.bought and not (message.misdated or message.about.voided_at):
                    subjects[id(message.about)] = message.about
                    stamps[id(message.about)] = round(message.stamp, 3)
            elif message.about and not message.misdated:
                subject, piece = message.about
                subjects[id(subject)] = subject
                reads[id(subject), piece].add(message.time)
                if isinstance(subject, Crossing) and subject.paid:
                    seen_leaving.add(piece)
                if isinstance(subject, Crossing) and subject.stolen and is_listed(piece.product):
                    self.thefts[identity(epc(piece))] = id(subject)
        self.untraced = {identity(epc(piece)) for piece in by_barcode - seen_leaving}
        """Sold by barcode, and missed by the door: nothing in the feed says that it was sold."""

        def tried(fitting):
            """The items that were read enough: three times, over fifteen seconds."""
            times = {piece: reads[id(fitting), piece] for piece in fitting.pieces}
            return _items(p for p, t in times.items() if len(t) >= 3 and max(t) - min(t) >= 15)

        fittings = {key: f for key, f in subjects.items() if isinstance(f, Fitting) and tried(f)}
        self.receipts = Counter()
        """Each as (store, time, items, tried)."""
        for key, sale in subjects.items():
            if isinstance(sale, Purchase):
                own = tried(sale.fitting) if id(sale.fitting) in fittings else ()
                if set(own).isdisjoint(_items(sale.bought)):
                    own = ()
                else:
                    del fittings[id(sale.fitting)]
                self.receipts[sale.store, stamps[key], _items(sale.bought), own] += 1
        self.unsold = Counter((fitting.store, tried(fitting)) for fitting in fittings.values())

    def score(self, output):
        """Counts of what is true, what was found, and what was found exactly."""
        receipts, unsold = found(output)
        joins, true_joins = (
            Counter({visit: n for visit, n in visits.items() if visit[3]})
            for visits in (receipts, self.receipts)
        )
        exact_joins = (joins & true_joins).total()
        firing = [alert for alert in output.alerts if alert["state"] == "firing"]
        exits = [a["figures"]["epcs"].split() for a in firing if "epcs" in a["figures"]]
        unfounded = [tags for tags in exits if self.thefts.keys().isdisjoint(tags)]
        return Counter(
            {
                "true fittings": true_joins.total() + self.unsold.total(),
                "fittings": joins.total() + unsold.total(),
                "exact fittings": exact_joins + (unsold & self.unsold).total(),
                "true joins": true_joins.total(),
                "joins": joins.total(),
                "exact joins": exact_joins,
                "thefts": len(set(self.thefts.values())),
                "thefts alerted": len({self.thefts.get(t) for ts in exits for t in ts} - {None}),
                "false theft alerts": len(unfounded),
                "of those, for an untraced tag": sum(
                    not self.untraced.isdisjoint(tags) for tags in unfounded
                ),
            }
        ) + Counter(f"other alerts: {a['kind']}" for a in firing if "epcs" not in a["figures"])


def found(output):
    receipts, unsold = Counter(), Counter()
    for one in output.transactions.values():
        store, items, tried = one["store"], tuple(one["items"]), tuple(one["tried"])
        if items:
            time = round(datetime.fromisoformat(one["time"]).timestamp(), 3)
            receipts[store, time, items, tried] += 1
        else:
            unsold[store, tried] += 1
    return receipts, unsold
