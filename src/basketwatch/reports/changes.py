"""Changes: the items and combinations whose share of visits rose or fell from the period before."""

from datetime import date

from basketwatch.alerts.wording import counted, percent, sentence
from basketwatch.history.calendar import from_table
from basketwatch.history.reader import History
from basketwatch.master.calendar import Promotion
from basketwatch.reports.causes import distinct
from basketwatch.reports.period import NoVisitsError, Period, Question, days_before
from basketwatch.reports.rows import Change, Report
from basketwatch.reports.shifts import Shift, Shifts
from basketwatch.reports.visits import Visits
from basketwatch.reports.wording import Words, days

_LEAST_DAYS_BEFORE = 7

Days = tuple[date, date]


def changes(history: History, question: Question) -> Report:
    """Give one row for each cause, with the greatest worth first, be it a gain or a loss."""
    period = Period(history, question)
    first_before, last_before = _earlier(period)
    skus = Visits.read(period, first_before, period.stores or None, kept=True)
    visits = skus.at_level(period, period.level)
    shifts = Shifts(visits, period.first)
    rows = [(_row(shift, shifts), shift) for shift in distinct(shifts)]
    rows = [(row, shift) for row, shift in rows if period.is_wanted(row.items + row.tried)]
    rows.sort(key=lambda one: (-abs(one[0].worth), -abs(one[1].excess)))
    items = (item for row, _ in rows for item in row.items + row.tried)
    words = Words(period, items, priced=bool(visits.worth.any()))
    calendar = from_table(history.table("calendar"))
    periods = (first_before, last_before), (period.first, period.last)
    for row, shift in rows:
        running = calendar.promotions(row.store, row.items + row.tried, first_before, period.last)
        row.promotion = _explanation(running, shift, shifts, periods)
        row.sentence = _in_words(row, shift.excess, len(visits.store_names), words)
    return words.report(
        "changes",
        period.level,
        [row for row, _ in rows],
        f"None of {counted(shifts.comparisons, 'comparison')} shows a change beyond chance."
        if shifts.comparisons
        else "Nothing is bought often enough to compare: try a longer period.",
        first_before=first_before,
        last_before=last_before,
    )


def _earlier(period: Period) -> Days:
    """Give the period before. A history that is too short for the default is cut in two."""
    start = period.days[0]
    if period.question.first is None and (period.first - start).days < _LEAST_DAYS_BEFORE:
        period.first = days_before(period.last, max(((period.last - start).days - 1) // 2, 0))
        period.require_visits(period.first, period.last)
    if period.first <= start:
        raise NoVisitsError(
            f"changes need an earlier period to compare with, and the history begins on {start}"
        )
    last = days_before(period.first, 1)
    first = max(days_before(last, (period.last - period.first).days), start)
    period.require_visits(first, last)
    return first, last


def _row(shift: Shift, shifts: Shifts) -> Change:
    names, stores = shifts.visits.items, shifts.visits.store_names
    return Change(
        store=None if shift.store is None else stores[shift.store],
        items=[names[code] for code in shift.codes if code < len(names)],
        tried=[names[code - len(names)] for code in shift.codes if code >= len(names)],
        before=shift.before,
        after=shift.after,
        visits_before=shift.visits_before,
        visits_after=shift.visits_after,
        worth=round(shift.excess * shifts.price(shift)),
        promotion=None,
        sentence="",
    )


def _explanation(
    running: list[Promotion], shift: Shift, shifts: Shifts, periods: tuple[Days, Days]
) -> str | None:
    """Name a promotion that ran for more of the period with the greater share of visits.

    Its stores must have at least half of that period's visits with the items.
    """

    def share(promotion: Promotion, first: date, last: date) -> float:
        shared = (min(promotion.last, last) - max(promotion.first, first)).days + 1
        return max(shared, 0) / ((last - first).days + 1)

    lower, higher = periods if shift.rose else periods[::-1]
    for one in sorted(running, key=lambda one: (not one.items, -share(one, *higher), one.name)):
        if share(one, *higher) > share(one, *lower):
            stores = shifts.visits.table["store"].gather(shifts.peak(shift)).cast(str)
            if not one.stores or 2 * stores.is_in(one.stores).sum() >= len(stores):
                return one.name or days(one.first, one.last)
    return None


def _in_words(row: Change, excess: float, stores: int, words: Words) -> str:
    several = len({*row.items, *row.tried}) > 1
    where = words.where(
        row.store, stores, "across the stores that sell " + ("them" if several else "it")
    )
    before, after = row.before / row.visits_before, row.after / row.visits_after
    text = sentence(
        f"{where}visits that {words.visits_that(row.items, row.tried)} "
        f"{'rose' if excess > 0 else 'fell'} from {percent(before)} to {percent(after)} of "
        f"{'fittings' if row.tried else 'receipts'} ({row.before:,} to {row.after:,}): about "
        f"{abs(round(excess)):,} {'more' if excess > 0 else 'fewer'} than at the earlier rate"
        f"{words.worth(abs(row.worth)) if row.items else ''}"
    )
    if row.promotion:
        subject = "The promotion" if excess > 0 else "The end of the promotion"
        text += f' {subject} "{row.promotion}" may explain this.'
    return text
