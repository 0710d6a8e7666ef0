"""A disk cache for the tables that every process would otherwise derive from the package's own files."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path

import numpy as np
import regex

from corpusgen.system.cache import get_cache_directory
from corpusgen.system.files import replace_atomically

_PACKAGE_DIRECTORY = Path(__file__).parent.parent


def cache_on_disk[T](function: Callable[[], T]) -> Callable[[], T]:
    """Cache a function's result in memory and, between processes, on disk.

    The stored result is used only while no file of the package has changed, and Python, NumPy and `regex` have the same
    versions. If it is corrupt or the cache is not writable, the function is called instead.

    Args:
        function: A function without parameters whose result is picklable and depends on nothing else.

    Returns:
        The cached function.
    """

    @cache
    @wraps(function)
    def load_result() -> T:
        with suppress(Exception), _get_entry_path(function).open("rb") as file:
            if file.readline() == _compute_package_fingerprint():
                stored: T = pickle.load(file)
                return stored
        result = function()
        with suppress(OSError), replace_atomically(_get_entry_path(function)) as path, path.open("wb") as output:
            output.write(_compute_package_fingerprint())
            pickle.dump(result, output)
        return result

    return load_result


def _get_entry_path(function: Callable[[], object]) -> Path:
    # Each installation has one entry per function, which an upgrade overwrites.
    installation = hashlib.sha256(os.fsencode(f"{_PACKAGE_DIRECTORY} {sys.prefix}")).hexdigest()[:16]
    return get_cache_directory("tables") / f"{function.__module__}.{function.__name__}-{installation}.pickle"


@cache
def _compute_package_fingerprint() -> bytes:
    """Return a digest of the library versions and of each package file's size and timestamps, as one line."""
    entries: list[object] = [sys.version, np.__version__, regex.__version__]
    for directory, subdirectories, names in os.walk(_PACKAGE_DIRECTORY):
        subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
        for name in sorted(names):
            status = Path(directory, name).stat()
            # An installer can set the modification time, but not the change time.
            entries.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return f"{hashlib.sha256(repr(entries).encode()).hexdigest()}\n".encode()
