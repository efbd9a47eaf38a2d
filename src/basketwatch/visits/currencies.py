"""Keeps each scope to one currency. Where the config names none, its first receipts vote."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from math import inf
from typing import NamedTuple

from msgspec import Struct

from basketwatch.master.money import currency_code, quotable, rates_by_code
from basketwatch.settings import DAY
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.context import Context

_ONE = Decimal(1)
_SETTLED = 30
"""The vote ends when one currency has this many receipts."""


class _Vote(Struct, array_like=True):
    leader: str | None
    receipts: list[Arrival] = []
    """The leader's have been used, and the others wait."""


class Ruling(NamedTuple):
    """A receipt is to be used or, with a `reason`, refused. It may have been used `before`."""

    arrival: Arrival
    reason: str = ""
    before: bool = False


class Currencies:
    def __init__(self, context: Context) -> None:
        self._settings, self._classifier = context.settings, context.classifier
        self._rates = rates_by_code(context.settings.money)
        self._settled = context.ledger.table("currency", "", str)
        self._votes = context.ledger.mutable("currency vote", "", _Vote)
        self._in_use = context.ledger.table("currency in use", "", float)
        """Until when, to a day, each store's receipts have named each currency, or none."""

    def rate(self, store: str, named: str | None) -> tuple[Decimal, str | None]:
        """Give what converts a receipt's money, and its currency if that is still in doubt."""
        currency = named or self._classifier.facts(store).currency
        if currency is None or self._settings.items.utility == "quantity":
            return _ONE, None
        currency, own = currency_code(currency), self._own(self._classifier.scope(store))
        if currency == own:
            return _ONE, None
        if rate := self._rates.get(currency):
            return rate, None
        if own:
            raise ValueError(_odd_one_out(currency, own))
        return _ONE, currency

    def note(self, store: str, named: str | None, time: float) -> None:
        if time > self._in_use.get(key := f"{store}\x1f{named or ''}", -inf):
            self._in_use[key] = time + DAY

    def of_scopes(self) -> dict[str, str]:
        """Give each scope's currency. Raises ValueError if the window would mix two in a scope."""
        money, found = self._settings.money, defaultdict[str, set[str]](set)
        for key in self._in_use if self._settings.items.utility != "quantity" else ():
            store, _, named = key.partition("\x1f")
            currency = currency_code(named or self._classifier.facts(store).currency or "")
            if currency and currency not in self._rates:
                found[self._classifier.scope(store)].add(currency)
        own = {scope: currency_code(money.currency or min(found[scope])) for scope in found}
        for scope, currencies in found.items():
            if others := currencies - {own[scope]}:
                raise ValueError(_odd_one_out(min(others), own[scope], "a sale in the window"))
        return own

    def settle(self, of_scopes: dict[str, str]) -> None:
        """Take the scopes' currencies as they are after a change of settings."""
        for scope in list(self._settled):
            del self._settled[scope]
        for scope in of_scopes.keys() - self._votes.keys():
            self._settled[scope] = of_scopes[scope]

    def forget(self, horizon: float) -> None:
        for key in [key for key, until in self._in_use.items() if until < horizon]:
            del self._in_use[key]

    def in_doubt(self) -> list[Arrival]:
        return [arrival for vote in self._votes.values() for arrival in vote.receipts]

    def take(self, arrival: Arrival) -> Iterator[Ruling]:
        """Count the vote of a receipt whose currency is in doubt."""
        scope = self._classifier.scope(arrival.store)
        if own := self._own(scope):
            is_own = arrival.currency == own
            yield Ruling(arrival, "" if is_own else _odd_one_out(arrival.currency, own))
            return
        vote = self._votes.setdefault(scope, _Vote(arrival.currency))
        vote.receipts.append(arrival)
        if arrival.currency == vote.leader:
            yield Ruling(arrival)
        counts = Counter(receipt.currency for receipt in vote.receipts)
        if counts[arrival.currency] >= _SETTLED or len(vote.receipts) >= 4 * _SETTLED:
            yield from self._end_vote(scope)
        elif counts[arrival.currency] > 2 * counts[vote.leader]:
            yield from self._change_leader(vote, arrival.currency)

    def finish(self) -> Iterator[Ruling]:
        for scope in sorted(self._votes):
            if len({receipt.currency for receipt in self._votes[scope].receipts}) > 1:
                yield from self._end_vote(scope)

    def _own(self, scope: str) -> str:
        """Give a scope's currency, or "" while that is not known."""
        return currency_code(self._settings.money.currency or self._settled.get(scope, ""))

    def _end_vote(self, scope: str) -> Iterator[Ruling]:
        vote = self._votes[scope]
        counts = Counter(receipt.currency for receipt in vote.receipts)
        ((winner, most),) = counts.most_common(1)
        if most > counts[vote.leader]:
            yield from self._change_leader(vote, winner)
        for receipt in vote.receipts:
            if receipt.currency != vote.leader:
                yield Ruling(receipt, _odd_one_out(receipt.currency, vote.leader))
        self._settled[scope] = vote.leader or ""
        del self._votes[scope]

    def _change_leader(self, vote: _Vote, leader: str | None) -> Iterator[Ruling]:
        for arrival in vote.receipts:
            if arrival.currency == vote.leader and arrival.receipt:
                if (key := f"{arrival.store}\x1f{arrival.receipt.currency or ''}") in self._in_use:
                    del self._in_use[key]
                yield Ruling(arrival, _odd_one_out(arrival.currency, leader), before=True)
        vote.receipts = [receipt for receipt in vote.receipts if receipt.currency != vote.leader]
        vote.leader = leader
        yield from (Ruling(receipt) for receipt in vote.receipts if receipt.currency == leader)


def _odd_one_out(currency: str | None, own: str | None, what: str = "the sale") -> str:
    currency, own = quotable(currency or ""), quotable(own or "")
    return (
        f"{what} is in {currency} and the others in {own}: set `money.currency` and "
        f"`money.rates.{currency}`, or part the stores with `classes.scope`"
    )
