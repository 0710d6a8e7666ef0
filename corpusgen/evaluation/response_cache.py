"""The SQLite cache of one model's responses and timings."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple
from pathlib import Path

from corpusgen.errors import UserError
from corpusgen.models.restorer import Prediction

_SCHEMA = """
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS replies (row TEXT PRIMARY KEY, text, failure, prompt_tokens, reply_tokens);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
"""


class ResponseCache:
    """Predictions keyed by the text of their input row, so that a changed dataset gets no stale prediction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get_prediction(self, row: str) -> Prediction | None:
        """Return the cached prediction for `row`, or None."""
        record = self._connection.execute("SELECT * FROM replies WHERE row = ?", (row,)).fetchone()
        return Prediction(*record[1:]) if record else None

    def has_predictions(self) -> bool:
        """Return whether any prediction is cached."""
        return self._connection.execute("SELECT 1 FROM replies").fetchone() is not None

    def count_cached_rows(self, rows: Iterable[str]) -> int:
        """Return how many of `rows` have a cached prediction."""
        return sum(self.get_prediction(row) is not None for row in rows)

    def add_predictions(self, predictions: Mapping[str, Prediction]) -> None:
        """Cache predictions by row. An existing one is retained, so that repeating the timings changes no score."""
        with self._connection:
            records = ((row, *astuple(prediction)) for row, prediction in predictions.items())
            self._connection.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)", records)

    def get_metadata(self, key: str) -> str | None:
        """Return the metadata entry for `key`, or None."""
        record = self._connection.execute("SELECT value FROM facts WHERE name = ?", (key,)).fetchone()
        return str(record[0]) if record else None

    def set_metadata(self, key: str, value: str) -> None:
        """Store a metadata entry, replacing any previous value."""
        with self._connection:
            self._connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, value))

    def clear(self) -> None:
        """Delete all predictions and metadata."""
        self._connection.executescript("BEGIN; DELETE FROM replies; DELETE FROM facts; COMMIT;")


@contextmanager
def open_response_cache(path: Path, *, verify: bool = False) -> Iterator[ResponseCache]:
    """Open or create a response cache, and close it when the block ends.

    Args:
        path: The database file.
        verify: Whether to check the integrity of the whole file first.

    Raises:
        UserError: The file is corrupt, or cannot be written.
    """
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(_SCHEMA)
            if verify:
                # SQLite pads a truncated last page with zeros, which could alter a response without any error.
                is_truncated = path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]
                if is_truncated or connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is truncated or malformed")
            yield ResponseCache(connection)
    except sqlite3.OperationalError as error:
        raise UserError(f"{path} cannot be used ({error}); check its permissions and the free disk space") from None
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path} is corrupt ({error}); delete it or pass --fresh, to run its model again") from None
