"""Classification of test words by their occurrence in the train split."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, LOWER
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_word_spans

_MAX_UNMERGED_FRAMES = 32


class TrainVocabulary:
    """The lower-case word forms of the train split. Forms that differ only in marks (fata, fața) are ambiguous."""

    GROUPS = ("seen, one form", "seen, ambiguous", "seen only with other marks", "unseen")

    def __init__(self, targets: Iterable[Texts]) -> None:
        frames = [pl.DataFrame(schema={"form": pl.UInt64, "unmarked": pl.UInt64})]
        for texts in targets:
            words = texts.codes, *find_word_spans(texts)
            keys = {"form": compute_word_keys(*words, LOWER), "unmarked": compute_word_keys(*words, FOLDED)}
            frames.append(pl.DataFrame(keys).unique("form"))
            if len(frames) > _MAX_UNMERGED_FRAMES:
                frames = [pl.concat(frames).unique("form")]
        forms = pl.concat(frames).unique("form")
        self._form_index = WordIndex(forms["form"].to_numpy(writable=True))
        self._unmarked_index = WordIndex(forms["unmarked"].to_numpy(writable=True))
        self._form_groups = forms["unmarked"].is_duplicated().to_numpy().astype(np.int64)

    def classify_words(self, codes: Codes, start: Positions, end: Positions) -> Positions:
        """Return each word's index into `GROUPS`."""
        forms = self._form_index.find_indices(compute_word_keys(codes, start, end, LOWER))
        groups = np.where(self._unmarked_index.find_indices(compute_word_keys(codes, start, end, FOLDED)) >= 0, 2, 3)
        groups[forms >= 0] = self._form_groups[forms[forms >= 0]]
        return groups
