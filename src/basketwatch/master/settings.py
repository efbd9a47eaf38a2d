"""The config of assembly: visits, classes, items and money."""

from decimal import Decimal
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, field

from basketwatch.settings import HOUR, MINUTE, Duration, Secret, Section

Positive = Annotated[int, Meta(ge=1)]


class VisitSettings(Section):
    lateness: Duration = Duration(5)
    silence: Duration = Duration(MINUTE)
    min_reads: Positive = 3
    min_dwell: Duration = Duration(15)
    max_dwell: Duration = Duration(HOUR)
    link: Duration = Duration(30 * MINUTE)
    customer_key: Secret | None = None


class ClassSettings(Section):
    by: tuple[str, ...] = ("store", "fitted")
    timezone: ZoneInfo = ZoneInfo("UTC")
    dayparts: dict[str, Annotated[int, Meta(ge=0, le=23)]] = field(
        default_factory=lambda: {"morning": 5, "afternoon": 12, "evening": 17, "night": 22}
    )
    """The hour at which each begins."""
    seasons: dict[str, Annotated[int, Meta(ge=1, le=12)]] = field(
        default_factory=lambda: {"spring": 3, "summer": 6, "autumn": 9, "winter": 12}
    )
    """The month in which each begins."""
    scope: str | None = None
    """"store", or a column of the store list. Each value is mined on its own."""


class ItemSettings(Section):
    exclude: frozenset[str] = frozenset()
    bulk: Positive | None = None
    """Receipts with more distinct items than this are left out."""
    level: Literal["sku", "style", "category"] = "sku"
    utility: Literal["revenue", "margin", "quantity"] = "revenue"
    strict: bool = False
    """Reject a sale that contradicts the assortment."""


class MoneySettings(Section):
    decimals: Annotated[int, Meta(ge=0, le=6)] = 2
    currency: str | None = None
    rates: dict[str, Decimal] = field(default_factory=dict)
    """What one unit of each other currency is worth in `currency`."""


class AssemblySettings(Section):
    classes: ClassSettings = ClassSettings()
    visits: VisitSettings = VisitSettings()
    items: ItemSettings = ItemSettings()
    money: MoneySettings = MoneySettings()
