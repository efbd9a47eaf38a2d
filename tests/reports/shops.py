"""Made-up sales with exact counts, and their history."""

from datetime import UTC, date, datetime, timedelta
from random import Random

from basketwatch.engine.settings import EngineSettings
from basketwatch.history.reader import History
from basketwatch.history.writer import Writer
from basketwatch.master.data import MasterData
from basketwatch.reports import Question, answer
from basketwatch.visits.records import Line, Visit
from basketwatch.visits.stays import Fitting, Garment

EARLIER, LATER = date(2026, 3, 2), date(2026, 3, 3)
PRICE = 1000
"""Of everything, in minor units."""


class Shops:
    def __init__(self, folder):
        self.folder, self.visits = folder, []
        self.master, self.settings = MasterData(), EngineSettings()

    def add(self, store, count, bought="", tried="", *, day=LATER, customer=0, returned=False):
        """Add visits with the items that these words name. Returns come a week later, by tag."""
        time = datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp()
        for _ in range(count):
            id = str(len(self.visits))
            lines = [Line(sku, f"{id}{sku}", 1, PRICE / 100, sku) for sku in bought.split()]
            garments = [Garment(time, time, f"{id}{sku}", sku, sku, 1) for sku in tried.split()]
            fittings = [Fitting(f"f:room:{id}", time, time, garments)] if tried else []
            self.visits.append(Visit(store, id, time, lines, fittings, customer))
            if returned:
                self.bring_back(self.visits[-1], bought, days=7)

    def bring_back(self, visit, items, days):
        lines = [line for line in visit.lines if line.sku in items.split()]
        back = [Line(line.code, line.tag, -1, -line.amount, line.sku) for line in lines]
        later = visit.time + timedelta(days, hours=1).total_seconds()
        self.visits.append(Visit("depot", f"{visit.id}r", later, back, (), visit.customer))

    def browse(self, store, count, *, day=LATER, seed=0, also=""):
        """Add baskets of things that have nothing to do with each other."""
        random = Random(f"{seed} {store} {day} {also}")
        for _ in range(count):
            items = {f"x{random.randrange(12)}" for _ in range(random.randint(1, 4))}
            self.add(store, 1, " ".join([*sorted(items), also]), day=day)

    def history(self):
        if not (self.folder / "about.json").exists():
            writer = Writer(self.folder)
            writer.describe(self.settings, self.master)
            writer.write(self.visits)
        return History(self.folder)

    def report(self, kind, **question):
        return answer(kind, self.history(), Question(**question))

    def rows(self, kind, *fields, **question):
        rows = self.report(kind, **question).rows
        return [tuple(getattr(row, field) for field in fields) for row in rows]
