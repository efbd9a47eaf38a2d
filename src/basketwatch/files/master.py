"""Master data from files: a catalog, an assortment, stores, tags and a calendar."""

from dataclasses import replace

from basketwatch.files.settings import MasterSettings
from basketwatch.files.sources import Note
from basketwatch.master.data import MasterData


def load(settings: MasterSettings, note: Note = lambda _: None) -> MasterData:
    """Raises ValueError, with the file and line, for anything that cannot be read."""
    if not settings.paths:
        return MasterData()
    from basketwatch.files.master_tables import MasterTables  # polars is slow to import

    tables = MasterTables(settings, note)
    products = tables.products(settings.catalog) if settings.catalog else {}
    master = MasterData(
        products,
        tables.tags(settings.tags) if settings.tags else {},
        tables.stores(settings.stores) if settings.stores else {},
        tables.assortment(settings.assortment, products) if settings.assortment else {},
    )
    if settings.calendar:
        master = replace(master, calendar=tables.calendar(settings.calendar, master))
    for role, name in tables.unused.items():
        raise ValueError(f"`master.columns.{role}`: no master file has a column {name!r}")
    return master
