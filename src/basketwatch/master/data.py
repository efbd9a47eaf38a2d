"""Master data: what a retailer knows beforehand of its products, tags and stores."""

from dataclasses import dataclass, field
from decimal import Decimal
from zoneinfo import ZoneInfo

from msgspec import Struct

from basketwatch.master.calendar import Calendar


class Product(Struct, frozen=True, gc=False):
    """A row of the catalog. `price` and `cost` are for one unit; `margin` is a share of revenue."""

    sku: str
    name: str | None = None
    style: str | None = None
    category: str | None = None
    size: str | None = None
    price: Decimal | None = None
    cost: Decimal | None = None
    margin: Decimal | None = None


class StoreFacts(Struct, frozen=True):
    """A row of the store list."""

    timezone: ZoneInfo | None = None
    currency: str | None = None
    attributes: dict[str, str] = {}


@dataclass(frozen=True)
class MasterData:
    """Product codes are as `tags.product_code` gives them, and tags as `tags.identity` does."""

    products: dict[str, Product] = field(default_factory=dict)
    """By SKU, and again by each barcode."""
    tags: dict[str, str] = field(default_factory=dict)
    """The product code of each tag that does not name one itself."""
    stores: dict[str, StoreFacts] = field(default_factory=dict)
    assortment: dict[str, frozenset[str]] = field(default_factory=dict)
    """The stores that carry each product code."""
    calendar: Calendar = field(default_factory=Calendar)
