"""From a visit to its transaction: when it happens, and again after a change of config."""

from collections import Counter, defaultdict
from collections.abc import Collection
from operator import attrgetter

from msgspec import structs

from basketwatch.master.catalog import Catalog
from basketwatch.visits.context import Context
from basketwatch.visits.records import Add, Line, Measures, Visit
from basketwatch.visits.stays import Fitting

_sku, _item = attrgetter("sku"), attrgetter("item")


def transaction(visit: Visit, context: Context, brought_back: Collection[str] = ()) -> Add | None:
    """Derive what is mined of a visit. A refund and a bulk order give nothing.

    `brought_back` are those of its tags that later receipts have refunded.
    """
    utilities: dict[str, int] = {}
    for line in visit.lines:
        if line.item:
            utilities[line.item] = utilities.get(line.item, 0) + line.utility
    settings, classifier, fittings = context.settings.items, context.classifier, visit.fittings
    if not (utilities or fittings) or (settings.bulk and len(utilities) > settings.bulk):
        return None
    store, items = visit.store, tuple(sorted(utilities))
    add = Add(
        classifier.scope(store),
        store,
        visit.id,
        visit.time,
        classifier.class_of(store, visit.time, bool(fittings), visit.attributes),
        items,
        tuple(map(utilities.__getitem__, items)),
        customer=visit.customer,
    )
    garments = [garment for fitting in fittings for garment in fitting.garments]
    if garments:
        sold = visit.time if items else None
        add = structs.replace(
            add,
            tried=tuple(sorted(set(map(_item, garments)))),
            fittings=tuple([_measures(fitting, sold, context.catalog) for fitting in fittings]),
            returned=_returned(visit.lines, brought_back),
        )
    if settings.level == "sku":
        return add
    by_sku = Counter[str]()
    for line in filter(_item, visit.lines):
        by_sku[line.sku] += line.utility
    tried_skus = tuple(sorted(set(map(_sku, garments))))
    return structs.replace(add, skus=tuple(sorted(by_sku.items())), tried_skus=tried_skus)


def _measures(fitting: Fitting, sold: float | None, catalog: Catalog) -> Measures:
    """The customer came in up to one read before the first, and left up to one after the last."""
    garments = fitting.garments
    slack = min([garment.read_interval for garment in garments])
    seconds, count = fitting.end - fitting.start, len({garment.tag for garment in garments})
    prices = [price for price in map(catalog.price, map(_sku, garments)) if price is not None]
    walk = None if sold is None else max((fitting.sold or sold) - fitting.end, 0.0)
    return Measures(
        (seconds, seconds + 2 * slack),
        (count, count),
        (min(prices), max(prices)) if prices else None,
        None if walk is None else (max(walk - slack, 0.0), walk),
    )


def _returned(lines: Collection[Line], brought_back: Collection[str]) -> tuple[str, ...]:
    """List the SKUs that were bought, and of which the customer has kept nothing."""
    if not brought_back and all(line.quantity >= 0 for line in lines):
        return ()
    kept = defaultdict[str, float](float)
    for line in lines:
        kept[line.sku] += line.quantity - (line.tag in brought_back)
    return tuple(sorted({line.sku for line in lines if line.item and kept[line.sku] <= 0}))
