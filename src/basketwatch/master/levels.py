"""The three levels at which a product can be named: its SKU, its style and its category."""

from basketwatch.master.catalog import Catalog

LEVELS = ("sku", "style", "category")
SKU, STYLE, CATEGORY = range(3)


class Levels:
    """A product that has no style or no category goes by its SKU at that level."""

    def __init__(self, catalog: Catalog, mined: str) -> None:
        self.catalog, self.mined = catalog, LEVELS.index(mined)
        products = catalog.products.values()
        self._styles = {one.style: one.category or one.sku for one in products if one.style}
        self.categories = {one.category for one in products if one.category}

    def resolve(self, code: str) -> tuple[int, str]:
        """Say what a person means by a code, which may also be a barcode: its level and name."""
        groups = (), self._styles, self.categories
        sku = self.catalog.sku(code)
        for level in (
            (self.mined,) if sku in self.catalog.products else (self.mined, STYLE, CATEGORY)
        ):
            if code in groups[level]:
                return level, code
        return (self.mined if self.catalog.item(sku) == sku else SKU), sku

    def lineage(self, level: int, name: str) -> tuple[str | None, str | None, str]:
        """Give the SKU, style and category of something, with None for the levels below its own."""
        if level == CATEGORY:
            return None, None, name
        if level == STYLE and name in self._styles:
            return None, name, self._styles[name]
        product = self.catalog.product(name)
        return (name if level == SKU else None), product.style or name, product.category or name
