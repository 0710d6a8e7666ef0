"""The location of corpusgen's caches."""

import atexit
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path


def get_cache_directory(name: str) -> Path:
    """Return a writable cache subdirectory, creating it if necessary. Its contents can be deleted at any time.

    Args:
        name: The subdirectory of `$CORPUSGEN_CACHE`, or of the user's cache directory if that is unset.

    Returns:
        That subdirectory or, if it is not writable, a temporary one that is deleted when the process exits.

    Raises:
        OSError: No temporary directory is writable either.
    """
    directory = Path(os.environ.get("CORPUSGEN_CACHE") or user_cache_path("corpusgen-ro")).expanduser() / name
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return directory
    directory = Path(_create_temporary_cache().name, name)
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@cache
def _create_temporary_cache() -> TemporaryDirectory[str]:
    temporary_cache = TemporaryDirectory(prefix="corpusgen-cache-", ignore_cleanup_errors=True)
    atexit.register(temporary_cache.cleanup)
    return temporary_cache
