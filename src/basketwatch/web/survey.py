"""The chain's side of a comparison, read once for all the stores that are held against it."""

import time
from contextlib import suppress
from datetime import date

from basketwatch.history.reader import History
from basketwatch.reports import NoVisitsError, Period, Question
from basketwatch.reports.conversion import ChainOutcomes
from basketwatch.reports.gaps import ChainSales

SURVEYS: dict[str, type[ChainSales | ChainOutcomes]] = {
    "gaps": ChainSales,
    "poor-fits": ChainOutcomes,
}
"""By the name of the view."""


class Survey:
    """`chain` makes the report of any place in its `days`. It is None if they have no visit."""

    def __init__(self, view: str, history: History, first: date, last: date) -> None:
        self.days, self.made = (first, last), time.monotonic()
        self.chain: ChainSales | ChainOutcomes | None = None
        with suppress(NoVisitsError):
            self.chain = SURVEYS[view](Period(history, Question(first=first, last=last)))
