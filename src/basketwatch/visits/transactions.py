"""The transaction of a visit: a receipt, its fittings, or both."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from basketwatch.master.catalog import Catalog
from basketwatch.visits.context import Context
from basketwatch.visits.receipts import Purchase, Receipt
from basketwatch.visits.records import Add, Measures, SizeChange
from basketwatch.visits.stays import Fitting, Garment


def of_receipt(
    store: str, id: str, receipt: Receipt, context: Context, additions: Iterable[Receipt] = ()
) -> Add:
    """The fittings that its `additions` have claimed count as its own."""
    purchases, catalog = receipt.purchases(), context.catalog
    fittings = [(fitting, one.time) for one in (receipt, *additions) for fitting in one.fittings]
    utilities: dict[str, int] = {}
    for purchase in purchases:
        utilities[purchase.item] = utilities.get(purchase.item, 0) + purchase.utility
    items = tuple(sorted(utilities))
    add = Add(
        context.classifier.scope(store),
        store,
        id,
        receipt.time,
        context.classifier.class_of(store, receipt.time, bool(fittings), receipt.attributes),
        items,
        tuple(map(utilities.__getitem__, items)),
        customer=receipt.customer,
    )
    if not fittings:
        return add
    garments = [garment for fitting, _ in fittings for garment in fitting.garments]
    return structs.replace(
        add,
        tried=_tried(garments),
        fittings=tuple([_measures(fitting, sold, catalog) for fitting, sold in fittings]),
        size_changes=_size_changes(garments, purchases, catalog),
    )


def of_unsold(store: str, fitting: Fitting, context: Context) -> Add:
    return Add(
        context.classifier.scope(store),
        store,
        fitting.id,
        fitting.end,
        context.classifier.class_of(store, fitting.end, True, {}),
        items=(),
        utilities=(),
        tried=_tried(fitting.garments),
        fittings=(_measures(fitting, None, context.catalog),),
    )


def _tried(garments: Sequence[Garment]) -> tuple[str, ...]:
    return tuple(sorted({garment.item for garment in garments}))


def _measures(fitting: Fitting, sold: float | None, catalog: Catalog) -> Measures:
    """The customer came in up to one read before the first, and left up to one after the last."""
    slack = min([garment.read_interval for garment in fitting.garments])
    seconds, count = fitting.end - fitting.start, len({g.tag for g in fitting.garments})
    prices = [price for g in fitting.garments if (price := catalog.price(g.sku)) is not None]
    walk = None if sold is None else max(sold - fitting.end, 0.0)
    return Measures(
        (seconds, seconds + 2 * slack),
        (count, count),
        (min(prices), max(prices)) if prices else None,
        None if walk is None else (max(walk - slack, 0.0), walk),
    )


def _size_changes(
    garments: Sequence[Garment], purchases: Sequence[Purchase], catalog: Catalog
) -> tuple[SizeChange, ...]:
    def sizes(skus: list[str]) -> set[tuple[str, str]]:
        return {(p.style, p.size) for p in map(catalog.product, skus) if p.style and p.size}

    if not (bought := sizes([purchase.sku for purchase in purchases])):
        return ()
    return tuple(
        SizeChange(style, tried, size)
        for style, tried in sorted(sizes([garment.sku for garment in garments]) - bought)
        for bought_style, size in sorted(bought)
        if bought_style == style
    )
