import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import ItemSettings, MoneySettings
from basketwatch.retail import barcodes

JEANS, GUM, LIPSTICK = "00614141007349", "00042100005264", "00000096385074"
SURE = {
    JEANS: [
        JEANS,
        JEANS[1:],
        JEANS[2:],
        f"{JEANS[2:]}\r\n",
        f"]E0{JEANS[1:]}",
        f"]E3{JEANS[1:]}51299",
        f"01{JEANS}",
        f"]C101{JEANS}17270101",
        f"]d201{JEANS}10lot\x1d21A7",
        f"(01){JEANS}(21)7",
        f"https://id.gs1.org/01/{JEANS[1:]}",
        f"]Q1https://example.com/01/{JEANS}/10/lot?17=270101",
    ],
    LIPSTICK: [LIPSTICK, "0000096385074", "96385074", "]E496385074"],
    GUM: ["042100005264", "04252614", "]E004252614"],
}
DOUBTFUL = {
    JEANS: ["61414100734", "061414100734", f"{JEANS[1:]}12", f"{JEANS[2:]} 51299"],
    LIPSTICK: ["9638507"],
    GUM: ["42100005264", "4252614", "0425261", "425261"],
    "00000012345670": ["12345670"],
}


def pairs(spellings):
    return [(gtin, code) for gtin, codes in spellings.items() for code in codes]


def catalog(*rows):
    """From rows of a SKU and its barcode, as the catalog's reader enters them."""
    products = {barcodes.product_code(code): Product(row[0]) for row in rows for code in row}
    return Catalog(ItemSettings(), MoneySettings(), MasterData(products))


@pytest.mark.parametrize(("gtin", "code"), pairs(SURE))
def test_a_barcode_is_the_product_of_its_tags_without_a_catalog(gtin, code):
    assert catalog().sku(code) == catalog().sku_of_tag(f"(01){gtin}(21)1") == gtin


@pytest.mark.parametrize(("gtin", "code"), pairs(SURE) + pairs(DOUBTFUL))
def test_the_till_and_the_catalog_may_each_spell_a_barcode_in_any_way(gtin, code):
    assert catalog(("A", gtin)).sku(code) == "A"
    if len(code) < 14 or code in SURE[gtin]:
        assert catalog(("A", code)).sku_of_tag(f"(01){gtin}(21)1") == "A"


OWN = [
    "614141007340",
    "007",
    "96385075",
    "10000007",
    "20000004",
    f"01{JEANS}-RED",
    "jeans 32 ",
    "٦١٤١٤١٠٠٧٣٤٩",
]


@pytest.mark.parametrize("code", OWN + [code for _, code in pairs(DOUBTFUL)])
def test_what_may_be_a_shops_own_number_is_unchanged(code):
    assert catalog().sku(code) == catalog(("A", "4912345678904")).sku(code) == code


def test_a_scales_label_is_the_product_that_the_catalog_lists_with_a_price_of_zero():
    ham = catalog(("HAM", "2312345000002"))
    assert ham.sku("2312345003492") == ham.sku("2312345012500") == "HAM"


def test_a_sku_of_the_catalog_keeps_its_spelling_and_is_met_by_its_tags():
    listed = catalog(("96385074",), ("425261",), ("GUM", GUM))
    assert listed.sku("96385074") == listed.sku_of_tag(f"(01){LIPSTICK}(21)1") == "96385074"
    assert listed.sku("425261") == "425261"


@pytest.mark.parametrize(
    ("upc_e", "upc_a"),
    [
        ("01234558", "012345000058"),
        ("04567840", "045670000080"),
        ("03456703", "034000005673"),
        ("09847531", "098400000751"),
    ],
)
def test_each_way_in_which_upc_e_leaves_zeros_out(upc_e, upc_a):
    assert barcodes.unlisted_code(upc_e) == "00" + upc_a


@given(st.text() | st.text("0123456789()]Ed\x1d", max_size=24))
def test_a_products_code_is_its_own_code(text):
    assert catalog().sku(catalog().sku(text)) == catalog().sku(text)
