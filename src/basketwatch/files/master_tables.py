"""Each master file as what the engine looks things up in. A contradiction is an error."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from basketwatch.files import choice, columns, line_items, lookalikes, numbers, tables
from basketwatch.files.calendar import CalendarTable
from basketwatch.files.choice import ATTRIBUTE
from basketwatch.files.rows import Rows
from basketwatch.files.sample import grouped
from basketwatch.files.settings import MasterSettings
from basketwatch.files.sources import Note, Source
from basketwatch.master.calendar import Calendar
from basketwatch.master.data import MasterData, Product, StoreFacts
from basketwatch.retail.tags import identity, product_code

_BUILT_IN = {"store", "fitted", "daypart", "weekday", "month", "season"}


class MasterTables:
    def __init__(self, settings: MasterSettings, note: Note) -> None:
        layouts = columns.CATALOG, columns.ASSORTMENT, columns.STORES, columns.TAGS
        columns.check_roles(settings.columns, *layouts, columns.CALENDAR)
        self._settings = settings
        self._note = note
        self.unused = {role: name for role, name in settings.columns.items() if name}
        """The named columns that no file has had so far."""

    def products(self, path: Path) -> dict[str, Product]:
        """By SKU, and again by each barcode. A SKU may have a row for each of its barcodes."""
        rows = self._rows(path, columns.CATALOG)
        figures = ("price", "cost", "margin")
        if "margin" in rows and "%" in rows.columns["margin"]:
            rows.put(margin=pl.col("margin").str.strip_suffix("%") + "%")
        numbers.convert(rows, figures, self._settings.decimal)
        if "margin" in rows:
            rows.flag(pl.col("margin") > 1, "a margin is a share of revenue: write 0.35 or 35%")
        rows.refuse_problems()
        skus = list(map(product_code, rows.frame["sku"].to_list()))
        texts = [_column(rows, role) for role in ("name", "style", "category", "size")]
        values = [map(numbers.decimal, _column(rows, role)) for role in figures]
        listed = list(map(Product, skus, *texts, *values))
        products: dict[str, Product] = {}
        _enter(rows, "SKU", zip(skus, listed, strict=True), products)
        barcodes = (code and product_code(code) for code in _column(rows, "barcode"))
        _enter(rows, "barcode", zip(barcodes, listed, strict=False), products)
        return products

    def tags(self, path: Path) -> dict[str, str]:
        rows = self._rows(path, columns.TAGS)
        rows.refuse_problems()
        tags: dict[str, str] = {}
        codes = map(product_code, _column(rows, "sku"))
        _enter(rows, "tag", zip(map(identity, _column(rows, "epc")), codes, strict=True), tags)
        return tags

    def stores(self, path: Path) -> dict[str, StoreFacts]:
        """Every other column is an attribute, under its own name and in lower case."""
        rows = self._rows(path, columns.STORES, others=True)
        rows.refuse_problems()
        listed = []
        for row in rows.frame.iter_rows(named=True):
            attributes = {
                spelling: value
                for role, name in rows.columns.items()
                if role not in ("store", "timezone") and (value := row[role])
                for spelling in {name, "_".join(name.lower().split())} - _BUILT_IN
            }
            try:
                zone = ZoneInfo(row["timezone"]) if row.get("timezone") else None
            except (KeyError, ValueError, OSError):
                raise ValueError(
                    f"{rows.where(0, row['line'])}: {row['timezone']!r} is not a time zone; "
                    'use a name like "Asia/Tokyo"'
                ) from None
            currency = row.get("currency")
            listed.append(
                (row["store"], StoreFacts(zone, currency and currency.upper(), attributes))
            )
        stores: dict[str, StoreFacts] = {}
        _enter(rows, "store", listed, stores)
        return stores

    def assortment(self, path: Path, products: Mapping[str, Product]) -> dict[str, frozenset[str]]:
        """A row names a product by its SKU or a barcode, or all sizes at once by their style."""
        rows = self._rows(path, columns.ASSORTMENT)
        rows.refuse_problems()
        styles = defaultdict(set)
        for product in products.values():
            styles[product.style].add(product.sku)
        carried: dict[str, frozenset[str]] = {}
        shared: dict[frozenset[str], frozenset[str]] = {}
        for written, stores in rows.frame.group_by("sku").agg("store").sort("sku").iter_rows():
            code = product_code(written)
            for sku in [products[code].sku] if code in products else styles.get(written, [code]):
                together = carried.get(sku, frozenset()).union(stores)
                carried[sku] = shared.setdefault(together, together)
        return carried

    def calendar(self, path: Path, known: MasterData) -> Calendar:
        rows = self._rows(path, columns.CALENDAR)
        rows.refuse_problems()
        return CalendarTable(rows, self._settings.dates, known, self._note).calendar()

    def _rows(self, path: Path, layout: columns.Layout, *, others: bool = False) -> Rows:
        def of(header: Sequence[str]) -> columns.Layout:
            named = self._settings.columns.items()
            return layout.naming({r: n for r, n in named if not n or columns.column(header, n)})

        table = tables.read(Source(str(path), path), self._settings, lambda row: of(row).fit(row))
        if not any(table.header):
            raise ValueError(f"{path} is empty: did its export fail?")
        own = of(table.header)
        roles = choice.by_name(next(grouped([table])), own).roles
        if own.lacks(roles):
            complaint = own.complaint(table.header, roles, "`master.columns.{role}`")
            raise ValueError(f"{path}: {complaint}")
        if others:
            roles |= {ATTRIBUTE + n: n for n in table.header if n and n not in roles.values()}
        self.unused = {role: name for role, name in self.unused.items() if role not in own.named}
        line_items.report(layout.what, [(table, roles)], self._note)
        rows = Rows([(table, roles)])
        if rows.frame.is_empty():
            raise ValueError(f"{path} has no rows: did its export fail?")
        rows.check_codes("sku", "barcode", "epc", "store", "style", "category")
        for role, name in roles.items():
            if role in ("store", "style", "category", "size") or role.startswith(ATTRIBUTE):
                lookalikes.report(f"{path}, {name}", rows.distinct(role), self._note)
        for role in filter(rows.columns.__contains__, layout.required):
            rows.require(role)
        return rows


def _column(rows: Rows, role: str) -> Iterable[Any]:
    return rows.frame[role].to_list() if role in rows else repeat(None)


def _enter(rows: Rows, what: str, pairs: Iterable[tuple[Any, Any]], known: dict[str, Any]) -> None:
    """`pairs` has one key and value for each row. A row without a key is passed over."""
    for position, (key, value) in enumerate(pairs):
        if key and known.setdefault(key, value) != value:
            where = rows.where(0, rows.frame["line"][position])
            raise ValueError(f"{where}: {what} {key!r} is listed twice, with different facts")
