"""The full dictionary: every form that Hunspell lists or that a large corpus attests, with its corpus counts.

It has over 1.5 million forms and takes up to a second to load. Code that must start quickly uses the much
smaller `lexicon`. `python -m scripts.lexicon` generates both, and `lexicon.md` credits their sources.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, LOWER
from corpusgen.arrays.words import WordIndex, compute_word_keys
from corpusgen.romanian.lexicon import LEXICON_FILE

DICTIONARY_FILE = LEXICON_FILE.with_name("dictionary.parquet")
_WORDS_PER_BATCH = 1 << 15
"""Words are hashed in batches, so that their code points stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Lowercase word forms. A *family* is the forms that differ only in marks, and its forms are adjacent.

    Each array has one entry per form and a last entry of 0 or False, which is the value for index -1, an unknown word.
    """

    word_column: pa.StringArray
    forms: WordIndex
    """An index of the `LOWER` keys of `words`."""
    families: WordIndex
    """An index of the `FOLDED` keys of `words`, which finds the first form of a family."""
    lowercase_counts: NDArray[np.int32]
    capitalized_counts: NDArray[np.int32]
    """The number of capitalized occurrences in the middle of a sentence."""
    is_listed: Mask
    """Whether Hunspell lists the form. The others are names, foreign words, neologisms and misspellings."""

    @cached_property
    def words(self) -> Texts:
        """The forms as code points, which take three times the memory of `word_column`."""
        return Texts.from_arrow(self.word_column)

    def find_words(self, words: Sequence[str] | Texts) -> Positions:
        """Return the index of each of `words`, ignoring case, or -1 for an unknown word."""
        texts = words if isinstance(words, Texts) else Texts.from_strings(words)
        return self.forms.find_indices(compute_word_keys(texts.codes, texts.offsets[:-1], texts.offsets[1:], LOWER))


@cache
def load_dictionary() -> Dictionary:
    """Load the bundled forms, their counts and their indexes, once per process."""
    with pq.ParquetFile(DICTIONARY_FILE) as file:
        table = file.read(use_threads=False)
    word_column = table["word"].combine_chunks()
    lowercase_counts, capitalized_counts, is_listed = (
        np.concatenate([values := table[name].to_numpy(), np.zeros(1, values.dtype)])
        for name in ("lowercase", "capitalized", "listed")
    )
    form_keys, family_keys = np.empty((2, len(word_column)), dtype=np.uint64)
    for start in range(0, len(word_column), _WORDS_PER_BATCH):
        rows = slice(start, start + _WORDS_PER_BATCH)
        words = Texts.from_arrow(word_column[rows])
        for keys, fold in ((form_keys, LOWER), (family_keys, FOLDED)):
            keys[rows] = compute_word_keys(words.codes, words.offsets[:-1], words.offsets[1:], fold)
    return Dictionary(
        word_column, WordIndex(form_keys), WordIndex(family_keys), lowercase_counts, capitalized_counts, is_listed
    )
