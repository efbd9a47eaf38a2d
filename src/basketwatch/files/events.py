"""Event files, for `replay` and `send`: JSON in any format, line items, and tables of reads."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from basketwatch.events.formats.decoding import Decoder, decoder
from basketwatch.events.formats.settings import InputSettings
from basketwatch.files import columns, messages
from basketwatch.files.batches import Batch, Origin, Stream, merged
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note, Source, find
from basketwatch.master.classes import Classifier
from basketwatch.retail.barcodes import unlisted_code

__all__ = ["Batch", "EventFiles", "Origin", "find"]

_NAMING = "`--column {role}=NAME` or `files.columns.{role}`"


class EventFiles:
    """The events of some files, merged by time. Iterating gives them in batches.

    Tables are read at once, so that a mistake in one is found before any event is used. JSON
    lines are read as they are needed, each file in its own order.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        settings: FileSettings,
        inputs: Sequence[InputSettings],
        classifier: Classifier,
        note: Note,
    ) -> None:
        columns.check_roles(settings.columns, columns.RECEIPTS, columns.READS)
        self.names: dict[str, str] = {}
        """What line items call their items."""
        self._size = sum(source.path.stat().st_size for source in sources)
        self._done = 0.0
        self._streams: list[Stream] = []
        decoders: dict[int, Decoder] = {}
        for source in sources:
            if source.kind == "json":
                input = next((one for one in inputs if _matches(source, one.files)), None)
                if id(input) not in decoders:
                    decoders[id(input)] = decoder(input or InputSettings(), classifier.timezone)
                self._streams.append(partial(messages.batches, source, decoders[id(input)], input))
        if tabular := [source for source in sources if source.kind != "json"]:
            self._add_tables(tabular, settings, classifier, note)

    @property
    def share(self) -> float:
        """How much has been read, from 0 to 1."""
        return min(self._done / max(self._size, 1), 1.0)

    def __iter__(self) -> Iterator[Batch]:
        self._done = 0.0
        for batch in merged(self._streams):
            self._done += batch.size
            yield batch

    def _add_tables(
        self, sources: list[Source], settings: FileSettings, classifier: Classifier, note: Note
    ) -> None:
        # Polars is slow to import.
        from basketwatch.files import choice, sample, tables, tabular_events

        of_sales = columns.RECEIPTS.naming(settings.columns)
        of_reads = columns.READS.naming(settings.columns)

        def fit(header: Sequence[str]) -> int:
            return max(of_sales.fit(header), of_reads.fit(header))

        read = [tables.read(source, settings, fit, settings.sheet) for source in sources]
        source_of = {table.name: source for table, source in zip(read, sources, strict=True)}
        sales: list[tuple[tables.Table, columns.Roles]] = []
        reads = sales.copy()
        for group in sample.grouped(read):
            table, log = group.tables[0], choice.by_name(group, of_reads)
            layout, chosen, found = of_reads, log, reads
            if not choice.is_log(log, of_sales):
                layout, found = of_sales, sales
                chosen = choice.of_line_items(group, of_sales, classifier.attributes)
            if not layout.lacks(chosen.roles):
                found.extend(chosen.found)
            elif not any(table.header):
                note(f"{table.name} is empty")
            elif source_of[table.name].in_folder and fit(table.header) <= 2:
                note(f"{table.name} is passed over: it has no columns of line items or of reads")
            else:
                complaint = layout.complaint(table.header, chosen.roles, _NAMING)
                raise ValueError(f"{table.name}: {complaint}")

        zone_of = classifier.timezone
        of_sold, of_read = (
            sum(source_of[table.name].path.stat().st_size for table, _ in found)
            for found in (sales, reads)
        )
        if sales:
            stream, names = tabular_events.sales(sales, of_sold, settings, zone_of, note)
            self._streams.append(stream)
            self.names = {unlisted_code(code): name for code, name in names.items()}
        if reads:
            self._streams.append(tabular_events.reads(reads, of_read, settings, zone_of, note))


def _matches(source: Source, pattern: str | None) -> bool:
    """A pattern is matched against the end of the path, with or without ".gz"."""
    if not pattern:
        return False
    names = source.name, source.name.removesuffix(".gz")
    return any(Path(name).absolute().match(pattern) for name in names)
