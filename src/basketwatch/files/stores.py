"""Stores or tills that share receipt numbers, in a column whose name does not say so."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from basketwatch.files import checks, times
from basketwatch.files.columns import LINE_ITEMS, place
from basketwatch.files.rows import Rows
from basketwatch.files.sample import Choice

_OF_MEALS = ".*(round|course|seat|line|time|date|hour).*"
_DAY, _MOMENT = "(day)", "(moment)"


def find(choice: Choice, named: Collection[str], *, may_take: bool) -> None:
    """Find the column that tells apart receipts of one number. In doubt, ask the user."""
    roles, key = choice.roles, choice.filling("basket")
    role = "till" if "store" in roles else "store"
    if role in {*roles, *named} or "item" not in roles or not choice.free:
        return
    item = roles["item"]
    # The rows of a receipt have one time or, if there are no times of day, come together.
    key, timed = [*key, _DAY, *choice.filling("store")], choice.has_clocks
    sample = choice.sample.with_columns((choice.moments // (24 * times.HOUR)).alias(_DAY))
    moment = choice.moments if timed else checks.begins_run(*key).cum_sum()
    sample = sample.with_columns(**{_MOMENT: moment}).drop_nulls([key[0], item, _MOMENT])
    count = replace(choice, sample=sample).distinct
    whole, pieces = count(*key), count(*key, _MOMENT)
    broken = pieces > max(whole + 1, whole * (1.05 if timed else 1.3))
    spans = checks.spans(checks.numbered(sample[key]), sample[_MOMENT].cast(pl.Int64))
    distant = broken and (spans > times.HOUR).sum() > (spans > 0).sum() / 3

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
        ranges = ranks.agg((pl.col("").max() - pl.col("").min() + 1).alias(""))[""]
        return count(*key, name) > max(least * int(ranges.sum()), 2 * len(ranges), 1.2 * whole)

    names = sorted(filter(may_be_store, choice.free), key=count) if broken or not timed else []
    if mending := list(filter(mends, names)):
        name = mending[0]
        alone = all(count(other, name) == count(other) for other in mending)
        if may_take and alone and (distant or counts_own(name, 0.9)):
            roles[role] = name
            return
    rival = "basket" in named and LINE_ITEMS.candidates("basket", choice.free)
    if rival or "basket 2" in roles or place(key[0], LINE_ITEMS.usual["customer"]):
        return  # Such a basket is no receipt, and may span stores.
    # Two receipts that are taken for one will at times both hold an item.
    names = mending or [name for name in names if not timed and counts_own(name, 0.97)]
    for name in (n for n in names if distant or count(*key, item, n) > count(*key, item)):
        raise ValueError(
            f"{choice.tables[0].name}: rows with the same {key[0]} differ in {name}, as if stores "
            f"or tills shared numbers. If they do, give `--column {role}={name}`; if these are "
            f"whole receipts, give `--column {role}=`"
        )


def below_sample(rows: Rows, named: Collection[str]) -> None:
    """The columns were chosen from the first rows, and a second store may begin below them."""
    runs = rows.frame["receipt"].rle().struct.field("value")
    again = runs.filter(~runs.is_first_distinct())
    if len(runs) / 20 < len(again) and len(runs) < len(rows.frame) / 1.3:
        places = rows.frame.filter(pl.col("receipt").is_in(again.head(500).implode()))
        some = [
            table.sample(own["line"])
            for (file,), own in places.partition_by("file", as_dict=True).items()
            if (table := rows.tables[file]).header == rows.tables[0].header
        ]
        roles = {role: name for role, name in rows.columns.items() if name in rows.tables[0].header}
        if some and "basket" in roles:
            find(Choice(rows.tables, pl.concat(some), roles), named, may_take=False)
