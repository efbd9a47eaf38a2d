"""The history's files against a plain dict of what was written."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from random import Random
from threading import Event
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject
from basketwatch.engine.settings import EngineSettings
from basketwatch.history import recorder, visits
from basketwatch.history.entries import Mined, entries_of
from basketwatch.history.reader import History
from basketwatch.history.recorder import Recorder
from basketwatch.history.tables import DAILY
from basketwatch.history.writer import DamagedFileError, Writer
from basketwatch.master.calendar import Calendar, Hours, Promotion
from basketwatch.master.data import MasterData, Product, StoreFacts
from basketwatch.master.settings import ItemSettings, MoneySettings
from basketwatch.settings import DAY, HOUR
from basketwatch.visits.records import Cancelled, Line, Visit
from basketwatch.visits.stays import Fitting, Garment

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
START = NOON.timestamp()
TOKYO = ZoneInfo("Asia/Tokyo")
STORES = {"ginza": StoreFacts(TOKYO, "JPY", {"region": "east"})}
GTIN = "04006381333931"


def opened(folder, master=None, **settings):
    writer = Writer(folder)
    writer.describe(EngineSettings(**settings), master or MasterData(stores=STORES))
    return writer


def line(code, quantity=1.0, amount=2.5, tag=None, sku=None):
    return Line(code, tag, quantity, amount, code if sku is None else sku)


def fitting(time, *skus):
    garments = [Garment(time - 90, time - 30, f"tag-{sku}", sku, sku, 1.0) for sku in skus]
    return Fitting("fitting:room-1:x", time - 90, time - 30, garments)


def column(folder, table, *names):
    rows = History(folder).scan(table).select(names).collect().rows()
    return rows if len(names) > 1 else [value for (value,) in rows]


def contents(folder):
    history, found = History(folder), {}
    for table in ("visits", "lines", "tries"):
        assert history.scan(table).drop("revenue", strict=False).collect().schema == DAILY[table]
    for day, store, number, id, moment in column(
        folder, "visits", "day", "store", "visit", "id", "time"
    ):
        assert number not in found
        found[number] = (day, store, id, moment.timestamp(), [], [])
    for place, table in ((4, "lines"), (5, "tries")):
        for number, sku in column(folder, table, "visit", "sku"):
            found[number][place].append(sku)
    return sorted(found.values())


def expected(standing):
    return sorted(
        (
            datetime.fromtimestamp(v.time, TOKYO if v.store == "ginza" else UTC).date(),
            *(v.store, v.id, v.time, [line.sku for line in v.lines]),
            [garment.sku for one in v.fittings for garment in one.garments],
        )
        for v in standing.values()
    )


def changes(random, standing, count):
    """New visits, revisions that may cross midnight, voids, and ids that come back a day later."""
    for _ in range(count):
        key = random.choice(["ginza", "soho"]), str(random.randrange(12)), random.randrange(2)
        time = START + key[2] * 2 * DAY + int(key[1]) * HOUR + random.randrange(3 * 3600)
        if key in standing and random.random() < 0.3:
            yield Cancelled(*key[:2], standing.pop(key).time)
            continue
        lines = [line(sku) for sku in random.sample("abcde", random.randrange(3))]
        fittings = [fitting(time, *random.sample("abcde", 2))] * random.randrange(2)
        standing[key] = Visit(*key[:2], time, lines, fittings)
        yield standing[key]


@pytest.mark.parametrize("seed", range(3))
def test_the_files_hold_the_visits_that_stand_whenever_a_writer_dies(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(visits, "PART", 5)
    random, standing, writer = Random(seed), {}, opened(tmp_path)
    for _ in range(8):
        before = expected(standing)
        batch = list(changes(random, standing, random.randrange(1, 20)))
        with monkeypatch.context() as patch:
            steps = iter(range(random.randrange(8)))
            for name in ("replace", "rename"):
                move = getattr(Path, name)
                patch.setattr(Path, name, lambda *a, m=move, s=steps: (next(s), m(*a))[1])
            try:
                writer.write(batch)
            except (StopIteration, RuntimeError):
                writer = None
        writer = writer or opened(tmp_path)
        assert contents(tmp_path) in (before, expected(standing))
        writer.write(batch)
        assert contents(tmp_path) == expected(standing)


def test_a_late_void_rewrites_only_the_part_that_held_its_visit(tmp_path, monkeypatch):
    monkeypatch.setattr(visits, "PART", 5)
    writer = opened(tmp_path)
    writer.write([Visit("soho", str(n), START + n, [line("tea")]) for n in range(12)])
    version = History(tmp_path).version(NOON.date())
    before = {path: path.stat().st_ino for path in tmp_path.glob("2*/*")}
    writer.write([Cancelled("soho", "6", START + 6)])
    changed = {path.name for path, inode in before.items() if path.stat().st_ino != inode}
    assert changed == {"visits-1.parquet", "lines-1.parquet"}
    assert History(tmp_path).version(NOON.date()) != version


def test_a_visit_follows_its_store_into_another_time_zone(tmp_path):
    visit = Visit("ginza", "1", START + 5 * HOUR, [line("tea")])
    opened(tmp_path, MasterData()).write([visit])
    opened(tmp_path).write([visit])
    assert column(tmp_path, "lines", "day") == [date(2026, 3, 3)]


def test_money_keeps_its_currency_and_is_converted_as_the_config_now_says(tmp_path):
    sales = [
        Visit("ginza", "1", START, [line("tea", amount=1000), line("gift", amount=None)], (), 7),
        Visit("soho", "1", START, [line("tea", amount=19.99)], currency="EUR"),
    ]
    opened(tmp_path).write([structs.replace(sales[0], currency="JPY"), sales[1]])
    opened(tmp_path, money=MoneySettings(3, "EUR", {"JPY": Decimal("0.006")}))
    assert column(tmp_path, "lines", "amount", "currency", "revenue") == [
        (100_000, "JPY", 6_000),
        (None, "JPY", None),
        (1999, "EUR", 19_990),
    ]
    assert column(tmp_path, "visits", "customer") == [7, None]


def test_a_mended_catalog_mends_the_past_even_if_the_writer_stops_half_way(tmp_path):
    shirt, sock = Product("shirt", "Shirt", price=Decimal("9.90")), Product("sock")
    wrong = MasterData({"shirt": shirt, "sock": sock, "old": sock})
    lines = [line(GTIN), line("old", sku="sock"), line("", tag="t1"), line("sock"), line("other")]
    opened(tmp_path, wrong).write([Visit("soho", "1", START + n * DAY, lines) for n in range(3)])
    right = MasterData(wrong.products | {GTIN: shirt, "old": shirt}, {"t1": "sock"})
    opened(tmp_path, right).mend()
    writer = opened(tmp_path, right)
    while writer.unmended:
        writer.mend()
    assert column(tmp_path, "lines", "sku") == ["shirt", "shirt", "sock", "sock", "other"] * 3
    assert column(tmp_path, "lines", "code") == [GTIN, "old", "", None, None] * 3
    assert not opened(tmp_path, right).unmended


def test_a_product_that_leaves_the_catalog_keeps_its_name_and_its_barcode(tmp_path):
    shirt = Product("shirt", "Shirt", "oxford", "tops", "M", Decimal("9.9"), Decimal(4))
    first = MasterData({"shirt": shirt, GTIN: shirt}, {}, STORES, {"shirt": frozenset(["ginza"])})
    opened(tmp_path, first)
    assert History(tmp_path).master() == MasterData({"shirt": shirt}, {}, STORES, first.assortment)
    items = ItemSettings(exclude=frozenset(["tops", "bag"]))
    writer = opened(tmp_path, MasterData({"sock": Product("sock")}), items=items)
    writer.write([Visit("soho", "1", START, [line(GTIN)])])
    assert column(tmp_path, "lines", "sku") == ["shirt"]
    assert History(tmp_path).table("products")["sku", "name", "listed", "excluded"].rows() == [
        ("bag", None, False, True),
        ("shirt", "Shirt", False, True),
        ("sock", None, True, False),
    ]
    assert History(tmp_path).about.items == items


def test_the_calendar_comes_back_whole_with_the_dates_of_earlier_files(tmp_path):
    evenings = Hours(weekdays=frozenset([4]), daily=(timedelta(hours=18), timedelta(hours=26)))
    refit = Hours(closed=True, stores=frozenset(["soho"]), start=datetime.combine(NOON, time(9)))
    sales = [
        Promotion(
            name=f"{year}", items=frozenset("a"), first=date(year, 1, 2), last=date(year, 2, 1)
        )
        for year in (2025, 2026, 2027)
    ]
    opened(tmp_path, MasterData(calendar=Calendar([evenings], sales)))
    for _ in range(2):
        opened(tmp_path, MasterData(calendar=Calendar([evenings, refit], sales[1:2])))
        assert History(tmp_path).master().calendar == Calendar([evenings, refit], sales[:2])


def test_a_receipt_is_not_repeated_by_a_rebuild_that_no_longer_knows_its_number_as_reused(tmp_path):
    writer = opened(tmp_path)
    writer.write([Visit("soho", "7", START), Visit("soho", "7@2026-03-02T13:00Z", START + HOUR)])
    writer.write([Cancelled("soho", "7", START), Visit("soho", "7", START + HOUR)])
    assert column(tmp_path, "visits", "id", "time") == [("7", NOON + timedelta(hours=1))]


def test_a_damaged_file_is_set_aside_and_the_writing_goes_on(tmp_path):
    writer, later = opened(tmp_path), [Visit("soho", "2", START + 1, [line("jam")])]
    writer.write([Visit("soho", "1", START, [line("tea")])])
    (tmp_path / "2026-03-02" / "visits-0.parquet").write_bytes(b"PAR1")
    with pytest.raises(DamagedFileError, match=r"visits-0\.damaged"):
        writer.write(later)
    writer.write(later)
    assert column(tmp_path, "lines", "sku") == ["jam"]


def test_a_reader_sees_whole_files_while_a_recorder_replaces_them(tmp_path):
    writer, history, counts = opened(tmp_path), History(tmp_path), [0]

    def write():
        with Recorder(writer, live=True) as queue:
            for n in range(15):
                queue.add([Visit("soho", str(n), START, [line("tea")] * 100)])
                queue.flush()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            counts.append(history.scan("lines").select("revenue").collect().height)
        writing.result()
    assert counts == sorted(counts)
    assert {count % 100 for count in counts} == {0}
    assert len(column(tmp_path, "lines", "sku")) == 1500


def test_a_return_is_tied_to_the_last_sale_of_its_tag_or_to_its_own_receipt(tmp_path):
    def visit(id, days, *lines, store="soho"):
        return Visit(store, id, START + days * DAY, lines)

    opened(tmp_path).write(
        [
            visit("first", 0, line("coat", tag="t")),
            visit("second", 3, line("coat", tag="t")),
            visit("back", 5, line("coat", -1, tag="t"), store="ginza"),
            visit("resold", 5.1, line("coat", tag="t")),
            visit("order", 6, line("hat"), line("hat", -1), line("sock", -1)),
        ]
    )
    ids = dict(column(tmp_path, "visits", "visit", "id"))
    returns = History(tmp_path).returns(date(2026, 3, 7)).select("sku", "sale", "sale_store")
    assert [(sku, ids.get(sale), store) for sku, sale, store in returns.collect().rows()] == [
        ("coat", "second", "soho"),
        ("hat", "order", "soho"),
        ("sock", None, None),
    ]


def test_alerts_rejects_and_each_days_last_patterns_are_kept_once(tmp_path):
    fired = Alert(
        id="a",
        kind="watch",
        state="firing",
        time=NOON + timedelta(hours=4),
        store="ginza",
        items=["tea"],
        tried=[],
        message="Tea sells",
        figures={"count": 3},
    )
    records = [fired, structs.replace(fired, state="resolved"), Reject("t:0:1", "bad", "secret")]

    def mined(hours, *items):
        rows = [((item,), (), 3, 4, 0.75, 1.0, 9, 0.0) for item in items]
        return Mined("all", NOON + timedelta(hours=hours), 4, rows)

    writer = opened(tmp_path)
    for snapshots in ([mined(0, "a", "b")], [mined(12, "c"), mined(13, "d")], [mined(1, "e")]):
        writer.write(entries_of(records, NOON) + snapshots)
    second, third = date(2026, 3, 2), date(2026, 3, 3)
    assert column(tmp_path, "alerts", "day", "state", "figures") == [
        (third, "firing", '{"count":3}'),
        (third, "resolved", '{"count":3}'),
    ]
    assert column(tmp_path, "rejects", "time", "source", "reason") == [(NOON, "t:0:1", "bad")]
    assert column(tmp_path, "patterns", "day", "items") == [(second, ["c"]), (third, ["d"])]


def test_old_days_are_forgotten(tmp_path):
    writer = opened(tmp_path)
    writer.write([Visit("soho", "1", START + n * DAY, [line("tea")]) for n in range(5)])
    (notes := tmp_path / "2026-03-02" / "notes.txt").touch()
    writer.forget(2 * DAY)
    assert [path.name for path in tmp_path.glob("2026-03-0[23]/*")] == [notes.name]
    assert History(tmp_path).days() == [date(2026, 3, day) for day in (4, 5, 6)]


def test_a_folder_that_is_no_history_or_a_later_one_is_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no history"):
        History(tmp_path)
    (tmp_path / "about.json").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="has history format 2"):
        Writer(tmp_path)


def test_a_flood_waits_while_the_disk_does_and_is_then_written_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_BULK", 2)
    monkeypatch.setattr(recorder, "_MOST_AT_ONCE", 40)
    random, standing, written, disk = Random(0), {}, [], Event()
    with Recorder(opened(tmp_path), live=True, attempt=lambda do: disk.wait() and do()) as queue:
        for number in range(20):
            queue.add(list(changes(random, standing, 5)), partial(written.append, number))
        assert not written
        disk.set()
    assert (contents(tmp_path), written) == (expected(standing), list(range(20)))
