"""The context-free baseline, which replaces each word with its most frequent form."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from corpusgen.arrays.arrow_input import Strings
from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_word_spans
from corpusgen.labels.classes import UNMARKED
from corpusgen.models.restorer import BaseRestorer, RestorerOutput, Traits
from corpusgen.models.tagging.marks import apply_forms, encode_forms
from corpusgen.romanian.letters import COMMA_BELOW

if TYPE_CHECKING:
    from corpusgen.dataset.loading import StoredDataset

MAX_FORMS = 2_000_000

_COUNTS_SCHEMA = {"key": pl.UInt64, "form": pl.UInt64, "count": pl.Int64}


def count_forms(targets: Iterable[Texts], max_forms: int = MAX_FORMS) -> pl.DataFrame:
    """Count the word forms of correctly marked text in bounded memory.

    Args:
        targets: Batches of rows.
        max_forms: The maximum number of forms retained. Beyond it, the rarest are dropped.

    Returns:
        A table with the columns `key`, `form` and `count`.
    """
    tables, pending_count = [pl.DataFrame(schema=_COUNTS_SCHEMA)], 0
    for texts in targets:
        words = _encode_words(texts.codes, *find_word_spans(texts))
        tables.append(words.group_by("key", "form").agg(count=pl.len().cast(pl.Int64)))
        pending_count += len(tables[-1])
        if pending_count > max_forms:
            tables, pending_count = [_merge_counts(tables, max_forms)], 0
    return _merge_counts(tables, max_forms)


def _encode_words(codes: Codes, start: Positions, end: Positions) -> pl.DataFrame:
    # Keys use FOLDED rather than UNMARKED: in correct text ã is a foreign letter (São) and must not be counted as ă.
    return pl.DataFrame({"key": compute_word_keys(codes, start, end, FOLDED), "form": encode_forms(codes, start, end)})


def _merge_counts(tables: list[pl.DataFrame], max_forms: int) -> pl.DataFrame:
    counts = pl.concat(tables).group_by("key", "form").sum()
    return counts.top_k(max_forms, by=["count", "key", "form"]) if len(counts) > max_forms else counts


class LexiconRestorer(BaseRestorer):
    """Replaces each word with its most frequent form among those that contain every mark of the input.

    A word with no such form is unchanged, except that cedillas become commas. Case is preserved.

    Args:
        counts: A table returned by `count_forms`.
    """

    name = "lexicon"
    traits = Traits(runtime=f"Numba {version('numba')}", threads=1)

    def __init__(self, counts: pl.DataFrame) -> None:
        counts = counts.sort("key", "count", "form", descending=[False, True, False])
        self._index = WordIndex(counts["key"].to_numpy(writable=True))
        self._forms = counts["form"].to_numpy()

    @classmethod
    def fit(cls, targets: Iterable[Texts]) -> Self:
        """Create a restorer from batches of correctly marked rows."""
        return cls(count_forms(targets))

    @classmethod
    def from_train_split(cls, dataset: StoredDataset) -> Self:
        """Create a restorer from the `clean` column of a dataset's train split, which all configs share."""
        batches = dataset.iter_batches(dataset.configs[0], "train", ["clean"])
        return cls.fit(Texts.from_arrow(rows["clean"]) for rows in batches)

    @classmethod
    def from_counts(cls, words: Strings, counts: Positions) -> Self:
        """Create a restorer from a list of distinct `words` and their `counts`."""
        texts = Texts.from_arrow(words)
        return cls(_encode_words(texts.codes, texts.offsets[:-1], texts.offsets[1:]).with_columns(count=counts))

    def predict(self, texts: Texts) -> RestorerOutput:
        codes = COMMA_BELOW[texts.codes]
        start, end = find_word_spans(texts)
        keys, input_forms = compute_word_keys(codes, start, end, UNMARKED), encode_forms(codes, start, end)
        entry = self._index.find_indices(keys)
        # A key's entries are adjacent and sorted by frequency: advance each word to its first compatible entry.
        pending = np.flatnonzero(entry >= 0)
        while len(pending):
            pending = pending[input_forms[pending] & ~self._forms[entry[pending]] != 0]
            entry[pending] += 1
            has_next = entry[pending] < len(self._forms)
            has_next[has_next] = self._index.keys[entry[pending[has_next]]] == keys[pending[has_next]]
            entry[pending[~has_next]] = -1
            pending = pending[has_next]
        has_form = entry >= 0
        restored = apply_forms(codes, start[has_form], end[has_form], self._forms[entry[has_form]])
        return RestorerOutput(Texts(restored, texts.offsets))
