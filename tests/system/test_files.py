import pytest

from corpusgen.errors import UserError
from corpusgen.system.files import compute_file_sha256, lock_directory, replace_atomically, write_file_atomically


def test_replace_atomically_failure_retains_old_content(tmp_path):
    write_file_atomically(path := tmp_path / "file", "vechi")
    with pytest.raises(ZeroDivisionError), replace_atomically(path) as temporary_path:  # noqa: PT012
        temporary_path.write_text("nou")
        raise ZeroDivisionError
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "vechi")]


def test_compute_file_sha256_matches_test_vector(tmp_path):
    write_file_atomically(tmp_path / "file", b"abc")
    assert compute_file_sha256(tmp_path / "file") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_lock_directory_exclusive_and_removed(tmp_path):
    directory = tmp_path / "new"
    with lock_directory(directory, "first"), pytest.raises(UserError, match="busy"), lock_directory(directory, "busy"):
        pass
    assert list(directory.iterdir()) == []
