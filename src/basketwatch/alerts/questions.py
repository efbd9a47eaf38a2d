"""Counts the visits that hold some terms, at any level: for watches as they go, and for lookups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.alerts.subjects import BUYS, ROLE, TRIES, TRIES_SKU, Subjects, Term
from basketwatch.mining.arrays import at_least, record, starts_for
from basketwatch.mining.compiled import Int32s, Int64s, Record, Records, in_place_kernel, step
from basketwatch.mining.drift.kernels import ALL
from basketwatch.visits.records import BOUGHT, TRIED

_ROLES = TRIES_SKU + 1
_END = -1

_QUESTION = record(
    first="i8",  # of its terms
    size="i8",
    group="i8",
    count="i8",
    twu="i8",
    total="i8",  # the visits of the classes that show each of its terms, if it has `support`
    turn="i8",  # the last visit that held any of its terms
    held="i8",  # how many of them
    support="?",
    changed="?",
)
_TERM = record(
    question="i8",
    next="i8",  # another term of the same subject and role
    utility="i8",
    turn="i8",
    here="i8",  # its utility in the visit of that turn
)


class Question(NamedTuple):
    terms: Sequence[Term]
    group: int = ALL
    support: bool = False
    """Whether its `total` is wanted."""


class Answers:
    """The figures of some questions, over the slots that were counted in and not out.

    A visit costs time only for the questions that it can move.
    """

    def __init__(self, subjects: Subjects, questions: Sequence[Question]) -> None:
        self._subjects = subjects
        sizes = np.array([len(question.terms) for question in questions], np.int64)
        self.questions = np.zeros(len(questions), _QUESTION)
        self.questions["first"], self.questions["size"] = starts_for(sizes)[:-1], sizes
        self.questions["group"] = [question.group for question in questions]
        self.questions["support"] = [question.support for question in questions]
        keys = [
            _ROLES * subjects.number(term.level, term.name) + subjects.role(term)
            for question in questions
            for term in question.terms
        ]
        self._terms, self._first = (
            np.zeros(len(keys), _TERM),
            np.full(max(keys, default=0) + 1, _END),
        )
        self._terms["question"] = np.repeat(np.arange(len(questions)), sizes)
        for term, key in enumerate(keys):
            self._terms["next"][term], self._first[key] = self._first[key], term
        self._supports = np.flatnonzero(self.questions["support"])
        self._by_class = np.zeros((0, len(keys) + len(questions)), np.int32)
        """The visits that hold each term, and then all the visits that each question looks at."""
        self._turn = 1

    def count(self, steps: Int32s) -> bool:
        """Count each `slot` in and each `~slot` out. Say whether any question was `changed`."""
        miner, table = self._subjects.miner, self._subjects.table()
        self._by_class = at_least(self._by_class, len(miner.classes.names))
        window, turn = miner.window.state, self._turn
        self._turn += len(steps)
        asked = self.questions, self._terms, self._first, self._supports, self._by_class
        return _count(window.slots, window.items, window.utilities, steps, turn, table, *asked)

    def utilities(self, question: int) -> list[int]:
        """Give the utility of each term of a question, over the visits that hold them all."""
        first, size, *_ = self.questions.item(question)
        utilities: list[int] = self._terms["utility"][first : first + size].tolist()
        return utilities


def answer(subjects: Subjects, terms: Sequence[Term]) -> tuple[int, int, list[int]]:
    """Give the count and TWU of the visits that hold these terms, and the utility of each term."""
    if all(term.level == subjects.levels.mined for term in terms):
        names = [(TRIED if term.tried else BOUGHT) + term.name for term in terms]
        if (row := subjects.miner.lookup(names, min_count=1)) is None:
            return 0, 0, [0] * len(terms)
        return row.count, row.twu, [row.item_utilities[name] for name in names]
    if not len(slots := _candidates(subjects, terms)):
        return 0, 0, [0] * len(terms)
    answers = Answers(subjects, [Question(terms)])
    answers.count(slots)
    figures = answers.questions[0]
    return int(figures["count"]), int(figures["twu"]), answers.utilities(0)


def _candidates(subjects: Subjects, terms: Sequence[Term]) -> Int32s:
    """List some slots among which are all that hold these terms: the rarest one's, by the index."""
    table, index, mined = subjects.table(), subjects.miner.state.index, subjects.levels.mined
    lists = []
    for term in terms:
        own = table[table[:, term.level] == (subjects.find(term.level, term.name) or _END), mined]
        chosen = np.isin(table[:, mined], own) & (table[:, ROLE] == (TRIES if term.tried else BUYS))
        lists.append(index.items[np.flatnonzero(chosen[: len(index.items)])])
    rarest = min(lists, key=lambda items: int(items["count"].sum()))
    held = np.zeros(len(subjects.miner.window.state.slots), np.bool_)
    for start, count in rarest[["start", "count"]].tolist():
        held[index.postings[start : start + count]] = True
    return np.flatnonzero(held).astype(np.int32)


@in_place_kernel
def _count(
    slots: Records,
    items: Int32s,
    utilities: Int64s,
    steps: Int32s,
    turn: int,
    table: Int32s,
    questions: Records,
    terms: Records,
    first: Int64s,
    supports: Int64s,
    by_class: Int32s,
) -> bool:
    changed = False
    for slot in steps:
        stored, change, turn = slots[max(slot, ~slot)], 1 if slot >= 0 else -1, turn + 1
        seen = by_class[stored.class_]
        for number in supports:
            questions[number].total -= _share(questions[number], seen, len(terms) + number)
        for entry in range(stored.start, stored.start + stored.size + stored.notes):
            role = table[items[entry], ROLE]
            for level in range(ROLE if role < _ROLES else 0):
                key = _ROLES * table[items[entry], level] + role
                at = first[key] if key < len(first) else _END
                while at != _END:
                    if questions[terms[at].question].group in (ALL, np.int64(stored.group)):
                        seen[at] += change * (terms[at].turn != turn)
                        changed |= _hold(
                            questions, terms, at, utilities[entry], stored, change, turn
                        )
                    at = terms[at].next
        for number in supports:
            if questions[number].group in (ALL, np.int64(stored.group)):
                seen[len(terms) + number] += change
                changed = questions[number].changed = True
            questions[number].total += _share(questions[number], seen, len(terms) + number)
    return changed


@step
def _hold(
    questions: Records,
    terms: Records,
    at: int,
    utility: int,
    stored: Record,
    change: int,
    turn: int,
) -> bool:
    """Note an entry that a term covers. Say whether the visit now holds its whole question."""
    term = terms[at]
    question = questions[term.question]
    if question.turn != turn:
        question.turn, question.held = turn, 0
    if term.turn != turn:
        term.turn, term.here, question.held = turn, 0, question.held + 1
        if question.held == question.size:
            question.count, question.twu = (
                question.count + change,
                question.twu + change * stored.twu,
            )
            for other in terms[question.first : question.first + question.size]:
                other.utility += change * other.here
    term.here += utility
    if question.held == question.size:
        term.utility, question.changed = term.utility + change * utility, True
    return bool(question.changed)


@step
def _share(question: Record, seen: Int32s, visits: int) -> int:
    """Say what one class adds to a question's `total`."""
    for term in range(question.first, question.first + question.size):
        if not seen[term]:
            return 0
    return int(seen[visits])
