"""The parts of an alert's sentence."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from decimal import Decimal

from basketwatch.master.catalog import Catalog
from basketwatch.master.settings import AssemblySettings
from basketwatch.settings import DAY, HOUR, MINUTE

_MOST_NAMES = 6


class Wording:
    """Product names and amounts, as people know them."""

    def __init__(self, settings: AssemblySettings, catalog: Catalog) -> None:
        self._catalog = catalog
        self._money = settings.money
        self._pieces = settings.items.utility == "quantity"
        self.measure = "sales" if settings.items.utility != "margin" else "margin"

    def names(self, items: Sequence[str]) -> str:
        return listed([self._catalog.name(item) for item in items])

    def combination(self, items: Sequence[str], tried: Sequence[str]) -> str:
        """As in "trying Slim jeans and buying Leather belt"."""
        parts = [(verb, of) for verb, of in (("trying", tried), ("buying", items)) if of]
        phrase = " and ".join(f"{verb} {self.names(of)}" for verb, of in parts)
        return f"{phrase} together" if len(parts) == 1 and len(parts[0][1]) > 1 else phrase

    def utility(self, amount: Decimal) -> Decimal:
        """An amount of the config, in the minor units that utilities are counted in."""
        return amount if self._pieces else amount.scaleb(self._money.decimals)

    def amount(self, utility: int | Decimal) -> str:
        return f"{utility:,} pieces" if self._pieces else self.money(utility)

    def money(self, minor_units: int | Decimal) -> str:
        decimals, currency = self._money.decimals, self._money.currency
        number = f"{Decimal(minor_units).scaleb(-decimals):,.{decimals}f}"
        return f"{number} {currency}" if currency else number


def listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{share * 100:.2g}%"


def span(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return counted(round(seconds / DAY), "day")
    if seconds >= 2 * HOUR:
        return counted(round(seconds / HOUR), "hour")
    return counted(round(seconds / MINUTE), "minute")


def clock(time: float, zone: tzinfo) -> str:
    """As in "14:05 JST on 2 Mar", in the store's own time."""
    local = datetime.fromtimestamp(time, zone)
    return f"{local:%H:%M %Z} on {local.day} {local:%b}"
