import pytest
from msgspec import structs

from basketwatch.engine.settings import EngineSettings
from basketwatch.master.data import MasterData
from basketwatch.master.settings import ClassSettings
from tests.reports.shops import EARLIER, LATER, PRICE


@pytest.fixture
def sales(shops):
    shops.add("a", 30, "gin tonic", day=EARLIER)
    shops.add("a", 20, "belt jeans")
    shops.add("a", 80, "tea")
    shops.add("b", 100, "jeans")
    return shops


def test_patterns_are_those_of_the_asked_days_and_stores(sales):
    figures = "items", "count", "total", "utility"
    assert sales.rows("patterns", *figures, last=EARLIER) == [
        (("gin", "tonic"), 30, 30, 60 * PRICE)
    ]
    assert sales.rows("patterns", "items", stores=("b",)) == [(("jeans",),)]
    assert sales.rows("patterns", "sentence", first=LATER)[0] == (
        "20 visits bought belt and jeans: 20% of those that could, and 5.0 times what chance "
        "would give, worth 400.00.",
    )


def test_the_assortment_and_the_configured_classes_apply(sales):
    sales.master = MasterData(assortment={"belt": frozenset("ab")})
    sales.settings = structs.replace(EngineSettings(), classes=ClassSettings(("store", "weekday")))
    (counts,), *_ = sales.rows("patterns", "class_counts", item="belt")
    assert counts == {"a/Tuesday": 20, "b/Tuesday": 0}
