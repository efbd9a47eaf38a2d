"""Which savings of the config and the master files are taken, and which are reported."""

import logging

import pytest

from basketwatch.config import load
from basketwatch.daemon.reloading import Reloader

CONFIG = '[master]\ncatalog = "catalog.csv"\n[mining]\nmin_count = 10\n'


def catalog(count):
    return "sku,name\n" + "".join(f"sku-{n},Product {n}\n" for n in range(count))


class Site:
    def __init__(self, folder, caplog):
        self.folder, self.caplog = folder, caplog
        (folder / "config.toml").write_text(CONFIG)
        (folder / "catalog.csv").write_text(catalog(500))
        self.reloader = Reloader(folder / "config.toml", load(folder / "config.toml"))

    def save(self, name, text):
        """Each saving is a new file, so that it differs even within one tick of the file clock."""
        (self.folder / "new").write_text(text)
        (self.folder / "new").replace(self.folder / name)
        return self.settle()

    def settle(self):
        self.caplog.clear()
        for _ in range(4):
            self.reloader.poll()
        latest = self.reloader.latest
        return len(latest.master.products), latest.config.mining.min_count

    @property
    def complaints(self):
        return [r.getMessage() for r in self.caplog.records if r.levelno >= logging.WARNING]


@pytest.fixture
def site(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("basketwatch"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("basketwatch"), "propagate", False)
    return Site(tmp_path, caplog)


def test_a_change_is_applied_once_and_a_saving_that_changes_nothing_is_not(site):
    applied = []
    follow = site.reloader.follower(site.reloader.latest, applied.append)
    for name, text, expected in [
        ("catalog.csv", catalog(500), (500, 10)),
        ("config.toml", f"# A comment\n{CONFIG}", (500, 10)),
        ("catalog.csv", catalog(480), (480, 10)),
        ("config.toml", CONFIG.replace("10", "3"), (480, 3)),
    ]:
        assert (site.save(name, text), site.complaints) == (expected, [])
        follow()
        follow()
    assert len(applied) == 2


def test_a_file_that_is_still_growing_is_left_alone(site):
    for count in range(501, 505):
        (site.folder / "catalog.csv").write_text(catalog(count))
        site.reloader.poll()
        assert len(site.reloader.latest.master.products) == 500
    assert site.settle() == (504, 10)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("catalog.csv", "", "half-written"),
        ("catalog.csv", catalog(200), "half-written"),
        ("catalog.csv", catalog(500)[:-30], "half-written"),
        ("catalog.csv", catalog(600)[:-14], "half-written"),
        ("catalog.csv", catalog(500).replace("sku,name", "sku,price"), "catalog.csv"),
        ("config.toml", CONFIG[:-2], "half-written"),
        ("config.toml", f"{CONFIG}[minning]\n", "Unknown key"),
        ("config.toml", f'{CONFIG}[items]\nlevel = "style"\n', "with a style column"),
        ("config.toml", CONFIG.replace("catalog.csv", "absent.csv"), "absent.csv"),
    ],
    ids=lambda value: str(len(value)),
)
def test_a_bad_file_is_reported_once_and_the_old_one_stays(site, name, text, cause):
    before = site.reloader.latest
    site.save(name, text)
    (complaint,) = site.complaints
    assert cause in complaint
    assert site.reloader.latest is before
    site.save("config.toml", CONFIG.replace("10", "4"))
    assert site.reloader.latest.config.mining.min_count == 4
    assert site.save("catalog.csv", catalog(510)) == (510, 4)


def test_a_file_that_has_shrunk_is_taken_when_it_is_saved_again(site):
    assert site.save("catalog.csv", catalog(200)) == (500, 10)
    assert site.save("catalog.csv", catalog(200)) == (200, 10)


def test_a_file_that_is_named_before_it_exists_is_taken_when_it_comes(site):
    assert site.save("config.toml", CONFIG.replace("catalog.csv", "next.csv")) == (500, 10)
    assert site.save("next.csv", catalog(7)) == (7, 10)


def test_what_needs_a_restart_is_named_and_the_rest_applies(site):
    changed = CONFIG.replace("10", "3") + '[web]\nport = 1\n[visits]\ncustomer_key = "secret"\n'
    assert site.save("config.toml", changed) == (500, 3)
    assert [text.split()[0] for text in site.complaints] == ["`web`", "`visits.customer_key`"]
    config = site.reloader.latest.config
    assert (config.web.port, config.visits.customer_key) == (8750, None)
