import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytfjs.compiler.disk_cache import cached_bytes, trim


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTFJS_CACHE_DIR", str(tmp_path))
    return tmp_path / "code"


def test_an_entry_is_built_once(entries):
    assert [cached_bytes("key", lambda text=text: text) for text in (b"a", b"b")] == [b"a", b"a"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data[:-1] + b"?", lambda _: b""]
)
def test_a_damaged_entry_is_rebuilt(entries, damage):
    cached_bytes("key", lambda: b"old code")
    (entry,) = entries.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached_bytes("key", lambda: b"new code") == b"new code"
    assert cached_bytes("key", lambda: b"never") == b"new code"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_folder_is_private_and_ignored_if_others_can_write_to_it(entries):
    cached_bytes("key", lambda: b"planted")
    assert entries.stat().st_mode & 0o077 == 0
    entries.chmod(0o777)
    assert cached_bytes("key", lambda: b"own") == b"own"


def test_a_folder_that_cannot_be_made_only_costs_time(entries):
    entries.write_text("a file is in the way")
    assert cached_bytes("key", lambda: b"code") == b"code"


def test_writers_of_one_entry_do_not_disturb_each_other(entries):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: cached_bytes(str(n % 5), lambda: b"x" * 100_000), range(80))
    assert set(results) == {b"x" * 100_000}
    assert len(list(entries.iterdir())) == 5


def test_trimming_drops_the_entries_that_were_used_longest_ago(tmp_path):
    for age in range(5):
        (tmp_path / str(age)).write_bytes(bytes(100))
        os.utime(tmp_path / str(age), (1000 - age, 1000 - age))
    trim(tmp_path, 250)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1"]


def test_a_missing_home_only_costs_time(monkeypatch):
    pwd = pytest.importorskip("pwd")
    for name in ("PYTFJS_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert [cached_bytes("key", lambda text=text: text) for text in (b"a", b"b")] == [b"a", b"b"]


def test_the_cache_stays_near_its_limit(entries, monkeypatch):
    monkeypatch.setattr("pytfjs.compiler.disk_cache.MAX_BYTES", 2**24)
    for number in range(100):
        cached_bytes(str(number), lambda: bytes(2**20))
    assert sum(entry.stat().st_size for entry in entries.iterdir()) < 2**26
