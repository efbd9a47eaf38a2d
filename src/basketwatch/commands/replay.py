"""The engine on files."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.watch import hopeless
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot import Snapshot
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.files import master, results
from basketwatch.files.columns import listed
from basketwatch.files.events import EventFiles
from basketwatch.files.feeding import fed
from basketwatch.files.sources import Note, Source, refuse_to_overwrite
from basketwatch.history.entries import entries_of
from basketwatch.history.finished import FinishedHistory
from basketwatch.history.recorder import Recorder
from basketwatch.history.settings import FOLDER
from basketwatch.history.writer import Writer
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import UNKNOWN
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import ItemSettings
from basketwatch.web.report import ReportFile

_MAX_JOBS = 2
"""Snapshots that may wait to be mined. Each holds a copy of its window."""


@dataclass
class Summary:
    tally: Counter[str]
    names: dict[str, str]
    """What the files call their items."""
    transactions: int = 0
    snapshots: int = 0
    alerts: int = 0
    rejects: int = 0
    first_reject: Reject | None = None
    final: list[Snapshot] = field(default_factory=list)
    """One for each scope."""

    def count(self, records: Sequence[object]) -> None:
        for record in records:
            if type(record) is Snapshot:
                self.snapshots += 1
                self.final += [record] * record.final
            elif type(record) is Alert:
                self.alerts += record.state == "firing"
            elif type(record) is Reject:
                self.rejects += 1
                self.first_reject = self.first_reject or record


def replay(
    sources: Sequence[Source],
    out: Path,
    config: Config,
    note: Note,
    progress: Callable[[float], None],
) -> Summary:
    """Snapshots are mined on another thread while the events go on, and written in their turn."""
    inputs = [source.path for source in sources] + config.master.paths
    refuse_to_overwrite([out / name for name in results.NAMES], inputs)
    known = master.load(config.master, note)
    engine = Engine(config, known)
    for warning in engine.notes:
        note(warning)
    files = EventFiles(sources, config.files, config.inputs, engine.classifier, note)
    summary, report = Summary(engine.tally, files.names), ReportFile(engine)
    waiting: deque[Future[tuple[list[Snapshot], list[Snapshot]]]] = deque()
    named = None if known.products else _catalog_of(files.names, config)

    def publish(records: Sequence[object], shown: Sequence[object]) -> None:
        written.write(records)
        recorder.add(entries_of(records))
        summary.count(records)
        report.show(shown)

    def publish_snapshots(leave: int) -> None:
        while len(waiting) > leave:
            publish(*waiting.popleft().result())

    with results.writing(out, note) as written:
        recorder = Recorder(Writer(written.folder / FOLDER), live=False)
        with recorder, ThreadPoolExecutor(1) as miner:
            recorder.describe(config, known, files.names)
            for output in _output(engine, files):
                records = [record for record in output if type(record) is not SnapshotJob]
                publish(records, records)
                for job in (record for record in output if type(record) is SnapshotJob):
                    waiting.append(miner.submit(_mine, job, named))
                    publish_snapshots(leave=_MAX_JOBS)
                progress(files.share)
            publish_snapshots(leave=0)
        report.write(written.folder / results.REPORT, FinishedHistory(written.folder))
        summary.transactions = written.transactions
    for mismatch in _mismatches(known, engine, summary.final):
        note(mismatch)
    return summary


def _mismatches(known: MasterData, engine: Engine, final: Sequence[Snapshot]) -> Iterator[str]:
    """Settings and master data that did nothing, since the events spell things otherwise."""
    stores = engine.assembly.stores.keys()
    if known.stores and (unlisted := sorted(stores - known.stores.keys())):
        yield f"not in the store list, so without its time zone or attributes: {listed(unlisted)}"
    carriers = set[str]().union(*set(known.assortment.values()))
    if carriers and (unlisted := sorted(stores - carriers)):
        yield f"the assortment lists nothing for {listed(unlisted)}"
    for warning in hopeless(engine.settings.alerts.watch, engine.catalog, known, stores):
        if warning not in engine.notes:
            yield warning
    items = {item for one in final for pattern in one.patterns for item in pattern.items}
    products = known.products.values()
    if products and items and all(items.isdisjoint((p.sku, p.style, p.category)) for p in products):
        yield f"the catalog has none of the items in the patterns, such as {min(items)!r}"
    classes = [engine.classifier.parts(name) for one in final for name in one.class_counts]
    for part in engine.classifier.attributes:
        if {parts[part] for parts in classes} == {UNKNOWN}:
            yield f"no sale in the window has the attribute {part!r}, so it makes no classes"


def _catalog_of(names: dict[str, str], config: Config) -> Catalog | None:
    products = {code: Product(code, name) for code, name in names.items()}
    return Catalog(ItemSettings(), config.money, MasterData(products)) if products else None


def _mine(job: SnapshotJob, named: Catalog | None) -> tuple[list[Snapshot], list[Snapshot]]:
    """The snapshot as `run` would publish it, and as the report shows it, with the files' names."""
    mined = job.attempt()
    if named is None or not job.final or not mined:
        return mined, mined
    return mined, [structs.replace(replace(job, catalog=named).mine(), id=mined[0].id)]


def _output(engine: Engine, files: EventFiles) -> Iterator[Sequence[object]]:
    for batch in files:
        yield fed(engine, batch)
    engine.finish()
    yield engine.take()
