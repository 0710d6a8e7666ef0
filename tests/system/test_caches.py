import os

import pytest

from corpusgen.system import disk_cache
from corpusgen.system.cache import get_cache_directory
from corpusgen.system.disk_cache import cache_on_disk


@pytest.fixture
def new_process_loader(tmp_path, monkeypatch):
    """A function that simulates a new process, and returns how many times the table has been computed."""
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "words.txt").write_text("a")
    monkeypatch.setenv("CORPUSGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(disk_cache, "_PACKAGE_DIRECTORY", tmp_path / "package")
    calls = []

    def compute_table():
        calls.append(None)
        return len(calls)

    def load_table():
        disk_cache._compute_package_fingerprint.cache_clear()
        return cache_on_disk(compute_table)()

    yield load_table
    disk_cache._compute_package_fingerprint.cache_clear()


def test_disk_cache_invalidated_by_package_change(tmp_path, new_process_loader):
    assert [new_process_loader(), new_process_loader()] == [1, 1]
    (tmp_path / "package" / "words.txt").write_text("ab")
    assert [new_process_loader(), new_process_loader()] == [2, 2]


def test_disk_cache_truncated_entry_recomputed(tmp_path, new_process_loader):
    new_process_loader()
    [entry] = (tmp_path / "cache" / "tables").iterdir()
    os.truncate(entry, entry.stat().st_size - 2)
    assert [new_process_loader(), new_process_loader()] == [2, 2]


def test_cache_directory_unwritable_uses_temporary(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CORPUSGEN_CACHE", str(tmp_path / "file" / "cache"))
    directory = get_cache_directory("ocr")
    (directory / "entry").touch()
    assert not directory.is_relative_to(tmp_path)
    assert get_cache_directory("ocr") == directory
