"""By default, nothing of a message reaches its reject, whichever field the personal data is in."""

import json

import polars as pl
import pytest

from basketwatch.engine.output import Reject
from basketwatch.events.types import Bad
from tests.cli.commands import Replayed
from tests.events.formats.test_mutations import CASES

PERSONAL = ["Zoë Quist", "Zoë O'Quist", 'O\'Hara, "Zoë" Quist', "a\nZoë Quist " * 50, "4111 1111"]
TRACES = ("Zoë", "Quist", "4111")


def with_each_field_set_to(value, message):
    yield value
    if isinstance(message, dict):
        for name, field in message.items():
            yield from (message | {name: new} for new in with_each_field_set_to(value, field))
    elif isinstance(message, list):
        for element in message:
            yield from ([new] for new in with_each_field_set_to(value, element))


@pytest.mark.parametrize("format", sorted(CASES.keys() - {"avro"}))
def test_no_format_quotes_a_value_in_a_reject(format):
    read, message = CASES[format]
    message = json.loads(message) if isinstance(message, bytes) else message
    reasons = {
        Reject.of("topic:0:0", event.reason).reason
        for value in PERSONAL
        for changed in with_each_field_set_to(value, message)
        for event in read(json.dumps(changed).encode())
        if isinstance(event, Bad)
    }
    assert reasons
    assert [reason for reason in reasons if any(trace in reason for trace in TRACES)] == []


def test_a_shifted_cell_reaches_no_result_of_a_replay(tmp_path):
    """The name is also in the currency's column, where it wins the vote."""
    rows = [f"{n},2026-03-01 10:0{n},tea,1,Zoë Quist,Zoë Quist" for n in range(9)]
    rows += ["10,Zoë O'Quist,tea,1,Zoë Quist,", "11,2026-03-01 11:00,tea,Zoë Quist,Zoë Quist,"]
    sales = tmp_path / "sales.csv"
    sales.write_text("\n".join(["receipt,date,sku,qty,customer,currency", *rows]), encoding="utf-8")
    replayed = Replayed(tmp_path / "out", sales)
    assert [reject["source"][-3:] for reject in replayed.rejects] == [":11", ":12"]
    assert "qty is of the form 'xxx xxxxx'" in replayed.rejects[1]["reason"]
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    results = [
        pl.read_parquet(file).write_json() if file.suffix == ".parquet" else file.read_text("utf-8")
        for file in files
    ]
    assert not any("quist" in text.lower() for text in [*results, *replayed.outcome[1:]])
