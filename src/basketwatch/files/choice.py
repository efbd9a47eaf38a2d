"""Which column plays which role, by its name and its content together.

A sample of the rows ranks the columns whose names would do, and fills the roles that no name does.
`checks` then tests the outcome against all the rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketwatch.files import cells, columns, stores, times, wide
from basketwatch.files.columns import Layout, place
from basketwatch.files.sample import SAMPLED_FILES, Choice

ATTRIBUTE = "class "
"""Before the name of an attribute, it makes the role of that attribute's column."""

_OF_PEOPLE = ".*(customer|member|subscri|loyal|account|visitor|guest).*"
_OTHER_DAYS = f"{_OF_PEOPLE} .*(ship|deliver|due|birth|dob|expir|updat|modif|releas|launch|sign).*"
_OTHER_DAYS += " (best|useby|valid|last|first|mhd|refund|cancel).*"
_OF_OTHERS = f"{_OF_PEOPLE} .*(mail|sms|sync|print|export|notif|catalog).* product(status|state)"
_WHAT = "order|item|line|sale"
_SAYS_UNSOLD = rf"(?i)^(wc-|({_WHAT}|full|fully)[ _])?{cells.UNSOLD}([ _](by.*|{_WHAT}))?$"
_SUMS = "(sub)?total (line)?value gesamt(preis|betrag)? betrag umsatz montant import[eo] valor"
_STATUS = ".*(status|state) (receipt|line|event|transaction)type statut etat estado stato"
_STATUS += " refund(type|kind)"
_BACK = "(refund(ed|s)?|return(ed|s)?|void(ed)?|cancell?ed)"
_REFUNDED = {
    "quantity": f"(item)?{_BACK}(qty|quantity|units) (qty|quantity|units){_BACK}",
    "amount": f"(order|item|total)?{_BACK}(amount|amt|total|value) (amount|total){_BACK} refunds",
}
_MINUTES = times.HOUR // 6
_OF_LINE = ("item", "name", "epc", "quantity", "amount", "price")
_WORDS, _DIGITS, _MONEY = r"\p{L}", r"\d", r"^-?\$?\d+([.,]\d\d?)?$"
_CONTENT = dict.fromkeys(("quantity", "amount", "price", "time"), _DIGITS) | {"name": _WORDS}


def by_name(choice: Choice, layout: Layout) -> Choice:
    """Of the columns with a usual name, a role takes the first whose cells are of its kind.

    A date or a time of day needs no name, if only one column holds them.
    """
    choice = replace(choice, roles=layout.given(choice.tables[0].header))
    roles, sample = choice.roles, choice.sample
    usable = choice.free if len(sample) else sample.columns
    is_part = len(sample) > 1000 or len(choice.tables) > SAMPLED_FILES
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
                sums = [name for name in choice.free if choice.share(name, _MONEY) == 1]
                choice.fill("amount", [name for name in sums if place(name, _SUMS)])
            if any(role.startswith("refunded amount") for role in roles):
                totals = [n for n in header if place(n, "(order|grand|receipt)?total(paid)?")]
                choice.fill("total", [n for n in totals if choice.share(n, cells.NUMBER) == 1])
            choice = _without_lines_own(choice, layout)
            stores.find(choice, layout.named, may_take=True)
    order = [*layout.usual, "refunded", "total", ATTRIBUTE.strip()]
    choice.roles = dict(sorted(roles.items(), key=lambda one: order.index(one[0].split()[0])))
    return choice


def _marks(choice: Choice, layout: Layout) -> None:
    """Every column that may say that nothing was bought: by a status, or by any value but "no"."""
    given, marked = "cancelled" in layout.named, choice.roles.pop("cancelled", None)
    if "cancelled_receipt" not in layout.named:
        choice.roles.pop("cancelled_receipt", None)
    others = [name for name in choice.sample.columns if name not in choice.roles.values()]
    for at, name in enumerate(others):
        if name == marked if given else not place(name, _OF_OTHERS):
            says = choice.share(name, _SAYS_UNSOLD) and choice.distinct(name) < 20
            if figure := _refunded(choice.sample[name]):
                choice.roles[f"refunded {figure} {at}"] = name
            elif says or place(name, _STATUS):
                choice.roles[f"cancelled status {at}"] = name
            elif given or place(name, layout.usual["cancelled"]):
                sums = choice.share(name, cells.NUMBER) and choice.share(name, cells.FLAG) < 1
                choice.fill(f"cancelled {at}", [name] if given or not sums else [])
    # A partial refund has a date too, so a date counts only if nothing says how much went back.
    dates = [name for name in others if place(name, "refund(ed)?(at|on|date) daterefunded")]
    partly = (choice.share(name, "(?i)part.*refund|^partial$") for name in others)
    if dates and not (given or choice.filling("refunded") or any(partly)):
        choice.fill("cancelled date", dates)


def _refunded(column: pl.Series) -> str | None:
    """Whether it holds the "quantity" or the "amount" that went back."""
    if not column.str.contains(cells.NUMBER).all():
        return None
    sums = cells.share(column, cells.FIGURE) and cells.share(column, cells.FLAG) < 1
    named = (figure for figure, usual in _REFUNDED.items() if place(column.name, usual))
    return next(named, "amount" if sums and place(column.name, "refund(ed)?") else None)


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
            full = [n for n in choice.free if not sample[n].has_nulls() and is_receipt(n)]
            when = choice.filling("date", "time")
            full = [n for n in full if choice.distinct(n, *when) == choice.distinct(n)]
            choice.fill("basket", sorted(full, key=choice.distinct)[-1:])
    elif names := [n for n in choice.free if sample[n].n_unique() > 2 and is_receipt(n)]:
        # A blank is no receipt: if it counted, a customer on first lines only would be the finest.
        roles["basket"] = max(names, key=lambda name: sample[name].drop_nulls().n_unique())
    elif "customer" in roles and choice.filling("date", "time"):
        roles["basket"] = roles["customer"]


def _spread(choice: Choice, layout: Layout) -> wide.Spread | None:
    """How a row holds several items, if it does."""
    sample, table, item = choice.sample, choice.tables[0], choice.roles.get("item")
    key, classed = choice.filling("basket", "store", "date", "time"), choice.filling("class")
    lone = "basket" not in choice.roles or choice.distinct(*key) > 0.9 * len(sample)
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
    lone = lone and not any(sample[name].has_nulls() for name in choice.filling("basket"))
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
        count = choice.distinct(finest)
        alone = all(choice.distinct(finest, name) < 1.1 * count for name in rivals)
        if alone and (not item or count > choice.distinct(item)):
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


def _without_lines_own(choice: Choice, layout: Layout) -> Choice:
    """A till, store or date that belongs to a line would cut its receipt into pieces."""
    roles, item, key = choice.roles, choice.filling("item"), choice.filling("basket")
    till, store, date = (
        roles.get(r, "") * (r not in layout.named) for r in ("till", "store", "date")
    )
    if place(till, "pos") and choice.counts_lines(till):
        del roles["till"]  # In German, it is a line's position.
    if item and place(store, "location.*"):
        settled = len(choice.sample) / 3 > choice.distinct(*item) == choice.distinct(*item, store)
        if settled and choice.distinct(*key, store) > 1.3 * choice.runs(
            *key, *choice.filling("date", "time")
        ):
            del roles["store"]  # It is where the item is kept.
    if item and date and not place(date, layout.usual["date"]):
        repeats = choice.distinct(*key, date, *item) > 1.05 * choice.distinct(*key, *item)
        if choice.distinct(*key, date) > 1.2 * choice.runs(*key) and not repeats:
            del roles["date"]  # It is that of a batch, or the like.
            return replace(choice)  # Its `moments` are worked out again.
    return choice
