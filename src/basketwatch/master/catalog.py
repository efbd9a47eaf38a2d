"""From what a till or a reader says to the item that is mined, and its utility."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from basketwatch.events.types import MAX_UTILITY
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import ItemSettings, MoneySettings
from basketwatch.retail import barcodes, tags

_CACHED = 1 << 17


class Catalog:
    """A *SKU* is a product's one code. An *item* is that SKU, or its style or category."""

    def __init__(self, items: ItemSettings, money: MoneySettings, master: MasterData) -> None:
        level = items.level
        if level != "sku" and not any(getattr(p, level) for p in master.products.values()):
            raise ValueError(
                f'`items.level = "{level}"` needs a catalog under `[master]`, with a {level} column'
            )
        if items.utility == "margin" and not master.products:
            raise ValueError('`items.utility = "margin"` needs a catalog under `[master]`')
        if items.strict and not master.assortment:
            raise ValueError("`items.strict` needs an assortment under `[master]`")
        self._settings = items
        self._minor_units = Decimal(10**money.decimals)
        self.master = master
        self.products = _by_every_code(master.products)
        """By SKU, and by every barcode."""
        self.tag = lru_cache(_CACHED)(tags.identity)
        self.sku = lru_cache(_CACHED)(self._sku)
        self.item = lru_cache(_CACHED)(self._item)
        self.product = lru_cache(_CACHED)(self._product)
        self.price = lru_cache(_CACHED)(self._price)
        self._excluded = items.exclude | set(map(self.sku, items.exclude))
        self._categories = {
            getattr(product, items.level) or product.sku: product.category
            for product in (master.products.values() if items.level != "category" else ())
        }
        self.assortment = {self.sku(code): stores for code, stores in master.assortment.items()}

    def read(self, code: str, tag: str) -> tuple[str, str]:
        """Give the SKU and item, each perhaps empty, of a product code or else of a tag."""
        sku = self.sku(code) if code else self.sku_of_tag(tag)
        return (sku, self.item(sku) or "") if sku else ("", "")

    def code_of_tag(self, tag: str) -> str | None:
        return self.master.tags.get(tag) or tags.gtin(tag)

    def sku_of_tag(self, tag: str) -> str | None:
        code = self.code_of_tag(tag)
        return code and self.sku(code)

    def may_stock(self, sku: str) -> bool:
        """False for what a catalog does not list, such as another retailer's goods."""
        return not self.master.products or sku in self.master.products

    def lacks_barcode(self, code: str) -> bool:
        """Whether a code is a GTIN that a catalog should list, and does not."""
        return len(code) == 14 and code.isdigit() and not self.may_stock(code)

    def name(self, item: str) -> str:
        """What to call an item in front of people."""
        return self.product(item).name or item

    def style(self, item: str) -> str:
        """The same for all sizes of one garment."""
        return self.product(item).style or item

    def category(self, item: str) -> str | None:
        return self._categories.get(item)

    def lacks_margin(self, sku: str) -> bool:
        """Whether its utility is 0 only because the catalog has neither its cost nor its margin."""
        if self._settings.utility != "margin":
            return False
        product = self.product(sku)
        return product.cost is None and product.margin is None

    def utility(self, sku: str, quantity: Decimal, worth: Decimal) -> int:
        """Give a line's worth in minor units of the scope's currency, or its quantity."""
        if self._settings.utility == "quantity":
            return round(quantity)
        if self._settings.utility == "margin":
            product = self.product(sku)
            if product.cost is None:
                worth *= product.margin or 0
            elif worth >= 0:
                worth -= product.cost * quantity
        utility = round(worth * self._minor_units)
        if abs(utility) > MAX_UTILITY:
            raise ValueError(f"a line is worth more than the limit of {MAX_UTILITY:,} minor units")
        return utility

    def _product(self, sku: str) -> Product:
        return self.products.get(sku) or Product(sku)

    def _price(self, sku: str) -> int | None:
        price = self.product(sku).price
        return None if price is None else round(price * self._minor_units)

    def _sku(self, code: str) -> str:
        if self.products:
            for spelling in (tags.product_code(code), code, *barcodes.possible_gtins(code)):
                if product := self.products.get(spelling):
                    return product.sku
        return barcodes.unlisted_code(code)

    def _item(self, sku: str) -> str | None:
        """None if the SKU, its style or its category is excluded."""
        product = self.product(sku)
        if not self._excluded.isdisjoint((sku, product.style, product.category)):
            return None
        return getattr(product, self._settings.level) or sku


def _by_every_code(products: Mapping[str, Product]) -> Mapping[str, Product]:
    """A catalog's products, and again by the GTINs that its shorter barcodes stand for."""
    by_gtin = {
        gtin: product
        for code, product in products.items()
        if len(code) < 14
        for gtin in (
            [barcodes.unlisted_code(code)] if code == product.sku else barcodes.possible_gtins(code)
        )
        if gtin not in products
    }
    return {**products, **by_gtin} if by_gtin else products
