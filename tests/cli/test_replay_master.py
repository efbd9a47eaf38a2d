"""Master data, from its files to the published results."""

import pytest

from basketwatch.events.formats.native import encode
from tests.cli.commands import Replayed, basketwatch
from tests.visits.scenes import in_order, stay

FILES = {
    "catalog.csv": """sku,barcode,name,style,category,size,cost,margin
J-M,614141007349,Slim jeans M,slim,jeans,M,20.00,
J-L,,Slim jeans L,slim,jeans,L,,50%
B,,Leather belt,,accessories,,,
""",
    "stores.csv": """store,time zone,currency,region
ginza,Asia/Tokyo,JPY,east
soho,America/New_York,USD,west
""",
    "assortment.csv": "store,sku\nginza,B\nsoho,B\nginza,J-M\n",
    "tags.csv": "epc,sku\nE28011700000020EC250705D,J-L\n",
    "sales.csv": """receipt,store,time,item,quantity,amount
1,ginza,2026-03-02 19:05,0614141007349,2,120.00
1,ginza,2026-03-02 19:05,B,1,10.00
2,ginza,2026-03-02 19:30,J-L,1,70.00
3,soho,2026-03-02 09:00,J-M,1,60.00
""",
}
CATALOG = '[master]\ncatalog = "catalog.csv"\n'
STORES = '[master]\nstores = "stores.csv"\n'


@pytest.fixture
def replay(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)

    def replay(config, *options, events=()):
        (tmp_path / "config.toml").write_text(config)
        (tmp_path / "reads.jsonl").write_bytes(b"\n".join(map(encode, events)))
        files = tmp_path / "sales.csv", tmp_path / "reads.jsonl"
        options = "--config", tmp_path / "config.toml", "--min-count", 1, *options
        return Replayed(tmp_path / "out", *files, *options)

    return replay


def worth(replayed):
    return {
        t["id"]: dict(zip(t["items"], t["utilities"], strict=True)) for t in replayed.transactions
    }


def test_a_barcode_is_its_sku_and_items_are_shown_by_name(replay):
    replayed = replay(CATALOG)
    assert worth(replayed)["1"] == {"B": 1000, "J-M": 12000}
    assert replayed.snapshots[-1]["names"]["J-M"] == "Slim jeans M"
    assert "Leather belt" in replayed.outcome.out


def test_a_catalog_given_as_an_option_is_found_from_the_working_directory(
    replay, tmp_path, monkeypatch
):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "products.csv").write_text(FILES["catalog.csv"])
    monkeypatch.chdir(elsewhere)
    assert worth(replay("", "--catalog", "products.csv"))["1"] == {"B": 1000, "J-M": 12000}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ('utility = "margin"', [{"B": 0, "J-M": 8000}, {"J-L": 3500}]),
        ('utility = "quantity"', [{"B": 1, "J-M": 2}, {"J-L": 1}]),
        ('level = "style"', [{"B": 1000, "slim": 12000}, {"slim": 7000}]),
        ('level = "category"', [{"accessories": 1000, "jeans": 12000}, {"jeans": 7000}]),
        ('exclude = ["accessories"]', [{"J-M": 12000}, {"J-L": 7000}]),
    ],
)
def test_the_catalog_gives_utilities_and_levels(replay, setting, expected):
    found = worth(replay(f"{CATALOG}[items]\n{setting}"))
    assert [found["1"], found["2"]] == expected


def test_what_is_declared_or_on_the_shelf_counts_in_the_denominator_though_it_never_sells(replay):
    def totals(replayed):
        return replayed.patterns["B J-M"]["total"], replayed.patterns["J-L"]["total"]

    assert totals(replay(CATALOG)) == (2, 2)
    assert totals(replay(CATALOG + 'assortment = "assortment.csv"')) == (3, 2)
    shelf = stay("E28011700000020EC250705D", 0, 0, store="soho", zone="shelf")
    shelf[0].item = None
    assert totals(replay(CATALOG + 'tags = "tags.csv"', events=shelf)) == (2, 3)


def test_strict_mode_rejects_a_sale_that_contradicts_the_assortment(replay):
    replayed = replay(CATALOG + 'assortment = "assortment.csv"\n[items]\nstrict = true')
    assert list(worth(replayed)) == ["1", "2"]
    [reject] = replayed.rejects
    assert reject["reason"] == "'J-M' is not in the assortment of 'soho'"
    assert reject["source"].endswith(f"sales.csv:{len(FILES['sales.csv'].splitlines())}")


@pytest.mark.page
def test_a_size_that_was_tried_and_another_that_was_bought_reach_the_report(replay, tmp_path):
    fitting = in_order(*(stay(tag, 33_600, 33_660) for tag in ("J-M#1", "J-L#1")))
    [visit] = [t for t in replay(CATALOG, events=fitting).transactions if t["id"] == "2"]
    assert (visit["tried"], visit["items"]) == (["J-L", "J-M"], ["J-L"])
    change = '"sizes":[{"items":["J-L"],"tried":["J-M"],"count":1}]'
    assert change in (tmp_path / "out" / "dashboard.html").read_text("utf-8")


def test_the_store_list_gives_clocks_and_classes(replay):
    config = STORES + '[items]\nutility = "quantity"'
    replayed = replay(config, "--class", "region", "--class", "daypart")
    assert [(t["time"], t["class"]) for t in replayed.transactions] == [
        ("2026-03-02T10:05:00Z", "east/evening"),
        ("2026-03-02T10:30:00Z", "east/evening"),
        ("2026-03-02T14:00:00Z", "west/morning"),
    ]


def test_two_currencies_are_converted_or_kept_apart_but_never_added(replay):
    [reject] = replay(STORES).rejects
    assert reject["reason"].startswith("the sale is in USD and the others in JPY")

    converted = replay(STORES + '[money]\ncurrency = "JPY"\ndecimals = 0\nrates = { USD = 150 }')
    assert (worth(converted)["2"], worth(converted)["3"]) == ({"J-L": 70}, {"J-M": 9000})

    apart = replay(STORES + '[classes]\nscope = "region"')
    assert not apart.rejects
    finals = {s["scope"]: s["transactions"] for s in apart.snapshots if s["final"]}
    assert finals == {"east": 2, "west": 1}


def test_a_store_that_is_not_in_the_list_is_pointed_out(replay, tmp_path):
    (tmp_path / "stores.csv").write_text("store,region\nginza,east\nSoHo,west\n")
    assert "time zone or attributes: 'soho'" in replay(STORES).outcome.err


def test_master_data_that_matches_no_event_is_pointed_out(replay, tmp_path):
    config = CATALOG + 'assortment = "assortment.csv"\n'
    warnings = "lists nothing for 'soho'", "catalog has none of the items"
    assert not any(map(replay(config).outcome.err.__contains__, warnings))
    (tmp_path / "assortment.csv").write_text("store,sku\nginza,B\nSOHO-1,B\n")
    (tmp_path / "catalog.csv").write_text("sku,name\nother,Cap\n")
    assert all(map(replay(config).outcome.err.__contains__, warnings))


def test_a_missing_master_file_is_named(tmp_path):
    (tmp_path / "config.toml").write_text(CATALOG)
    options = "--config", tmp_path / "config.toml", "--out", tmp_path / "out"
    assert (
        "catalog.csv: No such file" in basketwatch("replay", tmp_path / "config.toml", *options).err
    )
