"""File change detection that does not read large files."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from corpusgen.system.files import compute_file_sha256

SCRIPT_SUFFIXES = ".py", ".sh", ".js", ".mjs", ".ts", ".pl", ".rb", ".R"

_MAX_FILES_PER_DIRECTORY = 10_000
_MAX_HASHED_BYTES = 1 << 20


def compute_file_fingerprints(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """Fingerprint files by SHA-256 or, above 1 MiB, by size and modification time.

    Args:
        paths: Files, and directories to search recursively.

    Returns:
        Sorted pairs of a resolved path and its fingerprint.
    """
    files = {
        file
        for path in paths
        for file in (islice(path.rglob("*"), _MAX_FILES_PER_DIRECTORY) if path.is_dir() else [path])
    }
    return sorted(
        (str(file.resolve()), _compute_fingerprint(file)) for file in files if file.is_file() and file.suffix != ".pyc"
    )


def list_script_with_siblings(script: Path) -> list[Path]:
    """List a script and the files that it may import.

    Args:
        script: The path of the script.

    Returns:
        `script`, followed by the files in its directory with the same suffix if that is in `SCRIPT_SUFFIXES`.
    """
    return [script, *(script.parent.glob(f"*{script.suffix}") if script.suffix in SCRIPT_SUFFIXES else ())]


def _compute_fingerprint(file: Path) -> str:
    status = file.stat()
    try:
        return (
            compute_file_sha256(file)
            if status.st_size <= _MAX_HASHED_BYTES
            else f"{status.st_size} {status.st_mtime_ns}"
        )
    except PermissionError:
        return ""
