from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from basketwatch.files.master import load
from basketwatch.files.settings import MasterSettings
from basketwatch.files.tables import SAMPLE
from basketwatch.master.data import MasterData, Product, StoreFacts

CATALOG = """SKU,EAN,Name,Style,Category,Size,Price,Cost,Margin
007,614141007349,Slim jeans M,slim,jeans,M,59.00,20.50,
007,4006381333931,Slim jeans M,slim,jeans,M,59.00,20.50,
008,,Slim jeans L,slim,jeans,L,59.00,,35%
"""


def test_no_files_give_no_master_data():
    assert load(MasterSettings()) == MasterData()


@pytest.mark.parametrize(
    "content", [CATALOG, "Spring range\n\n" + CATALOG.replace(",", ";").replace(".", ",")]
)
def test_a_product_is_known_by_its_sku_and_by_each_barcode(saved, content):
    products = load(MasterSettings(catalog=saved(content))).products
    medium = Product("007", "Slim jeans M", "slim", "jeans", "M", 59, Decimal("20.5"))
    large = Product("008", "Slim jeans L", "slim", "jeans", "L", 59, None, Decimal("0.35"))
    assert products == {"007": medium, "008": large} | dict.fromkeys(
        ["00614141007349", "04006381333931"], medium
    )


@pytest.mark.parametrize(
    "header", ["id,description,product", "Artikel-Nr.,Bezeichnung,Title", "sku,item_desc,Item"]
)
def test_a_products_name_comes_before_its_description(saved, header):
    catalog = saved(f"{header}\n1,Warm and soft.,Cap\n")
    assert load(MasterSettings(catalog=catalog)).products == {"1": Product("1", "Cap")}


def test_a_column_that_is_filled_only_far_down_is_read(saved):
    catalog = saved("sku,style\n" + "".join(f"s{n},\n" for n in range(SAMPLE)) + "last,slim\n")
    assert load(MasterSettings(catalog=catalog)).products["last"].style == "slim"


def test_a_barcode_that_a_spreadsheet_has_grouped_is_still_that_barcode(saved):
    products = load(MasterSettings(catalog=saved('sku,upc\n100.200,"614,141,007,349"\n'))).products
    assert list(products) == ["100.200", "00614141007349"]


def test_a_margin_is_in_percent_if_its_column_says_so(saved):
    products = load(MasterSettings(catalog=saved("sku,Margin %\na,35\nb,0.5%\n"))).products
    assert [product.margin for product in products.values()] == [Decimal("0.35"), Decimal("0.005")]


def test_an_assortment_names_skus_barcodes_or_styles(saved):
    assortment = saved("store,item\nginza,slim\numeda,0614141007349\numeda,belt\n")
    master = load(MasterSettings(catalog=saved(CATALOG), assortment=assortment))
    assert master.assortment == {"007": {"ginza", "umeda"}, "008": {"ginza"}, "belt": {"umeda"}}


def test_every_other_column_of_the_store_list_is_an_attribute(saved):
    stores = saved("Store ID,Time zone,Currency,Sales Region\n01,Asia/Tokyo,jpy,east\n02,,,\n")
    attributes = {"Sales Region": "east", "sales_region": "east"}
    attributes |= {"Currency": "jpy", "currency": "jpy"}
    assert load(MasterSettings(stores=stores)).stores == {
        "01": StoreFacts(ZoneInfo("Asia/Tokyo"), "JPY", attributes),
        "02": StoreFacts(),
    }


def test_a_tag_list_takes_tags_in_any_spelling(saved):
    tags = saved("epc,sku\ne28011700000020ec250705d,614141007349\n")
    assert load(MasterSettings(tags=tags)).tags == {"E28011700000020EC250705D": "00614141007349"}


def test_a_named_column_is_taken_in_the_files_that_have_it(saved):
    files = {"catalog": saved("Artikel,name\na,Cap\n"), "assortment": saved("store,sku\nginza,a\n")}
    master = load(MasterSettings(columns={"sku": "artikel"}, **files))
    assert (master.products["a"].name, master.assortment) == ("Cap", {"a": {"ginza"}})
    with pytest.raises(ValueError, match="no master file has a column 'Kosten'"):
        load(MasterSettings(columns={"sku": "artikel", "cost": "Kosten"}, **files))


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("catalog", "sku,name\na,Cap\na,Hat\n", "csv:3: SKU 'a' is listed twice"),
        ("catalog", "sku,ean\na,123\nb,123\n", "csv:3: barcode '123' is listed twice"),
        ("catalog", "sku,margin\na,35\n", "csv:2: a margin is a share"),
        ("catalog", "sku,cost\na,cheap\n", "csv:2: cost is 'cheap'"),
        ("catalog", "sku,name\n,Cap\nb,Belt\n", "csv:2: sku is empty"),
        ("catalog", "Ware,Preis\na,1\n", "`master.columns.sku`"),
        ("catalog", "sku,name\n", "has no rows"),
        ("calendar", "", "is empty: did its export fail"),
        ("stores", "store,timezone\nginza,Tokyo\n", "csv:2: 'Tokyo' is not a time zone"),
        ("stores", "store,region\nginza,east\nginza,west\n", "store 'ginza' is listed twice"),
        ("tags", "epc,sku\nAB12,a\nab12,b\n", "tag 'AB12' is listed twice"),
        ("assortment", "store,sku\nginza,\n", "since 'sku' is empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(saved, key, content, message):
    with pytest.raises(ValueError, match=message):
        load(MasterSettings(**{key: saved(content)}))


def test_the_public_table_of_tags_is_a_tag_list_once_its_invalid_rows_are_gone(public_data, saved):
    header, *rows = (public_data / "rfid" / "sgtin96.csv").read_text().splitlines()
    valid = [row for row in rows if row.split(",")[1]]
    tags = load(MasterSettings(tags=saved("\n".join([header, *valid])))).tags
    assert tags
    assert all(tag.startswith(f"(01){gtin}") for tag, gtin in tags.items())
