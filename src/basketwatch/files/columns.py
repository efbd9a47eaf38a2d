"""Which columns may play which role, by the names that tills, shops and readers give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self
from unicodedata import normalize

WHOLE = 100
"""The fit of a header that lacks nothing."""

Roles = dict[str, str]
"""The column of each role. The further columns of one role are "basket 2", "basket 3"..."""

_NOISE = re.compile(r"[\W_]+")
_UNIT = re.compile(r"\s*[(\[].*[)\]]\s*$|/(id|name|display.name)$", re.IGNORECASE)
_QUALIFIER = "(orderlines?|lineitems?|line|sales?|pos|retail|menu|wc)??"


@lru_cache(1 << 16)
def plain(name: str) -> str:
    """What "Invoice No.", "invoice_no" and "InvoiceNo" have in common."""
    return _NOISE.sub("", normalize("NFKD", name).casefold().replace("#", "no"))


@lru_cache(1 << 16)
def place(name: str, usual: str) -> int:
    """Which of the `usual` patterns a name fits first, from 1; or 0. "Lines/Qty" is also "Qty"."""
    bare = _UNIT.sub("", name[:100])
    forms = plain(bare), plain(re.split("[/.](?=[^\\W\\d]{3})", bare)[-1])
    return next((m.lastindex or 0 for m in map(_pattern(usual).fullmatch, forms) if m), 0)


@lru_cache
def _pattern(usual: str) -> re.Pattern[str]:
    unmarked = re.sub("[\u0300-\u036f\u3099\u309a]", "", normalize("NFKD", f"{_QUALIFIER} {usual}"))
    before, *names = re.sub(r"\((?!\?)", "(?:", unmarked).split()
    return re.compile(f"{before}(?:({')|('.join(names)}))")


@dataclass(frozen=True)
class Layout:
    """A kind of table. Each role's usual names are patterns for `plain` names, best first."""

    what: str
    usual: Mapping[str, str]
    required: tuple[str, ...]
    """Roles that must be filled; "item|epc" needs either."""
    named: Mapping[str, str] = field(default_factory=dict)

    def naming(self, columns: Mapping[str, str | Sequence[str]]) -> Self:
        """With the columns that the user named for any of its roles."""
        named = {
            f"{role} {number}".removesuffix(" 1"): name
            for role, names in columns.items()
            for number, name in enumerate([names] if isinstance(names, str) else names, 1)
            if role in self.usual
        }
        return replace(self, named=named)

    def candidates(self, role: str, header: Iterable[str]) -> list[str]:
        """The columns that have a usual name for the role, best first."""
        ranked = {name: (place(name, self.usual[role]), len(plain(name))) for name in header}
        return sorted((name for name in ranked if ranked[name][0]), key=ranked.__getitem__)

    def given(self, header: Sequence[str]) -> Roles:
        return {r: found for r, name in self.named.items() if (found := column(header, name))}

    def lacks(self, roles: Roles) -> list[str]:
        """The roles that are required or were named, and that are not filled."""
        wanted = [role for role, name in self.named.items() if name] + list(self.required)
        filled = {*roles, *(role.split()[0] for role in roles)}
        return [need.split("|")[0] for need in wanted if filled.isdisjoint(need.split("|"))]

    def fit(self, row: Sequence[str]) -> int:
        """How much a row looks like this table's header. A column's number says nothing of that."""
        roles = {r: name for r, name in self.given(row).items() if not self.named[r].isdigit()}
        words = dict.fromkeys(cell for cell in row if not cell.isdigit())
        for role in (role for role in self.usual if role not in self.named):
            if found := self.candidates(role, (one for one in words if one not in roles.values())):
                roles[role] = found[0]
        return len(roles) + (WHOLE if roles and not self.lacks(roles) else 0)

    def complaint(self, header: Sequence[str], roles: Roles, setting: str) -> str:
        role = self.lacks(roles)[0]
        if name := self.named.get(role):
            return f"there is no column {name!r}; the columns are {listed(header)}"
        empty = self.candidates(role, (name for name in header if name not in roles.values()))
        why = f"{listed(empty)} is empty" if empty else f"no column is clearly the {role}"
        return (
            f"not {self.what}, since {why}; name the {role} with {setting.format(role=role)}. "
            f"The columns are {listed(header)}"
        )


def column(header: Sequence[str], name: str) -> str | None:
    """The column of this name; else of this name in another case or spacing; else this number."""
    alike = [known for known in header if known == name or plain(known) == (plain(name) or None)]
    alike += header[int(name) - 1 : int(name)] if name.isdecimal() else []
    return name if name and name in alike else next(filter(None, alike), None)


def listed(names: Sequence[str], most: int = 40) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown + (", ..." if len(names) > most else "") or "none"


def check_roles(named: Iterable[str], *layouts: Layout) -> None:
    roles = list(dict.fromkeys(role for layout in layouts for role in layout.usual))
    for role in named:
        if role not in roles:
            raise ValueError(f"{role!r} is not the role of a column; use one of {', '.join(roles)}")


def _coded(stem: str) -> str:
    """A stem with "id" or "number", in several languages."""
    after = "(no|n|num(ber|mer|ero)?|nr|code?|key|ref(erence)?|番号|コード|号)"
    before = "(id|no?|nr|num(ero|er)?|nomor|code?|codigo|codice|kode)(de|du|da|do|di)?"
    return f"({stem})id ({stem}){after} {before}({stem})"


def _codes(stems: str) -> str:
    return " ".join(f"{_coded(stem)} ({stem})" for stem in stems.split())


_SHOP = "store|shop|branch|outlet|kiosk|venue|restaurant|filiale?|standort|magasin|boutique|tienda|"
_SHOP += "sucursal|loja|filial|negozio|winkel|butik|sklep|магазин|toko|cabang|店舗|门店"
_STORE = f"{_codes(f'{_SHOP} site|location')} ({_SHOP}|location|site)(name|location|名)"
_STORE += f" .*({_SHOP})(id|no|number|code)"
_GOODS = "product|item|article|artikel|produ[ck]to?|produit|produto|arti[ck][uo]lo?|prodotto|"
_GOODS += "produk|barang|товар|商品"
_BARCODE = "gtin(14|13)? ean(13)? upc barcode jan(code|コード)? variantbarcode"
_SKU = "sku(id|code)? (variant|product|item)sku stockcode"
_CODE = f"{_SKU} {_coded('product')} {_coded(_GOODS)} plu"
SURE_CODE = f"{_SKU} {_BARCODE}"
"""A column with such a name never numbers the lines, as an "Item ID" may."""
GOODS = f"({_GOODS})(s|en|list)?"
"""A column with such a name may hold codes or names."""
_ITEM = f"{_CODE} {_BARCODE} {GOODS}"
_TITLE = f"({_GOODS})(name|title|naam|名|名称) (nom|nome|nombre|nama)(de|du|del|do)?({_GOODS})"
BLURB = f"({_GOODS})?(desc|descri(ption|pcion|cao|zione)|bezeichnung) designation libelle"
_EPC = "epc(hex|id|96|code|data|value|no)? tag(id|epc|data|hex)? idhex rfid(tag|epc|code)?"
_SALE = "(transaction|trans|txn|order|invoice|receipt|ticket|bill|purchase|event|read|created?)?"
_TIME = f"{_SALE}(timestamp|datetime) {_SALE}time createdat soldat paidat (uhr)?zeit heure hora"
_DATE = f"{_SALE}date date(created|order) (beleg|bon)?datum fecha tanggal 日付 日時 日期"
_CURRENCY = "currency(code)? wahrung devise moneda"
_RECEIPT = _codes(
    "receipt basket transaction invoice order ticket|bill|check|cart sale|txn|trans "
    "(kassen)?bon|beleg|rechnungs?|bestell(ung)?|commande|factur[ae]|pedido|scontrino|ordine|"
    "orden|recibo|transaksi|чек|レシート|伝票|取引|注文|订单"
)

LINE_ITEMS = Layout(
    "line items",
    {
        "basket": f"{_RECEIPT} (sales|venta|venda)(id|no) ordername tid",
        "item": f"{_CODE} {_BARCODE} {GOODS} {_TITLE} {BLURB} orderlines?",
        "name": f"{_TITLE} {GOODS} {BLURB}",
        "epc": _EPC,
        "store": _STORE,
        "till": _codes("till|register|terminal|pos|kasse|caisse|caja|レジ"),
        "date": _DATE,
        "time": _TIME,
        "quantity": "quantity qty units(sold)? (quantity|qty)(sold|ordered.*) (item|product.*)"
        "(qty|quantity) menge anzahl quantit[ea] qte cantidad quantidade aantal jumlah 数量",
        "amount": "line(total|amount) net(sales|amount|price) (item|price)(sub)?total salesvalue "
        "amount sales (item)?revenue (extended|total)(price|amount) gross(sales|price) 金額",
        "price": "unitprice priceunit priceeach (item|product)price price itemcost (einzel)?preis "
        "sell(ing)?price prix(unitaire)? precio(unitario)? preco prezzo prijs harga 単価",
        "currency": _CURRENCY,
        "cancelled": "(is|was|order|item|trans(action)?|receipt|check)?(void(ed)?|deleted|取消|"
        "cancell?(ed|ation)?|storn(o|iert)|annul(ee?|lato)|(anul|cancel)ad[oa])(at|on|date|time|"
        "flag|ind|yn|reason)? (voided|cancell?ed)by (is|fully)?(refund|return)(ed)?(flag|ind)?",
        "cancelled_receipt": "(order|receipt)(voided|cancell?ed)",
        "customer": _codes("customer|household|member|loyalty|client|cliente|kunden?|会員"),
    },
    ("basket", "item|epc"),
)
RECEIPTS = replace(LINE_ITEMS, required=(*LINE_ITEMS.required, "time|date"))
READS = Layout(
    "reads",
    {
        "epc": _EPC,
        "date": _DATE,
        "time": f"{_TIME} (first|last)?seen(time(stamp)?)?(utc)?",
        "store": _STORE,
        "zone": "zone",
        "place": "place room",
        "reader": "reader(name|id)? hostname",
        "antenna": "ant(enna)?(port|id|no)? beamid",
        "item": _ITEM,
        "rssi": "(peak)?rssi",
    },
    ("epc", "time|date"),
)
CATALOG = Layout(
    "a catalog",
    {
        "sku": f"{_CODE} code id {GOODS} {_BARCODE}",
        "barcode": _BARCODE,
        "name": f"name {_TITLE} title {GOODS} {BLURB}",
        "style": f"{_codes('style|model')} stylename handle",
        "category": "(product)?category(name)? producttype department kategorie categori[ae]",
        "size": "size",
        "price": "price (unit|retail|list|variant)price",
        "cost": "cost unitcost costprice costperitem",
        "margin": "margin grossmargin margin(rate|percent|pct)",
    },
    ("sku",),
)
ASSORTMENT = Layout("an assortment", {"store": _STORE, "sku": _ITEM}, ("store", "sku"))
STORES = Layout(
    "a store list",
    {"store": f"{_STORE} id code name", "timezone": "timezone tz", "currency": _CURRENCY},
    ("store",),
)
TAGS = Layout("a tag list", {"epc": f"{_EPC} hex", "sku": _ITEM}, ("epc", "sku"))

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EVENT = "(promo(tion)?|campaign|event|holiday|closure|valid|closed)?"
CALENDAR = Layout(
    "a calendar",
    {
        "store": f"{_STORE} (store|shop|location)s",
        "kind": "(event|entry|row)?(kind|type) status (is)?closed",
        "start": f"{_EVENT}(start|from|first|begin)s?(date|day|on|at)? date(from|start) {_DATE} "
        "dates (holiday|clos(ed|ure|ing))(date|days?|on) von",
        "end": f"{_EVENT}(end|to|until|through|last)s?(date|day|on|at)? date(to|end) bis",
        "weekday": "weekdays? days?(of(the)?week)? dow",
        "opens": "open(s|ing)?(at|time|from)? (start|from)time",
        "closes": "clos(e|es|ing)(at|time)? open(to|until) (end|to)time",
        "hours": "(opening|trading|store|business|special)?(hours|times)",
        "sku": f"{_ITEM} skus style category",
        "name": f"{_EVENT}(name|title) promo(tion)? campaign holiday event reason description "
        "notes? comment",
        **{day: f"({day}|{day[:3]})(hours)?" for day in WEEKDAYS},
    },
    ("|".join(("start", "weekday", "opens", "hours", *WEEKDAYS)),),
)
