"""Which column plays which role, by its name and its content together.

A sample of the rows ranks the columns whose names would do, and fills the roles that no name does.
`checks` then tests the outcome against all the rows.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from basketwatch.edges.files import cells, checks, columns, times, wide
from basketwatch.edges.files.columns import Layout, Roles, place
from basketwatch.edges.files.tables import Table

ATTRIBUTE = "class "
"""Before the name of an attribute, it makes the role of that attribute's column."""

_SAMPLED_FILES = 8
_OF_PEOPLE = ".*(customer|member|subscri|loyal|account|visitor|guest).*"
_OTHER_DAYS = f"{_OF_PEOPLE} .*(ship|deliver|due|birth|dob|expir|updat|modif|releas|launch|sign).*"
_OTHER_DAYS += " (best|useby|valid|last|first|mhd).*"
_OF_OTHERS = f"{_OF_PEOPLE} .*(mail|sms|sync|print|export|notif|catalog).* product(status|state)"
_SAYS_UNSOLD = rf"(?i)^(wc-|(order|item|line|sale|fully?)[ _])?{cells.UNSOLD}([ _](by.*|\w+))?$"
_SUMS = "(sub)?total (line)?value gesamt(preis|betrag)? betrag umsatz montant import[eo] valor"
_STATUS = ".*(status|state) (receipt|line|event|transaction)type statut etat estado stato"
_OF_MEALS = ".*(round|course|seat|line|time|date|hour).*"
_DAY, _MOMENT = "(day)", "(moment)"
_MINUTES = times.HOUR // 6
_OF_LINE = ("item", "name", "epc", "quantity", "amount", "price")
_WORDS, _DIGITS = r"\p{L}", r"\d"
_CONTENT = dict.fromkeys(("quantity", "amount", "price", "time"), _DIGITS) | {"name": _WORDS}


@dataclass
class Choice:
    """Some tables that have the same header, and the roles of its columns."""

    tables: list[Table]
    sample: pl.DataFrame
    roles: Roles

    @property
    def free(self) -> list[str]:
        return [c.name for c in self.sample if c.name not in self.roles.values() and c.count()]

    @property
    def found(self) -> list[tuple[Table, Roles]]:
        return [(table, self.roles) for table in self.tables]

    def fill(self, role: str, names: Sequence[str]) -> None:
        """With the first of these columns, if there is one."""
        self.roles.update(zip([role], names, strict=False))

    def filling(self, *roles: str) -> list[str]:
        return [name for role, name in self.roles.items() if role.split()[0] in roles]

    def distinct(self, *names: str) -> int:
        return self.sample.n_unique(list(dict.fromkeys(names)))

    def share(self, name: str, pattern: str) -> float:
        return cells.share(self.sample[name], pattern)

    @cached_property
    def moments(self) -> pl.Series:
        """Each row's time, to compare with the others'."""
        dated = {role: pl.col(n) for role, n in self.roles.items() if role in ("date", "time")}
        none = pl.repeat(None, pl.len(), dtype=pl.String)
        return times.roughly(times.parted(self.sample.select(**dated or {"date": none})), None)

    @property
    def has_clocks(self) -> bool:
        return bool((self.moments % (24 * times.HOUR) > 0).any())

    def scattered(self, *key: str, longest: int) -> bool:
        """Whether rows of one key disagree in time. Numbers may begin again each day."""
        parts = [self.sample[name] for name in (*key, *self.filling("store", "till"))]
        parts.append(self.moments // (24 * times.HOUR))
        frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
        moments = self.moments.set(parts[0].is_null(), None)
        return checks.scattered(checks.numbered(frame), moments, longest)

    def counts_lines(self, name: str) -> bool:
        """Whether it goes 1, 2, 3 or 10, 20, 30 down each receipt."""
        receipt = pl.col(self.roles["basket"]).forward_fill().rle_id()
        number = pl.col(name).cast(pl.Int64, strict=False)
        first = (number / pl.max_horizontal(number.min(), 1) - pl.row_index()).over(receipt)
        return bool(self.sample.select(first.is_between(0, 1).fill_null(False).mean() > 0.9).item())


def grouped(tables: Sequence[Table]) -> Iterator[Choice]:
    """Files with one header are read alike, though a column may be empty in one of them."""
    groups: dict[tuple[str, ...], list[Table]] = {}
    for table in tables:
        groups.setdefault(tuple(table.header), []).append(table)
    for group in groups.values():
        some = group[:: -(-len(group) // _SAMPLED_FILES)]
        sample = pl.concat([table.sample() for table in some])
        yield Choice(group, sample.select(cells.unfilled(pl.all())), {})


def by_name(choice: Choice, layout: Layout) -> Choice:
    """Of the columns with a usual name, a role takes the first whose cells are of its kind.

    A date or a time of day needs no name, if only one column holds them.
    """
    choice = replace(choice, roles=layout.given(choice.tables[0].header))
    roles, sample = choice.roles, choice.sample
    usable = choice.free if len(sample) else sample.columns
    is_part = len(sample) > 1000 or len(choice.tables) > _SAMPLED_FILES
    for role in (role for role in layout.usual if role not in layout.named):
        names = [name for name in layout.candidates(role, usable) if name not in roles.values()]
        fitting = [name for name in names if choice.share(name, _CONTENT.get(role, "")) > 0.5]
        choice.fill(role, fitting or names)
        if is_part and role not in (*roles, *"|".join(layout.required).split("|"), "date", "time"):
            # A column that is empty so far may be filled further down.
            choice.fill(role, layout.candidates(role, [c.name for c in sample if not c.count()]))
    for role, pattern in ("date", cells.DATE), ("time", f"^{cells.CLOCK}"):
        dated = any(choice.share(name, r"\d{4}") for name in choice.filling("time"))
        if role in layout.usual and role not in {*roles, *layout.named} and not dated:
            names = [name for name in choice.free if choice.share(name, pattern) > 0.8]
            names = [name for name in names if not place(name, _OTHER_DAYS)]
            # If it only tells receipts apart, the first of several will do.
            choice.fill(role, [] if len(names) > 1 and "time|date" in layout.required else names)
    return choice


def is_log(reads: Choice, sales: Layout) -> bool:
    """Whether tags were read and not sold. A chip's id, or a reader's session, is no receipt."""
    if "epc" not in reads.roles or "basket" in sales.named:
        return "epc" in reads.roles and not sales.named["basket"]
    epc = reads.roles["epc"]
    tags = reads.distinct(epc) if len(reads.sample) > 2 * reads.distinct(epc) > 2 else None
    receipts = [name for name in sales.candidates("basket", reads.free) if not place(name, "tid")]
    receipts = [n for n in receipts if not tags == reads.distinct(n) == reads.distinct(n, epc)]
    priced = any(sales.candidates(role, reads.free) for role in ("quantity", "amount", "price"))
    return not receipts or (not priced and bool(reads.filling("rssi", "antenna")))


def of_line_items(choice: Choice, layout: Layout, attributes: Sequence[str]) -> Choice:
    """With the tables made long, if they have a basket a row. It may lack roles."""
    choice, header = by_name(choice, layout), choice.tables[0].header
    roles = choice.roles
    for name in attributes:
        roles[ATTRIBUTE + name] = columns.column(header, name) or roles.get(name, "")
    if len(choice.sample):
        _marks(choice, layout)
        if "basket" not in layout.named:
            _basket(choice, layout)
        if spread := _spread(choice, layout):
            kept = {r: n for r, n in roles.items() if n not in spread.columns and r not in _OF_LINE}
            names = [name for name in dict.fromkeys(kept.values()) if name]
            choice.tables = [spread.long(table, names) for table in choice.tables]
            roles = {"basket": wide.ROW, **kept, **spread.roles}
        elif "basket" in roles:
            _item(choice, layout)
            if not {"amount", "price"} & {*roles, *layout.named}:
                sums = [name for name in choice.free if choice.share(name, cells.NUMBER) == 1]
                choice.fill("amount", [name for name in sums if place(name, _SUMS)])
            stores(choice, layout.named, may_take=True)
    order = [*layout.usual, ATTRIBUTE.strip()]
    choice.roles = dict(sorted(roles.items(), key=lambda one: order.index(one[0].split()[0])))
    return choice


def _marks(choice: Choice, layout: Layout) -> None:
    """Every column that may say that nothing was bought: by a status, or by any value but "no"."""
    given, marked = "cancelled" in layout.named, choice.roles.pop("cancelled", None)
    others = [name for name in choice.sample.columns if name not in choice.roles.values()]
    for at, name in enumerate(others):
        if name == marked if given else not place(name, _OF_OTHERS):
            says = choice.share(name, _SAYS_UNSOLD) and choice.distinct(name) < 20
            flags = place(name, layout.usual["cancelled"])
            if says or (place(name, _STATUS) and not flags):
                choice.roles[f"cancelled status {at}"] = name
            elif given or flags:
                sums = choice.share(name, cells.NUMBER) and choice.share(name, cells.FLAG) < 1
                choice.fill(f"cancelled {at}", [name] if given or not sums else [])


def _basket(choice: Choice, layout: Layout) -> None:
    """A receipt's number is on all its rows, which agree in time. Unnamed, it comes in runs."""
    roles, sample = choice.roles, choice.sample

    def faults(name: str) -> tuple[int, bool, bool, int]:
        blank, count = sample[name].is_null(), choice.distinct(name)
        gaps = 5 * int(blank.sum()) // len(sample)
        leads = any(blank.equals(sample[n].is_null()) for n in choice.filling("date", "time"))
        coarse = count < 3 < len(sample) / 5 or choice.scattered(name, longest=times.HOUR)
        return gaps * (not leads), coarse, count == len(sample), gaps

    def is_receipt(name: str) -> bool:
        dated = sample.select(name, *choice.filling("date")).fill_null(strategy="forward")
        runs = dated.to_struct().rle().struct.field("value")
        coded = choice.share(name, f"{cells.FIGURE}|{cells.LIST}|^\\D*$") < 0.5
        once = runs.n_unique() > 0.9 * len(runs)
        few = len(sample) / 100 < len(runs) < 0.85 * len(sample)
        mixed = all(
            choice.distinct(name, n) > choice.distinct(name) for n in choice.filling("item")
        )
        return coded and once and few and mixed and not choice.scattered(name, longest=_MINUTES)

    roles.pop("basket", None)
    names = layout.candidates("basket", choice.free)
    if any(columns.plain(name).startswith("lineitem") for name in sample.columns):
        names += [name for name in choice.free if columns.plain(name) == "name"]  # As in Shopify.
    names = [name for name in names if not wide.listing(sample[name], joined=True)]
    choice.fill("basket", sorted(names, key=faults) if len(names) > 1 else names)
    if names:
        # One that is the same in all rows, or is each row's own in one sale, gives way to another.
        count = choice.distinct(roles["basket"])
        if len(sample) > 20 and (count == 1 or (count == len(sample) and choice.has_clocks)):
            choice.fill("basket", sorted(filter(is_receipt, choice.free), key=choice.distinct)[-1:])
    elif names := [n for n in choice.free if sample[n].n_unique() > 2 and is_receipt(n)]:
        roles["basket"] = max(names, key=choice.distinct)
    elif "customer" in roles and choice.filling("date", "time"):
        roles["basket"] = roles["customer"]


def _spread(choice: Choice, layout: Layout) -> wide.Spread | None:
    """How a row holds several items, if it does."""
    sample, table, item = choice.sample, choice.tables[0], choice.roles.get("item")
    key, classed = choice.filling("basket", "store", "date", "time"), choice.filling("class")
    lone = "basket" not in choice.roles or choice.distinct(*key) > 0.9 * len(sample)
    lone = lone and not any(sample[name].has_nulls() for name in choice.filling("basket"))
    if "item" not in layout.named:
        # A product may be called "Ticket" or "Dates", and its quantities may look like receipts.
        doubtful = [
            n for n in choice.filling("basket", "date", "item") if wide.is_product(sample[n])
        ]
        taken = {*choice.roles.values()}.difference(doubtful).union(choice.filling(*layout.named))
        products = sample.drop(taken, strict=False)
        strictly = bool(classed) or not table.headed
        if item not in taken and (found := wide.one_hot(products, strictly=strictly)):
            return found
        found = wide.numbered(table.header, strictly=strictly or bool(item))
        if found and lone and not (table.blocks and found.columns == table.header):
            return found
    holders = [item] if item else choice.free * lone
    lists = [wide.listing(sample[name], joined=lone) for name in holders]
    return next(filter(None, lists)) if sum(map(bool, lists)) == 1 else None


def _item(choice: Choice, layout: Layout) -> None:
    """An item differs within a receipt, comes again in others, and does not count the lines."""
    roles, rows = choice.roles, len(choice.sample)
    basket = choice.sample[roles["basket"]].forward_fill().alias("")

    def is_line(name: str) -> bool:
        count = choice.distinct(name) if rows > 7 else -1
        numbers = count == rows or choice.counts_lines(name)
        return count == 1 or (numbers and not place(name, columns.SURE_CODE))

    def is_item(name: str) -> bool:
        pairs = pl.DataFrame([basket, choice.sample[name]]).drop_nulls().n_unique()
        varies = pairs > max(0.7 * rows, basket.n_unique(), choice.distinct(name))
        figure = choice.share(name, cells.FIGURE) > 0.5 or choice.share(name, "^-")
        return varies and not figure and not choice.counts_lines(name)

    def is_label(name: str, item: str) -> bool:
        both = choice.sample[item, name].drop_nulls()
        alike = len(both) / 1.5 > both.n_unique() == both[item].n_unique() <= both[name].n_unique()
        return alike and choice.share(name, _WORDS) > 0.5

    for role in {"item", "name"} - layout.named.keys():
        roles.pop(role, None)
    if "item" not in layout.named:
        names = layout.candidates("item", choice.free)
        choice.fill("item", sorted(names, key=is_line) if len(names) > 1 else names)
    item = roles.get("item")
    unfit = not item or ("item" not in layout.named and rows > 20 and choice.counts_lines(item))
    if unfit and "item" not in layout.named and (names := list(filter(is_item, choice.free))):
        # An item settles its name and its category. If it leaves a column open, that is a rival.
        words = [name for name in names if choice.share(name, _WORDS) > 0.5]
        finest = max(words + names, key=choice.distinct)
        rivals = words if finest in words else names
        if all(choice.distinct(finest, name) < 1.1 * choice.distinct(finest) for name in rivals):
            roles["item"] = finest
    if (item := roles.get("item")) and "name" not in layout.named:
        is_name = place(item, layout.usual["name"]) and choice.share(item, _DIGITS) < 0.5
        names = [n for n in layout.candidates("name", choice.free) if choice.share(n, _WORDS)]
        choice.fill("name", [n for n in names if not (is_name and place(n, columns.BLURB))])
        if "name" not in roles and choice.sample[item].has_nulls():
            choice.fill("name", [name for name in choice.free if is_label(name, item)])
    if "quantity" not in {*roles, *layout.named} and not layout.fit(choice.sample.columns):
        # With no names to go by, whole numbers of which a few are negative are the quantities.
        whole = [name for name in choice.free if choice.share(name, r"^-?\d+$") == 1]
        choice.fill("quantity", [name for name in whole if 0 < choice.share(name, "^-") < 0.5])


def stores(choice: Choice, named: Collection[str], *, may_take: bool) -> None:
    """Find the column that tells apart receipts of one number. In doubt, ask the user."""
    roles, key = choice.roles, choice.filling("basket")
    if "item" not in roles:
        return
    item = roles["item"]
    if place(roles.get("till", ""), "pos") and choice.counts_lines(roles["till"]):
        del roles["till"]  # In German, it is a line's position.
    if place(shelf := roles.get("store", ""), "location.*") and "store" not in named:
        settled = len(choice.sample) / 3 > choice.distinct(item) == choice.distinct(item, shelf)
        runs = choice.sample.select(checks.begins_run(*key, *choice.filling("date", "time")).sum())
        if settled and choice.distinct(*key, shelf) > 1.3 * runs.item():
            del roles["store"]  # It is where the item is kept.
    role = "till" if "store" in roles else "store"
    if role in {*roles, *named} or not choice.free:
        return
    # The rows of a receipt have one time or, if there are no times of day, come together.
    key, timed = [*key, _DAY, *choice.filling("store")], choice.has_clocks
    sample = choice.sample.with_columns((choice.moments // (24 * times.HOUR)).alias(_DAY))
    moment = choice.moments if timed else checks.begins_run(*key).cum_sum()
    sample = sample.with_columns(**{_MOMENT: moment}).drop_nulls([key[0], item, _MOMENT])
    count = replace(choice, sample=sample).distinct
    whole, pieces = count(*key), count(*key, _MOMENT)
    broken = pieces > max(whole + 1, whole * (1.05 if timed else 1.3))
    distant = broken and choice.scattered(*choice.filling("basket"), longest=times.HOUR)

    def may_be_store(name: str) -> bool:
        if not 1 < count(name) <= whole < (parted := count(*key, name)) or place(name, _OF_MEALS):
            return False
        # A category parts receipts too, but it has no item in common with another.
        shares = parted < len(sample) / 1.3 and count(item, name) > count(item)
        return shares or (distant and not choice.counts_lines(name))

    def mends(name: str) -> bool:
        both = count(*key, name, _MOMENT)
        return broken and both - count(*key, name) <= (pieces - whole) / 3 and both < 1.2 * pieces

    def counts_own(name: str, least: float) -> bool:
        """Whether each value has nearly every number from its first to its last, as a till has."""
        rank = pl.struct(pl.col(key[0]).str.len_bytes().alias(""), key[0]).rank("dense")
        ranks = sample.select(*key[1:], name, rank.over(key[1:])).group_by(*key[1:], name)
        spans = ranks.agg((pl.col("").max() - pl.col("").min() + 1).alias(""))[""]
        return bool(count(*key, name) > max(least * int(spans.sum()), 2 * len(spans), 1.2 * whole))

    names = sorted(filter(may_be_store, choice.free), key=count) if broken or not timed else []
    if mending := list(filter(mends, names)):
        name = mending[0]
        alone = all(count(other, name) == count(other) for other in mending)
        if may_take and alone and (timed or counts_own(name, 0.9)):
            roles[role] = name
            return
    for name in mending or [name for name in names if not timed and counts_own(name, 0.97)]:
        raise ValueError(
            f"{choice.tables[0].name}: rows with the same {key[0]} differ in {name}, as if stores "
            f"or tills shared numbers. If they do, give `--column {role}={name}`; if these are "
            f"whole receipts, give `--column {role}=`"
        )
