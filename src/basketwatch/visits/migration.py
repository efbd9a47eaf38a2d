"""Brings the stores of state format 1 to format 2. The next checkpoint stores all of it, or none.

Format 1 kept of a line only its SKU, its tag and its utility, and nothing of excluded lines or of
refunds without a tag. So a migrated line has a quantity of 1 unless quantities were mined, and an
amount only if revenue was.
"""

from msgspec import Struct, msgpack, structs

from basketwatch.master.money import currency_code
from basketwatch.visits.clock import Activity
from basketwatch.visits.context import Context
from basketwatch.visits.outlet import published
from basketwatch.visits.receipts import Published, Receipt
from basketwatch.visits.records import Line, Visit
from basketwatch.visits.stays import Fitting, Garment
from basketwatch.visits.store import Store
from basketwatch.visits.store_state import StoreState
from basketwatch.visits.stores import Stores
from basketwatch.visits.transactions import transaction
from basketwatch.visits.unclaimed import Entry


class _Fitting(Struct, array_like=True):
    id: str
    start: float
    end: float
    garments: list[Garment]
    unsold: bool = False


class _Receipt(Struct, array_like=True):
    time: float
    parts: dict[str, list[tuple[str, str, str | None, int]]]
    """Each purchase as its SKU, item, tag and utility."""
    attributes: dict[str, str]
    customer: int
    revised: float
    fittings: list[_Fitting]
    counted: bool
    voided: bool
    returned: tuple[str, ...]


_UNDER_ONE = 0.5
"""A quantity that rounds to no utility, as a light weight did."""

_decode = msgpack.Decoder(_Receipt).decode


def migrate(stores: Stores) -> list[str]:
    """Migrate each store that is in format 1, and list them."""
    context, ledger = stores.context, stores.context.ledger
    for name in (names := ledger.owners("store")):
        state = ledger.table("store", name, StoreState).get("") or StoreState()
        state.activity = Activity(state.clock, 0.0, 0.0)
        for garments in state.rooms.garments.values():
            garments[:] = [_garment(garment, context) for garment in garments]
        ledger.table("store state", name, StoreState)[""] = state
        store = stores.open(name)
        _migrate_receipts(store, context)
        for old in ledger.table("fitting", name, _Fitting).values():
            visit = store.join.outlet.unsold_visit(fitting := _fitting(old, context))
            before = _published(visit, context) if old.unsold else None
            store.join.unclaimed.add(Entry(fitting, before))
        store.put_away()
        for kind in ("store", "receipt", "fitting"):
            ledger.drop(kind, name)
    if names:
        ledger.drop("pulse", "")
    return names


def _migrate_receipts(store: Store, context: Context) -> None:
    ledger, join, scope = context.ledger, store.join, context.classifier.scope(store.name)
    named = context.settings.money.currency or ledger.table("currency", "", str).get(scope)
    currency = named and currency_code(named)
    waiting = {key for _, is_void, key in store.state.receipts if not is_void}
    rows = ledger.table("receipt", store.name, bytes).items()
    for key, old in sorted(((key, _decode(raw)) for key, raw in rows), key=lambda r: r[1].time):
        parts = {part: [_line(*one, context) for one in old.parts[part]] for part in old.parts}
        if parts:
            skus = ((tag, context.catalog.read("", tag)[0]) for tag in old.returned)
            parts[min(parts)] += [Line("", tag, -1.0, None, sku) for tag, sku in skus]
        receipt = Receipt(old.time, parts, old.attributes, old.customer, currency, old.revised)
        receipt.fittings = [_fitting(fitting, context) for fitting in old.fittings]
        receipt.counted, receipt.voided, receipt.migrated = old.counted, old.voided, True
        if key in waiting:  # If it is counted, that is as it was before the revision that waits.
            receipt.published = Published(old.time, scope) if old.counted else None
        elif receipt.lines():
            visit = join.outlet.visit(key, receipt)
            receipt.published = _published(visit, context) if old.counted else Published(old.time)
        join.receipts.put(key, receipt)
    if currency:
        ledger.table("currency in use", "", float)[f"{store.name}\x1f{currency}"] = (
            store.state.latest
        )


def _published(visit: Visit, context: Context) -> Published:
    """Describe the transaction that format 1 had for a visit, so that it is mended if need be."""
    add = transaction(visit, context)
    if add is None:  # `items.bulk` has changed since.
        return Published(visit.time, context.classifier.scope(visit.store))
    return published(visit.time, structs.replace(add, skus=(), tried_skus=()))


def _line(sku: str, item: str, tag: str | None, utility: int, context: Context) -> Line:
    measure, decimals = context.settings.items.utility, context.settings.money.decimals
    quantity = max(float(utility), _UNDER_ONE) if measure == "quantity" else 1.0
    amount = utility / 10**decimals if measure == "revenue" else None
    if amount and amount < 0:
        quantity = 0.0
    code = "" if tag and context.catalog.sku_of_tag(tag) == sku else sku
    return Line(code, tag, quantity, amount, sku, item, utility)


def _fitting(old: _Fitting, context: Context) -> Fitting:
    return Fitting(old.id, old.start, old.end, [_garment(one, context) for one in old.garments])


def _garment(old: Garment, context: Context) -> Garment:
    """Where a tag does not name the garment's product, its reads must have done so."""
    is_named = context.catalog.sku_of_tag(old.tag) == old.sku
    return old if is_named else structs.replace(old, code=old.sku)
