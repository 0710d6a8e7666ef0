"""Atomic writes, file checksums and directory locks."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpusgen.errors import UserError


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Write a file so that readers see either its old content or all of its new content.

    Concurrent writers are safe: the last one to finish wins. If the block raises, `path` is unchanged.

    Args:
        path: The file to create or replace. Its directory must exist.

    Yields:
        A temporary path to write, which is synced to disk and renamed to `path` when the block ends.
    """
    temporary_path = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_file_atomically(path: Path, content: bytes | str) -> None:
    """Write a file with `replace_atomically`.

    Args:
        path: The file to create or replace. Its directory must exist.
        content: Bytes, or text to encode as UTF-8.
    """
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def compute_file_sha256(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def lock_directory(directory: Path, busy_message: str, *, lock_name: str = ".lock") -> Iterator[None]:
    """Hold an exclusive lock on a directory. The operating system releases it if the process dies.

    Args:
        directory: The directory, which is created if necessary.
        busy_message: The error message if the lock is not available.
        lock_name: The name of the lock file, which is deleted when the block ends.

    Raises:
        UserError: Another process holds the lock.
    """
    # filelock imports asyncio, which most users of this module do not need.
    from filelock import FileLock, Timeout

    lock = FileLock(directory / lock_name, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(busy_message) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file.
            (directory / lock_name).unlink()
        lock.release()
