"""One-off mining: what is left out of the baskets, and the order of the patterns."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import numpy as np

from basketwatch.files.basket_lines import Loaded
from basketwatch.files.columns import listed
from basketwatch.files.exports import Findings
from basketwatch.files.sources import Note
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.master.settings import ItemSettings, MoneySettings
from basketwatch.mining.baskets import Baskets, from_entries
from basketwatch.mining.growth import Patterns, characteristic
from basketwatch.mining.growth.goal import Target
from basketwatch.mining.ranking import best_first
from basketwatch.mining.vocabulary import Vocabulary

DEFAULT_SUPPORT = Decimal("0.01")

Rank = Literal["interest", "support", "count", "lift", "utility"]
Level = Literal["sku", "style", "category"]


def at_level(loaded: Loaded, known: MasterData, level: Level, note: Note) -> Loaded:
    """With each item as the catalog's SKU, style or category, and the catalog's names."""
    if not any(getattr(product, level) for product in known.products.values()):
        raise ValueError(f"the catalog has no {level}: name its column with `--column {level}=COL`")
    catalog, baskets = Catalog(ItemSettings(), MoneySettings(), known), loaded.baskets
    codes = list(map(str, baskets.item_names))
    products = [known.products.get(catalog.sku(code)) for code in codes]
    if unlisted := sorted(code for code, one in zip(codes, products, strict=True) if not one):
        if len(unlisted) == len(codes):
            raise ValueError(
                f"the catalog has none of the items, such as {listed(unlisted, 3)}: name the "
                "column of its SKUs or barcodes with `--item`"
            )
        note(
            f"not in the catalog, so as they are: {listed(unlisted, 5)} ({len(unlisted):,} in all)"
        )
    items, names, numbers = Vocabulary("items"), {}, []
    for code, product in zip(codes, products, strict=True):
        item = (getattr(product, level) or product.sku) if product else code
        numbers.append(items[item])
        is_product = not product or level == "sku" or not getattr(product, level)
        if is_product and (name := (product and product.name) or loaded.names.get(code)):
            names[item] = name
    entries = np.array(numbers, np.int32)[baskets.items]
    merged = from_entries(
        baskets.starts,
        entries,
        baskets.utilities,
        baskets.classes,
        items.names,
        baskets.class_names,
    )
    return Loaded(merged, names, loaded.decimals)


def without(loaded: Loaded, exclude: Collection[str], bulk: int | None, note: Note) -> Baskets:
    """Less these items, by code or name, then less the baskets left empty or larger than `bulk`."""
    baskets = loaded.baskets
    if not exclude and bulk is None:
        return baskets
    for item in sorted(set(exclude).difference(baskets.item_names, loaded.names.values())):
        note(f"no basket holds {item!r}, which was to be excluded")
    exclude = {*exclude, *(code for code, name in loaded.names.items() if name in exclude)}
    wanted = np.array([name not in exclude for name in baskets.item_names], bool)[baskets.items]
    owners = np.repeat(np.arange(len(baskets)), np.diff(baskets.starts))
    sizes = np.bincount(owners[wanted], minlength=len(baskets))
    kept = (sizes > 0) & (sizes <= (bulk or np.inf))
    entries = wanted & kept[owners]
    if dropped := len(baskets) - np.count_nonzero(kept):
        note(f"left out {dropped:,} baskets: bulk orders, or those of excluded items only")
    return replace(
        baskets,
        starts=np.concatenate([[0], sizes[kept].cumsum()]),
        items=baskets.items[entries],
        classes=baskets.classes[kept],
        utilities=None if baskets.utilities is None else baskets.utilities[entries],
    )


def search(
    baskets: Baskets,
    min_support: Decimal | None,
    min_count: int,
    target: Target,
    max_length: int | None,
) -> Patterns:
    """With no `min_support`, the default falls tenfold at a time until a combination shows."""
    support = DEFAULT_SUPPORT if min_support is None else min_support
    found = first = characteristic(baskets, support, min_count, target, None, max_length)
    with suppress(ValueError):  # The search has grown too large.
        while min_support is None and support * len(baskets) > min_count and not combines(found):
            support /= 10
            found = characteristic(baskets, support, min_count, target, None, max_length)
    return found if combines(found) or not len(first) else first


def combines(patterns: Patterns) -> bool:
    """Whether any pattern has several items."""
    return len(patterns.itemsets.codes) > len(patterns)


def find(
    baskets: Baskets, patterns: Patterns, rank: Rank, min_utility: int | None, top: int | None
) -> tuple[Findings, int]:
    """The first `top` patterns by `rank`, and how many there are. Interest breaks ties."""
    if (
        baskets.utilities is None
        and len(baskets)
        and (rank == "utility" or min_utility is not None)
    ):
        raise ValueError(
            "the baskets have no utilities: those come from SPMF's format, or from a column of "
            "amounts, prices or quantities in one currency (`--column amount=NAME`)"
        )
    ranked = best_first(baskets, patterns, str)
    patterns = ranked.patterns
    keys = {
        "interest": -np.arange(len(patterns)),
        "support": patterns.supports,
        "count": patterns.counts,
        "lift": ranked.lifts,
        "utility": ranked.utilities,
    }
    order = np.argsort(-keys[rank], stable=True)
    if min_utility is not None:
        order = order[ranked.utilities[order] >= min_utility]
    first = order[:top]
    return Findings(patterns.take(first), ranked.lifts[first], ranked.utilities[first]), len(order)
