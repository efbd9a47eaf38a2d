"""Keeps each scope to one currency. Where the config names none, its first receipts vote."""

from collections import Counter
from collections.abc import Callable
from decimal import Decimal

from msgspec import Struct

from basketwatch.events.types import Sale
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.context import Context

_ONE = Decimal(1)
_SETTLED = 30
"""The vote ends when one currency has this many receipts."""


class _Vote(Struct, array_like=True):
    leader: str | None
    receipts: list[Arrival] = []
    """The leader's have been used, and the others wait."""


class Currencies:
    """Passes each receipt in doubt to `use` or `refuse`. One that was used may be `withdrawn`."""

    def __init__(
        self,
        context: Context,
        use: Callable[[Arrival], None],
        refuse: Callable[[Arrival, str], None],
        withdraw: Callable[[Arrival], None],
    ) -> None:
        self._settings, self._classifier = context.settings, context.classifier
        self._use, self._refuse, self._withdraw = use, refuse, withdraw
        self._settled = context.ledger.table("currency", "", str)
        self._votes = context.ledger.table("currency vote", "", _Vote)

    def rate(self, sale: Sale) -> tuple[Decimal, str | None]:
        """What converts the sale's money, and its currency if that is still in doubt."""
        currency = sale.currency or self._classifier.facts(sale.store).currency
        if currency is None or self._settings.items.utility == "quantity":
            return _ONE, None
        money, currency = self._settings.money, currency.upper()
        own = money.currency or self._settled.get(self._classifier.scope(sale.store))
        if own and currency == own.upper():
            return _ONE, None
        if rate := money.rates.get(currency):
            return rate, None
        if own:
            raise ValueError(_odd_one_out(currency, own.upper()))
        return _ONE, currency

    def in_doubt(self) -> list[Arrival]:
        return [arrival for vote in self._votes.values() for arrival in vote.receipts]

    def take(self, arrival: Arrival) -> None:
        scope = self._classifier.scope(arrival.store)
        if own := self._settled.get(scope):
            if arrival.currency == own:
                self._use(arrival)
            else:
                self._refuse(arrival, _odd_one_out(arrival.currency, own))
            return
        vote = self._votes[scope] = self._votes.get(scope) or _Vote(arrival.currency)
        vote.receipts.append(arrival)
        if arrival.currency == vote.leader:
            self._use(arrival)
        counts = Counter(receipt.currency for receipt in vote.receipts)
        if counts[arrival.currency] >= _SETTLED or len(vote.receipts) >= 4 * _SETTLED:
            self._settle(scope)
        elif counts[arrival.currency] > 2 * counts[vote.leader]:
            self._change_leader(vote, arrival.currency)

    def finish(self) -> None:
        for scope in sorted(self._votes):
            if len({receipt.currency for receipt in self._votes[scope].receipts}) > 1:
                self._settle(scope)

    def _settle(self, scope: str) -> None:
        vote = self._votes[scope]
        counts = Counter(receipt.currency for receipt in vote.receipts)
        ((winner, most),) = counts.most_common(1)
        if most > counts[vote.leader]:
            self._change_leader(vote, winner)
        for receipt in vote.receipts:
            if receipt.currency != vote.leader:
                self._refuse(receipt, _odd_one_out(receipt.currency, vote.leader))
        self._settled[scope] = vote.leader or ""
        del self._votes[scope]

    def _change_leader(self, vote: _Vote, leader: str | None) -> None:
        for receipt in vote.receipts:
            if receipt.currency == vote.leader:
                self._withdraw(receipt)
                self._refuse(receipt, _odd_one_out(receipt.currency, leader))
        vote.receipts = [receipt for receipt in vote.receipts if receipt.currency != vote.leader]
        vote.leader = leader
        for receipt in vote.receipts:
            if receipt.currency == leader:
                self._use(receipt)


def _odd_one_out(currency: str | None, own: str | None) -> str:
    """What is no currency's code is not quoted: a field that has shifted may hold anything."""
    currency, own = (code if len(code or "") <= 3 else "OTHER" for code in (currency, own))
    return (
        f"the sale is in {currency} and the others in {own}: set `money.currency` and "
        f"`money.rates.{currency}`, or part the stores with `classes.scope`"
    )
