"""From a question to its report."""

from basketwatch.history.reader import History
from basketwatch.reports.changes import changes
from basketwatch.reports.conversion import conversion
from basketwatch.reports.gaps import gaps
from basketwatch.reports.period import Question
from basketwatch.reports.rows import Report

KINDS = ("gaps", "changes", "conversion", "patterns")


def answer(kind: str, history: History, question: Question) -> Report:
    """Make a report. Raises ValueError for a question that the history cannot answer."""
    if kind not in KINDS:
        raise ValueError(f"there is no report of {kind!r}: the kinds are {', '.join(KINDS)}")
    if kind == "patterns":
        from basketwatch.reports.patterns import patterns  # The miners are slow to import.

        return patterns(history, question)
    return {"gaps": gaps, "changes": changes, "conversion": conversion}[kind](history, question)
