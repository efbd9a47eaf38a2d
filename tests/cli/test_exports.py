"""The same baskets in the layouts that shops export give the same counts, or a refusal's cause."""

import csv
import io
import json
import random
from collections import Counter
from itertools import combinations

import polars as pl
import pytest

from tests.cli.commands import Replayed, basketwatch, records

GOODS = ["crème", "rye bread", "Jo's jam", "figs", "oats"]
PRICES = dict(zip(GOODS, (2, 3, 5, 7, 11), strict=True))
_random = random.Random(1)
BASKETS = [_random.sample(GOODS, _random.randint(1, 4)) for _ in range(30)]
LINES = [(n, at, item) for n, basket in enumerate(BASKETS) for at, item in enumerate(basket)]
COUNTS = Counter(
    some for basket in BASKETS for n in range(1, 5) for some in combinations(sorted(basket), n)
)
UNSOLD = [(30 + n, at, item) for n in range(3) for at, item in enumerate(GOODS[:2])]


def day(n):
    return f"2026-03-{1 + n // 10:02}"


def clock(n):
    return f"{8 + n % 10:02}:{n:02}:00"


def when(n):
    return f"{day(n)} {clock(n)}"


def table(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header.split(",")] * bool(header) + list(rows))
    return text.getvalue()


def lines(header, row, source=LINES, separator=","):
    return table(header, (row(*line) for line in source), separator)


def rows(header, row):
    return table(header, (row(n, basket) for n, basket in enumerate(BASKETS)))


def one_hot(yes, no, header="", lead=lambda n: []):
    return rows(
        header + ",".join(GOODS), lambda n, b: lead(n) + [yes if g in b else no for g in GOODS]
    )


def padded(basket):
    return basket + [""] * (4 - len(basket))


def first(at, *values):
    return ["" if at else value for value in values]


def marked(header, mark):
    row = lambda n, at, i: [n, when(n), i, mark(at, n >= 30)]  # noqa: E731
    return lines(f"Order,Date,Item,{header}", row, LINES + UNSOLD)


TIMED = {
    "an empty receipt column": lines(
        "Receipt Number,Name,Created at,Lineitem name,Lineitem sku,Total",
        lambda n, at, i: ["", f"#{n}", when(n), i, "", *first(at, 9)],
    ),
    "a receipt column for the till's orders only": lines(
        "Name,Receipt Number,Created at,Lineitem name",
        lambda n, at, i: [f"#{n}", *first(at or n % 2, f"1-{n}"), when(n), i],
    ),
    "ids of lines before those of orders and items": lines(
        "transaction_id,order_id,item_id,Item #,product_name,time",
        lambda n, at, i: [n * 9 + at, n, n * 7 + at, at + 1, i, when(n)],
    ),
    "stores that share numbers": lines(
        "Ticket,pos_branch_code,Date,Time,Item",
        lambda n, _, i: [n // 2, n % 2, day(n), clock(n), i],
    ),
    "stores in a column of an unknown name": lines(
        "Ticket,Zweig,Time,Item", lambda n, _, i: [n // 2, "ab"[n % 2], when(n), i]
    ),
    "stores one after the other, with no times": lines(
        "Ticket,Date,Town,Item", lambda n, _, i: [n % 15, day(0), "XY"[n // 15], i]
    ),
    "an order cancelled on its first line": lines(
        "Order,Date,Cancelled,Item",
        lambda n, at, i: [*first(at, n, day(n), "yes" * (n >= 30)), i],
        LINES + UNSOLD,
    ),
    "numbers that begin again each day": lines(
        "Beleg-Nr.,Pos,Gebucht,Artikel",
        lambda n, at, i: [n % 10, at + 1, f"{1 + n // 10}.3.2026", i],
        separator=";",
    ),
    "Spanish": lines("Producto,Nº de pedido,Fecha", lambda n, _, i: [i, n, day(n)]),
    "Japanese": lines("日時,レシート番号,商品名", lambda n, _, i: [when(n), n, i]),
    "unknown names": lines(
        "Tuote,Ryhmä,Hinta,Kuitti,Päivä,Myyjä",
        lambda n, _, i: [i, len(i) > 5, f"{PRICES[i]}.50", f"K{n}", when(n), n % 3],
    ),
    "no header": lines("", lambda n, _, i: [i, clock(n), 700 + n, day(n)], separator="\t"),
    "no header, and refunds": lines(
        "", lambda n, at, i: [n, i, -1 if n >= 30 else 1 + at % 2, when(n)], LINES + UNSOLD
    ),
    "the receipt on its first line": lines(
        "Order Ref,Date,Store,Order Lines/Product/Name",
        lambda n, at, i: [*first(at, f"S{n // 2}", when(n), n % 2), i],
    ),
    "a customer and a day": lines("Customer ID,Date,Item", lambda n, _, i: [n % 10, day(n), i]),
    "a flag": marked("is_voided", lambda _, void: int(void)),
    "a mark": marked("Storno", lambda _, void: "x" * void),
    "a time of cancelling": marked("Canceled At", lambda at, void: when(1) * (void and not at)),
    "a status": marked("Zustand", lambda _, void: "storniert" if void else "bezahlt"),
    "a status on the first line": marked(
        "Payment Status",
        lambda at, void: first(at, "REFUNDED" if void else "partially_refunded")[0],
    ),
    "a void on the first line, as the number is": lines(
        "Order,Date,Voided,Item",
        lambda n, at, i: [*first(at, n, when(n), "x" * (n >= 30)), i],
        LINES + UNSOLD,
    ),
    "an order's void on its first line": marked("Order Void", lambda at, v: "x" * (v and not at)),
    "many voids, all on first lines": lines(
        "Order,Date,Item,Void",
        lambda n, at, i: [n, when(n), i, "x" * (n >= 30 and not at)],
        LINES + [(n, at, GOODS[at]) for n in range(30, 35) for at in range(3)],
    ),
    "a refunded order whose number comes on other days": lines(
        "Order,Date,Item,Total,Refunded Amount",
        lambda n, at, i: [n % 10, day(n), i, *first(at, "9.00", 9 * (n >= 30))],
        LINES + UNSOLD,
    ),
    "a refund's date": marked("Refunded At", lambda _, void: when(1) * void),
    "a full refund": marked("Refund Type", lambda _, void: "full" if void else "partial"),
    **{
        f"a refund shown by {header}": lines(
            f"Order,Date,Item,{header}",
            lambda n, at, i, cells=cells: [n, when(n), i, *cells(at, PRICES[i], n >= 30)],
            LINES + UNSOLD,
        )
        for header, cells in {
            "Qty,Refunded Quantity": lambda at, p, void: [2, 2 if void else at % 2],
            "Price,Refund Amount": lambda at, p, void: [p, p if void else at % 2],
            "Price,Total Refunded": lambda at, p, void: [p, 5 if void else 1],
            "Price,Total,Refunded Amount,Refund Date": lambda at, p, void: [
                p,
                *first(at, "40.00", "40.00" if void else "30.00", day(0)),
            ],
            "Total,Refunded Amount": lambda at, p, void: first(at, "9.00", 9 * void),
        }.items()
    },
    "a voided line among others": lines(
        "Check,Time,Item,Status",
        lambda n, at, i: [n, when(n), i, "Void" * (at == 9)],
        sorted([*LINES, (3, 9, "cake")]),
    ),
    "a flag that is not in English": marked("Cancelado", lambda _, void: "Ja" if void else "?!"),
    "a void in the item's name": lines(
        "Order,Date,Item", lambda n, _, i: [n, when(n), i + " (Voided)" * (n >= 30)], LINES + UNSOLD
    ),
    "a void in the name beside a SKU, with nothing paid": lines(
        "Order,Date,SKU,Item,Net Sales",
        lambda n, _, i: [n, when(n), i, i + " [annulé]" * (n >= 30), PRICES[i] * (n < 30)],
        LINES + UNSOLD,
    ),
    "a refund in Spanish": marked("Tipo", lambda _, void: "Reembolso" if void else "Venta"),
    "times with a. m.": lines(
        "Número de orden,Fecha,Artículo",
        lambda n, _, i: [n % 15, f"{day(0)} 9:{n % 15:02} {'ap'[n // 15]}.\N{NBSP}m.", i],
    ),
    "records in numbered columns": rows(
        "order_id,order_date,line_item_1,line_item_2,line_item_3,line_item_4",
        lambda n, b: [n, when(n), *padded([f"name:{i}|quantity:{n + 1}|total:9" for i in b])],
    ),
    "who voided it": marked("Voided By", lambda _, void: "Ann" * void),
    "a status with a reason": marked(
        "Status", lambda _, void: "Cancelled - no stock" if void else "Refund requested"
    ),
    "the status of something else": lines(
        "Order,Date,Item,Email Status", lambda n, _, i: [n, day(n), i, ["sent", "failed"][n % 2]]
    ),
    **{
        f"{filler} for every SKU": lines(
            "Sale ID,Date,SKU,Item Name", lambda n, _, i, f=filler: [n, when(n), f, i]
        )
        for filler in ("-", "None", 0)
    },
    "names of an unknown column for some SKUs": lines(
        "Order,Date,SKU,Teksti", lambda n, _, i: [n, day(n), i * (i != "figs"), i]
    ),
    "one receipt number on all rows": lines(
        "Receipt,Order,Date,Item", lambda n, _, i: [0, n, day(n), i]
    ),
    "a kind of transaction, and an unknown name for its number": lines(
        "Transaction,Ref,Date,Item", lambda n, _, i: ["Sale", f"R{n}", day(n), i]
    ),
    "ids of lines beside a number on the first line": lines(
        "Order,Transaction ID,Date,Item",
        lambda n, at, i: [*first(at, n), n * 9 + at, *first(at, day(n)), i],
    ),
    "a total below each receipt": table(
        "Receipt,Date,Item",
        (
            row
            for n, basket in enumerate(BASKETS)
            for row in [*([*first(at, n, day(n)), i] for at, i in enumerate(basket)), ["Total"]]
        ),
    ).replace("Total", "Total,,"),
    "an item that numbers the lines": lines(
        "Order,Date,Item,Material", lambda n, at, i: [n, day(n), 10 * at + 10, i]
    ),
    "a shelf as the location": lines(
        "Order,Date,Item,Location", lambda n, _, i: [n, when(n), i, PRICES[i]]
    ),
    "a few numbers that two stores share": lines(
        "Ticket,Time,Zweig,Item",
        lambda n, _, i: [n % 25, f"{day(0)} {8 + n // 5}:{n:02}", n // 25, i],
    ),
    "a ticket for the way back": lines(
        "Order,Date,Item,Fare", lambda n, _, i: [n, day(n), i, "Return ticket" * (n % 2)]
    ),
    "a last day for returns": lines(
        "Order,Date,Item,Return By", lambda n, _, i: [n, day(n), i, day(n) * (n % 2)]
    ),
    "lines that reach the kitchen later": lines(
        "Check,Time,Item,Station", lambda n, at, i: [n, when(n)[:-1] + str(at // 2), i, at // 2]
    ),
    "a stray quote": "Order,Time,Item,Size\n"
    + "".join(
        f"{n},{when(n)}," + ('"figs,\n' if i == "figs" else f'{i},12"\n') for n, _, i in LINES
    ),
    "JSON in a cell": rows("id,date,basket", lambda n, b: [n, day(n), json.dumps(b)]),
    "Python in a cell": rows("Date,Products", lambda n, b: [day(n), str(b)]),
    "joined in a cell": rows("Order,Date,Waren", lambda n, b: [n, day(n), " | ".join(b)]),
    "numbered columns": rows(
        "Date,Artikel 1,Artikel 2,Artikel 3,Artikel 4", lambda n, b: [day(n), *padded(b)]
    ),
    "one-hot with times": one_hot("Y", "N", "Invoice,Time,", lambda n: [n, when(n)]),
}
UNTIMED = {
    "pairs with no header": lines("", lambda n, _, i: [n, i]),
    "pandas' header over line items": lines("0,1,2", lambda n, _, i: [day(n), n, i]),
    "a row of totals": one_hot(1, 0, "id,", lambda n: [n]) + "Total,9,9,9,9,9\n",
    "a list past its header": rows("TID,Items", lambda n, b: [n, *b]),
    "0 and 1": one_hot(1, 0),
    "true and false, with an index": one_hot(True, False, ",", lambda n: [n]),
    "an index and a separator too many": one_hot(1, 0, ",", lambda n: [n]).replace("\r", ",\r"),
    "yes and no, with ids": one_hot("yes", "no", "Kassabon,", lambda n: [f"T{n}"]),
    "marks and blanks": one_hot("x", ""),
    "quantities": one_hot(2.0, 0.0, "id,", lambda n: [n]),
    "quantities and blanks": one_hot(3, ""),
    "R's header": rows("V1,V2,V3,V4", lambda _, b: padded(b)),
    "pandas' header": rows(",0,1,2,3", lambda n, b: [n, *padded(b)]),
    "a count and numbered columns": rows(
        "Item(s),Item 1,Item 2,Item 3,Item 4", lambda _, b: [len(b), *padded(b)]
    ),
    "a header over one column": rows("Artikel", lambda _, b: [",".join(b)]),
    "a header over ragged rows": rows("Items", lambda _, b: b),
    "ids before ragged rows": rows("", lambda n, b: [f"T{n}", *b]),
    "braces": rows("transactionID,items", lambda n, b: [n, "{" + ",".join(b) + "}"]),
    "a title of two rows": "Corner shop\nMarch\n" + rows("", lambda _, b: b),
    "no-break spaces": rows("", lambda _, b: b).replace(" ", "\N{NO-BREAK SPACE}", 3),
    "None for no item": rows("V1,V2,V3,V4", lambda _, b: [i or "None" for i in padded(b)]),
    "ids before a tab": "".join(f"T{n}\t{','.join(b)}\n" for n, b in enumerate(BASKETS)),
    "slashes in a cell": rows("Order,Items", lambda n, b: [n, " / ".join(b)]),
    "quantities in a list": rows(
        "Order,Items", lambda n, b: [n, ", ".join(f"{1 + n % 2} x {i}" for i in b)]
    ),
    "one-hot with ids last": rows(
        ",".join([*GOODS, "Kuitti"]), lambda n, b: [*(int(g in b) for g in GOODS), n]
    ),
    "a date of each line": lines("Order,Item,Baked", lambda n, at, i: [n, i, day(at * 7)]),
    "a flag of each line": lines("Order,Item,Organic", lambda n, at, i: [n, i, at % 2]),
    "a label before each line": "".join(f"T{n}: {', '.join(b)}\n" for n, b in enumerate(BASKETS)),
    "line breaks in a cell": rows("Order,Items", lambda n, b: [n, "\n".join(b)]),
    "JSON on several lines": rows("Order,Items", lambda n, b: [n, json.dumps(b, indent=1)]),
    "a line break in a name": lines("Order,Item", lambda n, _, i: [n, i.replace(" ", "\n")]),
    "one-hot with names": rows(",".join(GOODS), lambda _, b: [g * (g in b) for g in GOODS]),
    "one-hot with ids and names": rows(
        ",".join(["TID", *GOODS]), lambda n, b: [n, *(g * (g in b) for g in GOODS)]
    ),
    "a list a line": "".join(f"{basket}\n" for basket in BASKETS),
    "a tuple in a cell": rows("id,goods", lambda n, b: [n, str(tuple(b))]),
}


@pytest.fixture
def mine(tmp_path):
    def mine(content, *options):
        (path := tmp_path / "export.csv").write_text(content, encoding="utf-8")
        return basketwatch("mine", path, "--min-count", 1, "--target", "all", *options)

    return mine


def assert_counts(outcome):
    assert outcome.status == 0, outcome.err
    found = records(outcome.out)
    assert {tuple(one["items"]): one["count"] for one in found} == COUNTS, outcome.err
    assert {one["total"] for one in found} == {len(BASKETS)}


@pytest.mark.parametrize("layout", TIMED | UNTIMED)
def test_mine_needs_no_option(mine, layout):
    assert_counts(mine((TIMED | UNTIMED)[layout], "--json"))


@pytest.mark.parametrize("layout", TIMED)
def test_replay_needs_no_option(tmp_path, layout):
    (path := tmp_path / "export.csv").write_text(TIMED[layout], encoding="utf-8")
    replayed = Replayed(tmp_path / "out", path, "--min-count", 30, "--every", "9d")
    assert sorted(t["items"] for t in replayed.transactions) == sorted(map(sorted, BASKETS))
    assert len(replayed.rejects) == TIMED[layout].count("Total,,")


def test_parquet_may_hold_lists_or_flags(tmp_path):
    flags = {name: [name in basket for basket in BASKETS] for name in GOODS}
    for columns in {"bought": BASKETS}, flags:
        pl.DataFrame(columns).write_parquet(path := tmp_path / "export.parquet")
        assert_counts(basketwatch("mine", path, "--min-count", 1, "--target", "all", "--json"))


def test_columns_may_be_given_by_number_and_a_basket_by_several(mine, tmp_path):
    content = lines("", lambda n, _, i: [n % 6, i, n // 6, day(0)], LINES[::2] + LINES[1::2])
    assert "looks like a table" in mine(content).err
    options = "--basket", 1, "--basket", 3, "--item", 2
    assert_counts(mine(content, *options, "--json"))
    assert "5/4" in [
        t["id"] for t in Replayed(tmp_path, tmp_path / "export.csv", *options).transactions
    ]


def test_a_line_without_a_sku_is_the_item_of_its_name(mine):
    content = "Order,SKU,Item\n1,T1,tea\n1,,bun\n2,,tea\n2,,bun\n2,,Subtotal\n"
    assert {" ".join(p["items"]): p["count"] for p in records(mine(content, "--json").out)} == {
        "T1": 2,
        "bun": 2,
        "T1 bun": 2,
    }


def test_a_product_that_is_paid_for_may_be_called_a_return(mine):
    outcome = mine("Order,Item,Amount\n1,Ferry (Return),9\n1,Map (free),0\n", "--json")
    assert ["Ferry (Return)", "Map (free)"] in [one["items"] for one in records(outcome.out)]


def test_a_customer_on_first_lines_is_not_taken_for_the_receipt(mine):
    row = lambda n, at, i: [f"K{n}", *first(at, f"C{n}", when(n)), i]  # noqa: E731
    assert "basket = Kuitti" in mine(lines("Kuitti,Asiakas,Date,Item", row)).err


def test_a_name_with_a_comma_is_no_list(mine):
    content = 'Order,Item\n1,"Jeans, slim"\n2,"Jeans, wide"\n3,"Shirt, slim"\n4,Jeans\n'
    assert len(records(mine(content, "--json").out)) == 4


@pytest.mark.parametrize(
    ("columns", "cells", "told"),
    [
        ("Price", lambda i, q, n: [PRICES[i]], "price = Price"),
        ("Price", lambda i, q, n: [PRICES[i] * q], "grows with the quantity"),
        ("Betrag", lambda i, q, n: [PRICES[i] * q], "amount = Betrag"),
        ("Net Price", lambda i, q, n: [PRICES[i] * q], "amount = Net Price"),
        ("Net Price", lambda i, q, n: [PRICES[i]], "one unit's price"),
        ("Price,Total Amount", lambda i, q, n: [PRICES[i], 50 + n], "a whole receipt's total"),
    ],
)
def test_revenue_is_the_same_whatever_a_column_of_money_holds(mine, columns, cells, told):
    row = lambda n, _, i: [n, i, 1 + n % 3, *cells(i, 1 + n % 3, n)]  # noqa: E731
    outcome = mine(lines(f"Order,Item,Qty,{columns}", row), "--json")
    [figs] = (one for one in records(outcome.out) if one["items"] == ["figs"])
    assert figs["utility"] == sum(700 * (1 + n % 3) for n, _, i in LINES if i == "figs")
    assert told in outcome.err


def test_a_label_is_the_items_own_name(mine):
    row = lambda n, _, i: [n, PRICES[i], "sweet" if "j" in i else "plain", i, "Very good."]  # noqa: E731
    content = lines("Order,Product ID,Kind,Product,Description", row)
    assert "rye bread" in mine(content).out
    assert "plain + sweet" in mine(content, "--item", "Kind").out
    assert "Drinks" in mine("Order,Kind,Product Name\n1,Drinks,tea\n", "--item", "Kind").out
    assert "Very good" not in mine(content, "--item", "Product").out


MERGED = lines("Ticket,Time,Item", lambda n, _, i: [n // 10 * 3 + n % 3, when(n), i])
SHARED = lines("Ticket,Zweig,Item", lambda n, _, i: [n // 2, "ab"[n % 2], i])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MERGED, f":{2 + sum(map(len, BASKETS[:3]))}: rows with the same Ticket are over an hour"),
        ("Order,Item,Void\n1,a,true\n2,b,true\n", "none of its 2 rows is a purchase"),
        ("Order,SKU,Qty\n1,,1\n2,,1\n", "since 'SKU' is empty; name the item with `--item"),
        (rows("", lambda n, b: [day(n), *b]), "there are dates or times among the items"),
        (rows("Order,Items", lambda n, b: [n, json.dumps([{"sku": b[0]}])]), "lists or JSON"),
        (one_hot(1, 0).partition("\n")[2].replace(",", " "), "the items are only flags"),
        (lines("A,B,C", lambda n, at, i: [n, PRICES[i], 20 + (n + at) % 7]), "looks like a table"),
        (lines("Order,Item", lambda n, _, i: [n, f"sku={i};qty={n}"]), "whole order lines"),
        (lines("Order,Item", lambda n, _, i: [f"{1 + n // 9}E+17", i]), "spreadsheet has rounded"),
        (SHARED, "differ in Zweig, as if stores or tills shared numbers"),
        (lines("Ticket,Time,Item", lambda n, at, i: [n * 9 + at, when(n), i]), "number the lines"),
        (
            lines("Ticket,Time,Item", lambda n, at, i: [*first(at, n), when(n)[:-1] + str(at), i]),
            "do not clearly continue the receipt above",
        ),
    ],
    ids=range(12),
)
def test_a_reading_that_the_data_contradicts_is_refused_with_its_cause(mine, content, cause):
    outcome = mine(content)
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err.splitlines()[-1]


def test_replay_is_checked_too_and_the_user_may_overrule_the_check(mine, tmp_path):
    assert "in 9 baskets" in mine(MERGED, "--column", "store=").out
    assert "an hour apart" in basketwatch("replay", tmp_path / "export.csv", "--out", tmp_path).err


def test_replay_takes_no_json_for_an_item(tmp_path):
    content = rows("Order,Date,Items", lambda n, b: [n, when(n), json.dumps([{"sku": b[0]}])])
    (path := tmp_path / "export.csv").write_text(content, encoding="utf-8")
    outcome = basketwatch("replay", path, "--out", tmp_path / "out")
    assert outcome.status == 1
    assert "lists or JSON among the items" in outcome.err


def test_the_user_settles_whether_a_column_is_the_store(mine):
    assert_counts(mine(SHARED, "--column", "store=Zweig", "--json"))
    assert "in 15 baskets" in mine(SHARED, "--column", "store=").out


def test_a_customers_basket_may_span_stores(mine):
    content = SHARED.replace("Ticket", "Customer")
    assert "in 15 baskets" in mine(content, "--basket", "Customer").out


def test_what_a_customer_buys_again_on_another_day_is_no_copy(mine, tmp_path):
    content = "Order,Customer,Date,Item,Qty\n{0},ann,2026-03-0{0},tea,1\n"
    (other := tmp_path / "other.csv").write_text(content.format(2))
    [tea] = records(mine(content.format(1), other, "--basket", "Customer", "--json").out)
    assert (tea["count"], tea["utility"]) == (1, 2)


def test_orders_of_one_line_are_not_grouped_by_a_note(mine):
    row = lambda n, b: [n, when(n), b[0], f"gate {n // 3}" * (n % 9 < 6 and n < 24)]  # noqa: E731
    assert "in 30 baskets" in mine(rows("Order,Time,Item,Notes", row)).out


def test_numbered_columns_stay_so_with_one_number_missing_or_no_rows(mine):
    header = "Order,Item1,Item2,Item3,Item4"
    outcome = mine(rows(header, lambda n, b: [n or "", *padded(b)]), "--json")
    assert {item for one in records(outcome.out) for item in one["items"]} == set(GOODS)
    assert "there is no basket" in mine(header).err


def test_a_second_store_is_noticed_below_the_sample(mine):
    some = (
        [n % 6000, "ab"[n // 6000], GOODS[(n % 7 + at) % 5]] for n in range(7000) for at in (0, 1)
    )
    assert "`--column store=Zweig`" in mine(table("Ticket,Zweig,Item", some)).err


def test_the_user_settles_whether_a_void_on_a_first_line_is_the_receipts(mine):
    content = marked("Void", lambda at, void: "x" * (void and not at))
    assert "only on first lines" in mine(content).err.splitlines()[-1]
    assert_counts(mine(content, "--column", "cancelled_receipt=Void", "--json"))
    assert "in 33 baskets" in mine(content, "--column", "cancelled=Void").out


def test_the_parts_of_a_baskets_key_may_hold_slashes(mine):
    content = "A,B,Item\nx/y,z,tea\nx,y/z,jam\n"
    assert "in 2 baskets" in mine(content, "--basket", "A", "--basket", "B").out


def test_a_product_may_be_in_every_basket_of_a_one_hot_table(mine):
    row = lambda n, b: [*((1 + n % 3) * (g in b) for g in GOODS), 1 + n % 2, len(b), 20 + n % 9]  # noqa: E731
    found = records(mine(rows(",".join([*GOODS, "bag", "n_items", "Alter"]), row), "--json").out)
    assert {item for one in found for item in one["items"]} == {*GOODS, "bag"}


@pytest.mark.parametrize("header", ["TID,tea,jam", ",tea,jam"])
def test_a_one_hot_header_is_no_basket(mine, header):
    assert "there is no basket" in mine(header + "\n").err


@pytest.mark.parametrize("basket", ["eel,gin", "eel", "extra virgin olive oil", "SKU12345"])
def test_a_first_basket_of_rare_items_is_no_title(mine, basket):
    outcome = mine(f"{basket}\n" + rows("", lambda _, b: b), "--json")
    assert {one["total"] for one in records(outcome.out)} == {len(BASKETS) + 1}


def test_a_name_in_brackets_is_no_list(mine):
    content = "Order,Item\n1,[A1] Chair [red]\n2,[A2] Lamp [blue]\n"
    assert "[A1] Chair [red]" in mine(content).out


@pytest.mark.parametrize("last", ["RSSI", "Level"])
@pytest.mark.parametrize("other", ["EPC,TID", "Tag Data,Transaction ID"])
def test_a_log_of_reads_has_no_receipts(tmp_path, other, last):
    tags = "3034257BF400B7800004CB2F", "3034257BF400B7800004CB30"
    reads = (
        [when(0)[:-2] + f"{s:02}", tag, f"E2{tag[-4:]}", -50] for s in (0, 30, 59) for tag in tags
    )
    (path := tmp_path / "log.csv").write_text(table(f"Time,{other},{last}", reads))
    assert ": reads, with" in Replayed(tmp_path / "out", path).outcome.err


def test_replay_shows_the_name_of_an_item_that_goes_by_its_gtin(tmp_path):
    (path := tmp_path / "sales.csv").write_text(
        "receipt,date,ean,item\n1,2026-03-01,96385074,Pen\n"
    )
    assert "Pen" in Replayed(tmp_path / "out", path, "--min-count", 1).outcome.out
