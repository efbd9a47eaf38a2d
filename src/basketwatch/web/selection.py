"""The one filter: what a request asks for, cut down to what its token may see."""

from collections.abc import Iterable
from datetime import date
from math import ceil
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, ValidationError, convert, field

from basketwatch.engine.views import UnknownError
from basketwatch.history.reader import Stores
from basketwatch.master.classes import WHOLE_CHAIN
from basketwatch.reports.period import DAYS, days_before
from basketwatch.settings import DAY
from basketwatch.web.access import CHAIN, Access, ForbiddenError
from basketwatch.web.holdings import Holdings, Store

Parsed = TypeVar("Parsed")
Level = Literal["sku", "style", "category"]
Text = Annotated[str, Meta(max_length=300)]
Term = Annotated[str, Meta(pattern="^(sku|style|category):.", max_length=1100)]
Terms = Annotated[tuple[Term, ...], Meta(max_length=100)]

EVERYWHERE = "All stores"
_REPEATED = ("item", "tried")


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    """A view's query. The last four are for the views that know them."""

    store: Text = ""
    region: Text = ""
    scope: Text = ""
    days: Annotated[int, Meta(ge=1, le=36_600)] | None = None
    first: date | None = field(default=None, name="from")
    last: date | None = field(default=None, name="to")
    level: Level | None = None
    product: Text = ""
    item: Terms = ()
    tried: Terms = ()
    kind: Text = ""
    singles: bool = False


class Selection(Struct, frozen=True):
    """A filter, resolved. Views count by this, and never by what was asked."""

    place: str
    stores: Stores
    scope: str | None
    """The scope that has exactly these stores, if there is one."""
    first: date
    last: date
    is_whole_chain_token: bool
    asked: Filter

    @property
    def has_period(self) -> bool:
        return bool(self.asked.days or self.asked.first or self.asked.last)

    def includes(self, store: str | None, scope: str | None = None) -> bool:
        """Tell whether something of a store or, with no store, of a whole scope is selected."""
        if self.stores is None:
            return True
        return store in self.stores if store else self.scope is not None and scope == self.scope


def parsed(query: Iterable[tuple[str, str]], kind: type[Parsed]) -> Parsed:
    """A misspelt parameter is refused: to ignore it would answer a different question."""
    values: dict[str, object] = {}
    for name, value in query:
        if name in _REPEATED:
            values[name] = [*values.get(name, ()), value]  # type: ignore[misc]
        elif name in values:
            raise ValidationError(f"`{name}` is given twice")
        elif value:
            values[name] = value
    return convert(values, kind, strict=False)


def usual_days(holdings: Holdings) -> int:
    """Give the length of a period that nobody chose: that of the window, if it is a duration."""
    extent = holdings.about.mining.extent
    return DAYS if isinstance(extent, int) else ceil(extent / DAY)


def reachable(access: Access, holdings: Holdings) -> list[Store]:
    if access.kind == "store":
        return [holdings.store(access.name)]
    stores = holdings.stores.values()
    return [store for store in stores if access == CHAIN or store.region == access.name]


def select(asked: Filter, access: Access, holdings: Holdings) -> Selection:
    place, stores, scope = _place(asked, access, holdings)
    latest = holdings.latest_day(stores) or date.today()  # noqa: DTZ011
    last = asked.last or max(latest, asked.first or latest)
    first = asked.first or days_before(last, (asked.days or usual_days(holdings)) - 1)
    if first > last:
        raise ValueError(f"the period would end on {last}, before its start, {first}")
    if not asked.first:
        first = min(max(first, holdings.first or first), last)
    return Selection(place, stores, scope, first, last, access == CHAIN, asked)


def _place(asked: Filter, access: Access, holdings: Holdings) -> tuple[str, Stores, str | None]:
    """Give the name of the place, its stores, and its scope if it is one."""
    named = [
        (kind, name) for kind in ("store", "region", "scope") if (name := getattr(asked, kind))
    ]
    if len(named) > 1:
        raise ValueError("give one of `store`, `region` and `scope`")
    kind, name = named[0] if named else access
    scoped_by = holdings.about.classes.scope
    if kind == "chain":
        return EVERYWHERE, None, None if scoped_by else WHOLE_CHAIN
    if kind == "store":
        stores = [name]
    else:
        stores = [one.store for one in holdings.stores.values() if getattr(one, kind) == name]
    if access != CHAIN and (kind, name) != access:
        allowed = {one.store for one in reachable(access, holdings)}
        is_own_scope = (scoped_by, name) == access
        if not stores or not allowed.issuperset(stores) or (kind == "scope" and not is_own_scope):
            raise ForbiddenError(f"this token is for the {access.kind} {access.name} alone")
    if not stores:
        raise UnknownError(f"no store is in the {kind} {name!r}")
    return name, tuple(stores), name if kind in ("scope", scoped_by) else None
