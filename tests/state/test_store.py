import resource
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch.ledger import Change
from basketwatch.state.store import DamagedStateError, StateStore

keys = st.tuples(st.sampled_from("ab"), st.sampled_from(["", "é"]), st.text("01\x00", max_size=2))
checkpoints = st.lists(st.dictionaries(keys, st.none() | st.binary(max_size=4)), max_size=5)


def rows(count, size=100):
    return [Change("kind", "owner", f"{n:06}", b"%06d" % n + b"." * size) for n in range(count)]


def saved(folder, *writes):
    with closing(StateStore(folder)) as store:
        list(store.load())
        for changes in writes:
            store.write(changes)
    return store.path


def loaded(folder):
    with closing(StateStore(folder)) as store:
        return list(store.load())


@settings(max_examples=40)
@given(checkpoints)
def test_a_restart_finds_the_last_value_of_each_row(tmp_path_factory, checkpoints):
    folder, expected = tmp_path_factory.mktemp("state"), {}
    for checkpoint in checkpoints:
        expected |= checkpoint
    saved(folder, *([Change(*key, value) for key, value in c.items()] for c in checkpoints))
    assert {row[:3]: row.value for row in loaded(folder)} == {
        key: value for key, value in expected.items() if value is not None
    }


def test_a_checkpoint_costs_the_same_however_much_is_stored(tmp_path):
    def steps(stored):
        counted = []
        with closing(StateStore(tmp_path / str(stored))) as store:
            list(store.load())
            store.write(rows(stored))
            store._db.set_progress_handler(lambda: counted.append(1), 1)
            store.write([*rows(3), *(row._replace(value=None) for row in rows(10)[3:])])
        return len(counted)

    assert steps(10_000) == steps(100)


def test_a_second_user_of_the_directory_is_refused(tmp_path):
    with closing(StateStore(tmp_path)) as first:
        list(first.load())
        with pytest.raises(OSError, match="another basketwatch is using"):
            loaded(tmp_path)


def test_another_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(saved(tmp_path, rows(1)))) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match="state format 3"):
        loaded(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" * 100,
        lambda data: data.replace(b"000123.", b"000124."),
        lambda data: data.replace(b"owner000123", b"own\xffr000123"),
        lambda data: data[:8192] + bytes(4096) + data[12288:],
    ],
    ids=["cut short", "overwritten", "one bit of a value", "one byte of a key", "a blank page"],
)
def test_damage_is_noticed(tmp_path, damage):
    path = saved(tmp_path, rows(1000))
    path.write_bytes(damage(path.read_bytes()))
    with closing(StateStore(tmp_path)) as store:
        with pytest.raises(DamagedStateError):
            list(store.load())
        assert store.set_aside().exists()
        assert list(store.load()) == []


def test_a_write_that_the_disk_refuses_changes_nothing(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(StateStore(tmp_path)) as store:
        list(store.load())
        store.write(rows(5))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with pytest.raises(OSError, match="cannot use") as refusal:
                store.write(rows(5000, size=200))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not isinstance(refusal.value, DamagedStateError)
    assert loaded(tmp_path) == rows(5)
