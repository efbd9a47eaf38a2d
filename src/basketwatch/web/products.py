"""The one place that knows which products a text means, and what each product is called."""

from collections.abc import Iterable
from functools import cached_property

import polars as pl

from basketwatch.retail import barcodes, tags

LEVELS = ("sku", "style", "category")


def _folded(text: pl.Expr) -> pl.Expr:
    """Drop what people leave out when they type: capitals, accents and hyphens."""
    bare = text.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    return bare.str.replace_all(r"[-_\s]+", " ").str.strip_chars()


class Products:
    """`listed` and `codes` are the history's tables. `seen` are the SKUs of recent visits.

    >>> from basketwatch.history.tables import CODES, PRODUCTS
    >>> seen = pl.Series(["Crème brûlée", "White cap", "White tee", "Red cap"])
    >>> products = Products(PRODUCTS.to_frame(), CODES.to_frame(), seen)
    >>> products.matching("creme"), products.matching("cap WHITE"), products.matching("sock")
    (['Crème brûlée'], ['White cap'], [])
    """

    def __init__(self, listed: pl.DataFrame, codes: pl.DataFrame, seen: pl.Series) -> None:
        unlisted = seen.to_frame("sku").join(listed, "sku", "anti")
        name = pl.coalesce("name", "sku")
        shared, sized = name.is_duplicated(), pl.struct(name, "size").is_unique()
        apart = pl.when(sized).then("size").fill_null(pl.col("sku"))
        self._codes = codes
        self._table = (
            pl.concat([listed.filter(~pl.col("excluded")), unlisted], how="diagonal")
            .with_columns(label=pl.when(shared).then(name + " (" + apart + ")").otherwise(name))
            .sort("label")
        )

    def names(self, items: Iterable[str]) -> dict[str, str]:
        """Give each item's name. Products that share one are told apart by size, or by code."""
        names = {item: item for item in items}
        named = self._table.filter(pl.col("sku").is_in(list(names)))
        return names | dict(named.select("sku", "label").iter_rows())

    def matching(self, text: str) -> list[str]:
        """List the SKUs of exactly this name or code, or else those with each of its words."""
        exact, worded = self._tests(text)
        found = self._spelt.filter(exact["sku"])
        if found.is_empty():
            found = self._spelt.filter(worded | exact["style"] | exact["category"])
        return found["sku"].to_list()

    def candidates(self, text: str) -> pl.DataFrame:
        """List the `level`, `item` and `name` of each SKU, style and category that `text` may be.

        A style or category of one SKU is no further choice.
        """
        exact, worded = self._tests(text)

        def of_level(level: str, test: pl.Expr) -> pl.DataFrame:
            name = pl.first("label" if level == "sku" else level)
            groups = self._spelt.filter(test).group_by(item=level, maintain_order=True)
            return groups.agg(level=pl.lit(level), name=name, skus=pl.col("sku").sort())

        found = pl.concat(of_level(level, exact[level]) for level in LEVELS)
        found = of_level("sku", worded) if found.is_empty() else found
        return found.unique("skus", keep="first", maintain_order=True).drop("skus")

    def has_level(self, level: str) -> bool:
        return level == "sku" or self._table[level].count() > 0

    def item_of(self, code: str, level: str) -> tuple[str, str]:
        """Give the level and item of a code or barcode. A SKU stands for its item at `level`."""
        if items := self.items(self._codes_of(code), level):
            return level, min(items)
        return next((one for one in LEVELS if code in self._table[one]), level), code

    def items(self, skus: Iterable[str], level: str) -> set[str]:
        """Give the items that these SKUs are at a level."""
        own = self._table.filter(pl.col("sku").is_in(list(skus)))
        return set(own.select(pl.coalesce(level, "sku")).to_series())

    def members(self, level: str, item: str) -> list[str]:
        """List the SKUs of an item. One that no table knows may still be an old visit's SKU."""
        return self._table.filter(pl.coalesce(level, "sku") == item)["sku"].to_list() or [item]

    @cached_property
    def _spelt(self) -> pl.DataFrame:
        columns = ("name", "label", *LEVELS)
        return self._table.with_columns(
            _folded(pl.col(column)).alias(f"typed {column}") for column in columns
        )

    def _codes_of(self, text: str) -> list[str]:
        """List the SKUs that a till could mean by a code."""
        codes = [tags.product_code(text), text, *barcodes.possible_gtins(text)]
        listed = self._codes.filter(pl.col("code").is_in(codes))["sku"]
        return [*codes, *listed, barcodes.unlisted_code(text)]

    def _tests(self, text: str) -> tuple[dict[str, pl.Expr], pl.Expr]:
        """Give the tests of whether a product is `text`, by level, and whether it has its words."""
        typed = pl.select(_folded(pl.lit(text))).item()
        exact = {level: pl.col(f"typed {level}").eq_missing(typed) for level in LEVELS}
        exact["sku"] |= pl.col("sku").is_in(self._codes_of(text))
        exact["sku"] |= pl.any_horizontal(pl.col("typed name", "typed label").eq_missing(typed))
        whole = pl.concat_str("typed label", "typed sku", separator=" ")
        words = [whole.str.contains(word, literal=True) for word in typed.split()]
        return exact, pl.all_horizontal(words or [False])
