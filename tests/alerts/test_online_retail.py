import polars as pl

from basketwatch.files import master
from basketwatch.files.settings import MasterSettings
from tests.alerts.watching import Watcher
from tests.visits.scenes import at, sale

CLOSED = """from,to,name
2010-12-24,2011-01-03,Christmas
2011-04-22,2011-04-25,Easter
2011-04-29,,Royal wedding
2011-05-02,,Bank holiday
2011-05-30,,Bank holiday
"""


def test_a_real_shop_raises_silence_only_on_the_days_that_its_calendar_has(public_data, tmp_path):
    lines = pl.scan_csv(public_data / "online-retail" / "*.csv", infer_schema=False)
    time = pl.col("InvoiceDate").str.to_datetime(time_zone="UTC")
    invoices = lines.unique("InvoiceNo").select("InvoiceNo", time, "Country").sort("InvoiceDate")
    sales = [
        sale(id, (time - at(0)).total_seconds(), "goods", store=store)
        for id, time, store in invoices.collect().iter_rows()
    ]
    (calendar := tmp_path / "calendar.csv").write_text(CLOSED)
    assert len(Watcher().feed(sales).fired("silence")) == 5
    known = master.load(MasterSettings(calendar=calendar))
    assert Watcher(known).feed(sales).fired("silence") == []
