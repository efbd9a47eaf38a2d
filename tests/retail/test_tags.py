import csv
import warnings
from base64 import b64encode, urlsafe_b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.retail import tags

with warnings.catch_warnings(action="ignore"):
    import epcpy

HEX, GTIN = "3034257BF400B7800004CB2F", "00614141007349"


@pytest.mark.parametrize(
    "spelling",
    [
        HEX,
        HEX.lower(),
        f"0x{HEX}",
        f"b'{HEX.lower()}'",
        f"3000{HEX}",
        f"3400 {HEX[:4]} {HEX[4:8]} {HEX[8:12]} {HEX[12:16]} {HEX[16:20]} {HEX[20:]}",
        f'b"4000{HEX}00000000"',
        f"{HEX}00000000",
        "3034 257B F400 B780 0004 CB2F",
        "3074257BF400B7800004CB2F",
        b64encode(bytes.fromhex(HEX)).decode(),
        f"urn:epc:raw:96.x{HEX}",
        "urn:epc:id:sgtin:0614141.000734.314159",
        "urn:epc:tag:sgtin-96:1.0614141.000734.314159",
        f"https://id.gs1.org/01/{GTIN}/21/314159",
        "https://example.com/shop/01/614141007349/10/lot/21/314159?17=270101",
        f"(01){GTIN}(21)314159",
        f"(01){GTIN}(17)270101(21)314159(10)lot",
        f"]d201{GTIN}1727010121314159",
        f"01{GTIN}10lot\x1d21314159",
        f"F73{GTIN}064CB2F0",
    ],
)
def test_every_spelling_of_an_sgtin_has_one_identity_and_its_gtin(spelling):
    assert tags.identity(spelling) == f"(01){GTIN}(21)314159"
    assert tags.gtin(tags.identity(spelling)) == GTIN


@pytest.mark.parametrize(
    ("urn", "scheme"),
    [("sgtin:0614141.812345.a%2Fb", "sgtin-198"), ("giai:0614141.5678", "giai-96")],
)
def test_rarer_schemes_have_one_identity_in_hex_and_as_urns(urn, scheme):
    tag_urn = f"urn:epc:tag:{scheme}:1.{urn.split(':')[1]}"
    tag = epcpy.tag_uri_to_tag_encodable(tag_urn)
    filters = getattr(epcpy.epc_schemes, type(tag).__name__.lower())
    digits = tag.hex(
        binary_coding_scheme=tag.BinaryCodingScheme(scheme),
        filter_value=getattr(filters, f"{type(tag).__name__}FilterValue")("1"),
    )
    assert tags.identity(digits) == tags.identity(tag_urn) == tags.identity(f"urn:epc:id:{urn}")


@pytest.mark.parametrize(
    "digits",
    [
        "F73795211411234538566CB0AFC4",
        "FB342CDE795211411234538566CB0AFC4",
        "FD3795211411234538566CB0AFC525065F1876F0D996D800",
        "FC342CDE795211411234538566CB0AFC525065F1876F0D996D80",
    ],
)
def test_the_tag_data_standards_examples_of_the_newer_schemes(digits):
    link = "https://id.gs1.org/01/79521141123453/21/32a%2Fb"
    assert tags.identity(digits.lower()) == tags.identity(link) == "(01)79521141123453(21)32a/b"


@pytest.mark.parametrize(
    ("bits", "serial"),
    [
        ("000 00011 0000000111", "007"),
        ("001 00010 1010 0001", "A1"),
        ("010 00010 1010 0001", "a1"),
        ("011 00011 011010 011011 111111", "ab_"),
        (f"101 00100 {1600 * 1 + 40 * 27 + 39 + 1:016b} {1600 * 26 + 1:016b}", "A-9Z"),
        ("000 00011 1111111111", None),
        ("100 10100 1000001", None),
        ("110 00001 0001", None),
        ("000 00000", None),
    ],
)
def test_each_encoding_of_an_sgtin_plus_serial(bits, serial):
    digits = f"F7B{GTIN}{int(bits.replace(' ', '').ljust(44, '0'), 2):011X}"
    assert tags.identity(digits) == (f"(01){GTIN}(21){serial}" if serial else digits)
    assert tags.gtin(tags.identity(digits.replace(GTIN, GTIN[:-1] + "0"))) is None


@given(st.binary(min_size=11, max_size=11))
def test_sgtin_96_agrees_with_epcpy(bits):
    digits = "30" + bits.hex().upper()
    try:
        expected = epcpy.hex_to_tag_encodable(digits).gs1_key()
    except epcpy.ConvertException:
        expected = None
    assert tags.gtin(tags.identity(digits)) == expected


@given(st.sampled_from([12, 14, 16]).flatmap(lambda n: st.binary(min_size=n, max_size=n)))
def test_hex_and_base64_of_any_bits_agree(bits):
    bits = b"\xe2\x8f\xff" + bits[3:]
    spellings = bits.hex(), b64encode(bits).decode(), urlsafe_b64encode(bits).decode()
    assert set(map(tags.identity, spellings)) == {bits.hex().upper()}


@given(st.text() | st.text("0123456789abM-_=:", min_size=14, max_size=26))
def test_an_identity_is_its_own_identity(text):
    assert tags.identity(tags.identity(text)) == tags.identity(text)


@pytest.mark.parametrize("text", ["tag-7", "12-34", "Coat 9", "urn:epc:tag:what"])
def test_other_text_is_unchanged_and_names_no_product(text):
    assert (tags.identity(text), tags.gtin(text)) == (text, None)


def test_published_tags_give_their_gtins(public_data):
    """Two rows are marked out of range though their item references, 45830 in five digits and 69
    in two, are within the Tag Data Standard's. epcpy reads them as this does."""
    sound = {
        "301000181C2CC193A8B43711": "40001234458306",
        "30244032EACFF145202001E8": "60861662988790",
    }
    for row in csv.DictReader((public_data / "rfid" / "sgtin96.csv").read_text().splitlines()):
        assert tags.gtin(tags.identity(row["hex"])) == (row["gtin14"] or sound.get(row["hex"]))


def test_real_reads_keep_their_tags_apart_and_only_sgtins_name_products(public_data):
    for path in [public_data / "rfid" / f"nedap-{n}.csv" for n in (1, 2)]:
        epcs = {row["epc"] for row in csv.DictReader(path.read_text().splitlines())}
        assert len(set(map(tags.identity, epcs))) == len(epcs)
        for epc in epcs:
            expected = epcpy.hex_to_tag_encodable(epc).gs1_key() if epc[:2] == "30" else None
            assert tags.gtin(tags.identity(epc)) == expected


def test_only_a_pc_word_that_gives_the_tags_length_is_dropped():
    other = "E28011700000020EC250705D"
    assert tags.identity(f"3000{other}") == other
    assert tags.identity(f"2800{other}") == f"2800{other}"
    begins_alike = "30000000D4A5100000000001"
    assert tags.identity(f"{begins_alike}0000") == tags.identity(begins_alike)
