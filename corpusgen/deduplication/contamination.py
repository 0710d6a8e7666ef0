"""Overlap between evaluation rows and a model's training rows, from hashes that do not reveal the text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpusgen.arrays.hashing import compute_keys
from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.arrays.texts import Texts

TRAINING_KEYS_FILE = "seen.parquet"

# With half a million keys, the false positive rate is about one in a million.
_KEY_BITS = 40
_PREFIX_LETTERS = 80
# Folding these letters makes keys independent of marks and of the spelling reforms (când, cînd; sunt, sînt).
_FOLDED_LETTERS = dict.fromkeys("ăâîiu", "a") | dict.fromkeys("șş", "s") | dict.fromkeys("țţ", "t")


def write_training_keys(
    model_directory: Path, batches: Iterable[pl.DataFrame], extra_keys: Positions | None = None
) -> None:
    """Write the keys of a model's training rows to `TRAINING_KEYS_FILE`.

    Args:
        model_directory: The directory of the model.
        batches: Rows with a `clean` column. Those that also have an `id` column get a second key, from the id.
        extra_keys: Further keys to store, such as the `TrainingRowIndex.keys` of the model that training started from.
    """
    keys = _compute_distinct_keys(batches)
    table = pa.table({"key": keys if extra_keys is None else np.union1d(keys, extra_keys)})
    path = model_directory / TRAINING_KEYS_FILE
    pq.write_table(table, path, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")


class TrainingRowIndex:
    """The sorted keys of a model's training rows."""

    def __init__(self, keys: Positions) -> None:
        self.keys = keys

    @classmethod
    def from_directory(cls, model_directory: Path) -> Self:
        """Load the keys that `write_training_keys` stored in `model_directory`."""
        return cls(pl.read_parquet(model_directory / TRAINING_KEYS_FILE)["key"].to_numpy())

    @classmethod
    def from_batches(cls, batches: Iterable[pa.Table]) -> Self:
        """Index `batches`, which have the columns `id` and `clean`."""
        return cls(_compute_distinct_keys(map(pl.DataFrame, batches)))

    def contains_rows(self, rows: pa.Table) -> Mask:
        """Return whether each row has the `id` of a training row, or the same first 80 letters of `clean`."""
        keys = _compute_row_keys(pl.DataFrame(rows.select(["id", "clean"])))
        nearest = self.keys[self.keys.searchsorted(keys) % len(self.keys)]
        return np.asarray((nearest == keys).any(axis=0))


@dataclass(frozen=True, slots=True)
class RowSelection:
    """The rows selected for an evaluation."""

    ids: pa.Array
    total_count: int
    eligible_count: int
    """The number of rows that `ids` was sampled from."""
    contaminated_counts: dict[str, int]
    """The number of rows in each model's training data."""


def select_uncontaminated_rows(
    batches: Iterable[pa.Table],
    training_indexes: Mapping[str, TrainingRowIndex],
    limit: int | None,
    keep_contaminated: bool = False,
) -> RowSelection:
    """Select the rows that no model was trained on.

    Args:
        batches: Rows with the columns `id` and `clean`.
        training_indexes: The training rows of each model, by model name.
        limit: The maximum number of rows to select, or None for all.
        keep_contaminated: Whether training rows are only counted, and remain eligible.

    Returns:
        The selected ids and the row counts.
    """
    ids, total_count, eligible_count = pl.Series(dtype=pl.String), 0, 0
    contaminated_counts = dict.fromkeys(training_indexes, 0)
    for rows in batches:
        is_eligible = np.ones(len(rows), dtype=np.bool_)
        for name, index in training_indexes.items():
            is_contaminated = index.contains_rows(rows)
            contaminated_counts[name] += int(is_contaminated.sum())
            is_eligible &= ~is_contaminated | keep_contaminated
        total_count, eligible_count = total_count + len(rows), eligible_count + int(is_eligible.sum())
        ids.append(pl.Series(rows["id"]).filter(is_eligible))
        # Ids are hashes, so the lowest ones are a uniform sample.
        ids = ids.bottom_k(limit) if limit else ids
    return RowSelection(ids.to_arrow().cast(pa.string()), total_count, eligible_count, contaminated_counts)


def _compute_distinct_keys(batches: Iterable[pl.DataFrame]) -> Positions:
    return np.unique(np.concatenate([_compute_row_keys(rows).ravel() for rows in batches]))


def _compute_row_keys(rows: pl.DataFrame) -> Positions:
    """Hash each row's id, which is independent of traps, and its prefix, which is independent of spelling."""
    letters = rows["clean"].str.to_lowercase().str.replace_many(_FOLDED_LETTERS).str.replace_all("[^a-z]+", "")
    columns = [letters.str.head(_PREFIX_LETTERS), *([rows["id"]] if "id" in rows.columns else [])]
    keys = [compute_keys(Texts.from_arrow(column)) for column in columns]
    return (np.array(keys) >> np.uint64(64 - _KEY_BITS)).astype(np.int64)
