from collections import Counter
from random import Random

import pytest
from msgspec import json

from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings, MiningSettings
from basketwatch.engine.snapshot import Snapshot
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import MoneySettings
from basketwatch.simulator.chain import Chain
from basketwatch.simulator.planted import LONG_FITTING
from basketwatch.visits.records import Add, Measures, Retract, Shelf, Watermark


def last_snapshot(engine):
    return [job for job in engine.take() if isinstance(job, SnapshotJob)][-1].mine()


def snapshot_of(records, master=None, **settings):
    engine = Engine(EngineSettings(**settings), master or MasterData())
    for record in [*records, Watermark({"ginza": 100_000.0}, final=True)]:
        engine.apply([record])
    return last_snapshot(engine)


def visits(*kinds):
    """Each kind is (how many, bought, tried), and may end with its fittings."""
    rows = [kind for count, *kind in kinds for _ in range(count)]
    return [
        Add("all", "ginza", str(n), 1.0, "ginza", bought, (100,) * len(bought), tried, 0, (*rest,))
        for n, (bought, tried, *rest) in enumerate(rows)
    ]


@pytest.fixture(scope="module")
def chain():
    return Chain(seed=21, stores=6, shoppers=450)


@pytest.fixture(scope="module")
def day(chain):
    """Two days of reads and receipts through the whole engine: its records, and its snapshot."""
    engine, records = Engine(EngineSettings(), chain.master), []
    apply = engine.scopes.apply
    engine.scopes.apply = lambda batch: records.extend(batch) or apply(batch)
    engine.feed(chain.events(2))
    engine.finish()
    return records, last_snapshot(engine)


def outfit_of(chain, part):
    return chain.planted.outfit_of(
        {chain.master.products[i].style for i in part.items + part.tried}
    )


def test_the_top_is_planted_outfits(chain, day):
    top = [outfit_of(chain, pattern) for pattern in day[1].patterns[:20]]
    assert sum(map(bool, top)) >= 18
    assert set(top) >= set(chain.planted.outfits)


def test_each_outfit_is_one_theme(chain, day):
    patterns, themes = day[1].patterns, day[1].themes
    outfits = [outfit_of(chain, patterns[theme.representative]) for theme in themes]
    assert Counter(filter(None, outfits)) == Counter(chain.planted.outfits)
    for outfit, theme in zip(outfits, themes, strict=True):
        supports = [patterns[member].support for member in theme.members]
        assert theme.support == (min(supports), max(supports))
        assert outfit_of(chain, theme) == outfit


def test_long_fittings_are_the_first_theme_of_those_that_did_not_sell(day):
    theme = day[1].fittings.unsold.themes[0]
    low, high = theme.intervals["seconds"]
    assert 0.5 * LONG_FITTING[0] < low < high < 1.1 * LONG_FITTING[1]
    assert theme.share > 0.15 > 10 * theme.other_share


def test_the_same_window_gives_the_same_snapshot_in_any_order(chain, day):
    adds = list({(r.store, r.id): r for r in day[0] if isinstance(r, Add)}.values())
    gone = [Add("all", "x", str(n), adds[0].time, f"c{n}", (f"i{n}",), (1,)) for n in range(70)]
    others = [*gone, *Random(0).sample(adds, len(adds)), *(Retract("all", "x", a.id) for a in gone)]
    end = Watermark({"x": max(add.time for add in adds)}, final=True)
    one, other = (snapshot_of([*records, end], chain.master) for records in (adds, others))
    assert len(one.patterns) > 300
    assert one.fittings.sold.themes
    assert json.encode(one) == json.encode(other)


def test_counts_by_class_add_up_and_the_snapshot_survives_json(day):
    snapshot = day[1]
    assert sum(snapshot.class_counts.values()) == snapshot.transactions
    assert all(sum(one.class_counts.values()) == one.count for one in snapshot.patterns)
    assert json.decode(json.encode(snapshot), type=Snapshot) == snapshot


def test_local_outfits_that_plain_support_misses_are_found_and_marked(chain, day):
    snapshot = snapshot_of(day[0], chain.master, mining=MiningSettings(min_support=0.02))
    local = {outfit for outfit in chain.planted.outfits if outfit.reach == "local"}
    found = [pattern for pattern in snapshot.patterns if outfit_of(chain, pattern) in local]
    assert {outfit_of(chain, pattern) for pattern in found} == local != set()
    assert all(pattern.count < 0.02 * snapshot.transactions for pattern in found)
    assert all(pattern.missed_by_plain_support for pattern in found)


def test_outfits_that_are_tried_all_over_the_chain_are_not_marked(chain, day):
    wide = {outfit for outfit in chain.planted.outfits if outfit.reach == "chain"}
    snapshot = snapshot_of(day[0], chain.master, mining=MiningSettings(min_support=0.02))
    rare = [one for one in snapshot.patterns if one.count < 0.02 * snapshot.transactions]
    found = [one for one in rare if one.tried and outfit_of(chain, one) in wide]
    assert found
    assert not any(pattern.missed_by_plain_support for pattern in found)


def test_a_rule_leads_from_trying_to_buying_with_product_names():
    master = MasterData({sku: Product(sku, sku.title()) for sku in ("jeans", "shirt", "belt")})
    both = ("jeans", "shirt")
    adds = visits((30, ("belt",), both), (10, (), both), (20, ("belt",), ()), (140, ("cap",), ()))
    snapshot = snapshot_of(adds, master)
    (pattern,) = [one for one in snapshot.patterns if one.items and one.tried]
    (rule,) = pattern.rules
    assert rule.sentence == "tried Jeans and Shirt → bought Belt"
    assert (rule.item, rule.bought, rule.confidence, rule.lift) == ("belt", True, 0.75, 3)
    assert (pattern.count, pattern.total, pattern.utility) == (30, 200, 3000)
    assert snapshot.names == {"belt": "Belt", "jeans": "Jeans", "shirt": "Shirt"}


@pytest.mark.parametrize(("categories", "themes"), [(50, 1), (3, 4)])
def test_flavours_are_one_theme_where_categories_are_fine(categories, themes):
    pairs = [(f"yogurt-{n}a", f"yogurt-{n}b") for n in range(4)]
    products = [Product(sku, category="yogurt") for pair in pairs for sku in pair]
    products += [Product(f"item-{n}", category=str(n % categories)) for n in range(50)]
    adds = visits(*((15, items, ()) for items in pairs + [(p.sku,) for p in products[8:]]))
    assert len(snapshot_of(adds, MasterData({p.sku: p for p in products})).themes) == themes


def test_a_staple_ties_no_patterns_together_and_single_items_come_last():
    partners = ["cereal", "cocoa", "cookies", "formula"]
    pairs = [(40, tuple(sorted((partner, "milk"))), ()) for partner in partners]
    others = [(100, ("milk",), ()), (2000, ("fuel",), ()), (100, ("gum",), ())]
    snapshot = snapshot_of(visits(*pairs, *others, (10, ("fuel", "gum"), ())))
    assert [len(theme.members) for theme in snapshot.themes] == [1] * 4
    assert [len(pattern.items) for pattern in snapshot.patterns] == [2] * 5 + [1] * 3


def test_a_class_where_a_pattern_can_occur_and_does_not_has_a_count_of_0():
    others = [Add("all", s, "1", 1.0, f"{s}/not fitted", ("jeans",), (1,)) for s in ("a", "b")]
    shelf = Shelf("all", "belt", "a/*", 1.0)
    snapshot = snapshot_of([*visits((20, ("belt", "jeans"), ())), *others, shelf])
    assert snapshot.patterns[0].class_counts == {"a/not fitted": 0, "ginza": 20}


@pytest.mark.parametrize(("decimals", "price"), [(2, 59), (0, 5900)])
def test_fittings_are_described_in_whole_units_of_the_currency(decimals, price):
    adds = visits((12, (), ("jeans",), Measures((120.0, 180.0), (1, 1), (5900, 5900), None)))
    fittings = snapshot_of(adds, money=MoneySettings(decimals=decimals)).fittings
    (theme,) = fittings.unsold.themes
    assert (fittings.unsold.fittings, fittings.sold.fittings, theme.share) == (12, 0, 1)
    assert theme.sentence == f"2.0 to 3.0 min in the room, 1 garment, priced {price:,}"


def test_an_empty_window_gives_an_empty_snapshot():
    snapshot = snapshot_of([])
    assert (snapshot.transactions, snapshot.patterns, snapshot.themes) == (0, [], [])
