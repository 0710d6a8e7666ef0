"""Construction of a `ModelVocabulary` from a dictionary file and from word counts."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import WordIndex, compute_word_keys
from corpusgen.labels.classes import UNMARKED
from corpusgen.models.reference.vocabulary import Float32s, FormDictionary, FormTable, ModelVocabulary
from corpusgen.models.tagging.marks import encode_forms

COUNT_COLUMNS = ("count", "capitalised", "background")
"""A form's frequency in the main text, in the main text with a capital in mid-sentence, and in the background text."""
MAX_COUNTED_FORMS = 400_000


def read_dictionary(path: Path) -> FormDictionary:
    """Read a `dictionary.parquet`, and add the pre-1993 spelling of each word that has â."""
    table = pl.read_parquet(path)
    respelled = table.filter(pl.col("word").str.contains("â", literal=True))
    words = pl.concat([table, respelled.with_columns(pl.col("word").str.replace_all("â", "î", literal=True))])
    keys, forms = _encode_words(words["word"])
    weights = np.zeros((len(keys), 3), dtype=np.float32)
    weights[: len(table), 0] = table["tags"] != 0
    weights[: len(table), 1] = _convert_zipf(table["zipf_tenths"].to_numpy())
    weights[len(table) :, 2] = 1 + _convert_zipf(respelled["zipf_tenths"].to_numpy())
    order = pl.Series(keys).to_frame("key").select(pl.arg_sort_by("key", maintain_order=True))["key"].to_numpy()
    return FormDictionary(FormTable(keys[order], forms[order], weights[order][None]), words["tags"].to_numpy()[order])


def read_vocabulary(dictionary_path: Path, counts_path: Path) -> ModelVocabulary:
    """Read the vocabulary of a stored model."""
    return build_vocabulary(read_dictionary(dictionary_path), pl.read_parquet(counts_path))


def build_vocabulary(dictionary: FormDictionary, counts: pl.DataFrame, fold_count: int = 0) -> ModelVocabulary:
    """Build a vocabulary from the table of `count_words`. View 0 has all counts, and view `n` excludes fold `n`."""
    totals = counts.group_by("word").agg(pl.sum(*COUNT_COLUMNS))
    keys, forms = _encode_words(totals["word"])
    totals = totals.with_columns(key=keys, form=forms).sort("key", "form", "word")
    views = [totals.select(COUNT_COLUMNS).to_numpy()]
    for fold in range(1, fold_count + 1):
        excluded = totals.select("word").join(counts.filter(fold=fold), "word", "left", maintain_order="left")
        views.append(views[0] - excluded.select(COUNT_COLUMNS).fill_null(0).to_numpy())
    scores = totals.group_by("key").agg(score=(4 * pl.col("count") + pl.col("background")).sum())
    keys, forms = (totals[column].to_numpy(writable=True) for column in ("key", "form"))
    return ModelVocabulary(
        dictionary,
        FormTable(keys, forms, np.array(views, dtype=np.float32, order="C")),
        WordIndex(scores.sort("score", "key", descending=True)["key"].to_numpy(writable=True)),
    )


def count_words(chunks: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Count word forms by fold, in rows with the columns `clean`, `fold` and `background`.

    Returns:
        The columns `word`, `fold` and `COUNT_COLUMNS`, for the `MAX_COUNTED_FORMS` most frequent forms.
    """
    tables = []
    word, background = pl.col("word"), pl.col("background")
    for rows in chunks:
        # A match includes the comma or space before the word, which shows that it does not start a sentence.
        matches = pl.col("clean").str.extract_all(r",? ?[\p{L}\p{M}]+|[.!?„—] ")
        counts = (
            rows.select("fold", "background", word=matches)
            .explode("word")
            .group_by(word.str.strip_chars_start(", ").str.to_lowercase(), "fold")
            .agg(
                count=(~background).sum(),
                capitalised=(~background & word.str.contains(r"^,? \p{Lu}\p{Ll}")).sum(),
                background=background.sum(),
            )
        )
        tables.append(counts.filter(word.str.contains(r"^[\p{Latin}]{1,40}$")))
        if len(tables) == 16:
            tables = [pl.concat(tables).group_by("word", "fold").sum()]
    counts = pl.concat(tables).group_by("word", "fold").sum()
    totals = counts.group_by("word").agg(total=(pl.col("count") + background).sum())
    return counts.join(totals.top_k(MAX_COUNTED_FORMS, by=["total", "word"]), on="word", how="semi")


def _encode_words(words: pl.Series) -> tuple[Keys, Keys]:
    """Return the unmarked key and the form of each word."""
    keys, forms = np.empty((2, len(words)), dtype=np.uint64)
    # Encoded a slice at a time, because code points take many times the memory of the keys.
    for first in range(0, len(words), 20_000):
        texts = Texts.from_arrow(words[first : first + 20_000])
        start, end, rows = texts.offsets[:-1], texts.offsets[1:], slice(first, first + len(texts))
        keys[rows] = compute_word_keys(texts.codes, start, end, UNMARKED)
        forms[rows] = encode_forms(texts.codes, start, end)
    return keys, forms


def _convert_zipf(zipf_tenths: NDArray[np.uint8]) -> Float32s:
    """Convert tenths of a Zipf frequency to occurrences per ten million words."""
    return np.where(np.arange(256) > 0, 10 ** (np.arange(256) / 10 - 2), 0).astype(np.float32)[zipf_tenths]
