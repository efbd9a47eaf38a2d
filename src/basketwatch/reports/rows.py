"""A report and its rows. Money is in minor units, and a rate is from 0 to 1."""

from datetime import date
from typing import Any, Literal, get_args, get_origin, get_type_hints

import polars as pl
from msgspec import Struct, json

from basketwatch.engine.snapshot import Pattern, Snapshot


class Gap(Struct, kw_only=True):
    """A store sells an add-on with its anchor far less often than its peers do."""

    store: str
    anchor: str
    add_on: str
    visits: int
    """Those that bought the anchor."""
    with_add_on: int
    rate: float
    peer_rate: float
    """The rate in baskets of the same sizes, at the other stores that sell both."""
    missed: int
    customers: int
    peers: int
    peer_rates: list[float]
    """That of each peer, in order. It is empty where peers may show only as an average."""
    sentence: str


class Change(Struct, kw_only=True):
    """An item or a combination has a greater or smaller share of visits than it had."""

    store: str | None
    items: list[str]
    tried: list[str]
    before: int
    after: int
    visits_before: int
    visits_after: int
    worth: int
    """What the visits above the earlier share spent on `items`. It is negative for a fall."""
    promotion: str | None
    sentence: str


class PoorFit(Struct, kw_only=True):
    """An item is tried and not bought, or bought and returned, far more often than its peers."""

    store: str | None
    item: str | None
    """None for a store that does badly with its items in general."""
    level: str
    problem: Literal["not bought", "returned"]
    tried: int
    bought: int
    returned: int
    """Where the problem is "not bought", these two count only the visits that tried the item."""
    sold: int
    rate: float
    """The share of tries that were bought and kept, or of purchases that were returned."""
    peer_rate: float
    missed: int
    sentence: str


class WordedPattern(Pattern, kw_only=True):
    sentence: str


ROWS = {"gaps": Gap, "changes": Change, "conversion": PoorFit, "patterns": WordedPattern}
_COLUMNS = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String}


class Report(Struct, kw_only=True):
    kind: str
    title: str
    note: str
    """Why there is no row, or else ""."""
    first: date
    last: date
    level: str
    stores: tuple[str, ...]
    """Empty for the whole chain."""
    currency: str | None
    decimals: int
    priced: bool
    """False if the receipts have no amounts, and so all money is 0."""
    names: dict[str, str]
    rows: list[Any]
    """Best first."""
    first_before: date | None = None
    last_before: date | None = None
    """The period that changes are measured from."""
    snapshot: Snapshot | None = None
    """That from which the patterns are taken."""


def frame(report: Report) -> pl.DataFrame:
    """Give the rows as a table with the same columns even if it is empty. Nested ones are JSON."""
    kinds, columns = get_type_hints(ROWS[report.kind]), []
    for name in ROWS[report.kind].__struct_fields__:
        values = [getattr(row, name) for row in report.rows]
        inner = next(iter(get_args(kinds[name])), kinds[name])
        if name in ("rules", "class_counts"):
            columns.append(pl.Series(name, [json.encode(v).decode() for v in values], pl.String))
        elif get_origin(kinds[name]) in (list, tuple):
            columns.append(pl.Series(name, list(map(list, values)), pl.List(_COLUMNS[inner])))
        else:
            columns.append(pl.Series(name, values, _COLUMNS.get(inner, pl.String)))
    return pl.DataFrame(columns)
