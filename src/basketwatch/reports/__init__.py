"""A merchant's questions, answered from the history for any store, level and period.

`period` settles what a question covers, and `visits` reads that. Each kind of report has a file.
All but `patterns` count every comparison cheaply first, and then weigh the few that stand out by
their customers. `chance` decides how much evidence a row needs.
"""

from basketwatch.reports.answers import KINDS, answer
from basketwatch.reports.conversion import conversion_table
from basketwatch.reports.period import NoVisitsError, Period, Question
from basketwatch.reports.rows import Report, frame

__all__ = [
    "KINDS",
    "NoVisitsError",
    "Period",
    "Question",
    "Report",
    "answer",
    "conversion_table",
    "frame",
]
