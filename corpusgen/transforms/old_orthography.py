"""The `old_orthography` step."""

from typing import ClassVar

import numpy as np

from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_enclosing_words
from corpusgen.romanian.letters import membership
from corpusgen.romanian.spelling import Norm, respell_word
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.parameters import Share

_IS_RESPELLABLE = membership("âÂuU")


class OldOrthography(Transform):
    """Convert to a pre-1993 spelling norm: cînd for când, sînt for sunt. The target uses that norm too."""

    norm: Norm = 1965
    """The 1953 norm has î everywhere. The 1965 norm has â in *român* and its derivatives."""
    rate: Share = 1.0
    """The fraction of words that are respelled, among those that the norms spell differently."""

    unit: ClassVar[str] = "words that differ"
    alters_marks: ClassVar[bool] = False
    respells_targets: ClassVar[bool] = True

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        positions, word_starts, new_codes = self._find_differences(batch)
        is_selected = random.at(batch.input, word_starts, "respelt") < self.rate
        return Edits.respell(positions[is_selected], new_codes[is_selected])

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        altered, differing = find_enclosing_words(before.input, edits.positions)[0], self._find_differences(before)[1]
        return int(mark_group_starts(altered).sum()), int(mark_group_starts(differing).sum())

    def _find_differences(self, batch: Batch) -> tuple[Positions, Positions, Codes]:
        """Return the positions where `norm` has a different letter, the starts of their words, and those letters."""
        texts, positions = batch.input, batch.positions_of(_IS_RESPELLABLE)
        # A u changes only in sunt. This prefilter ignores row boundaries, which only adds false positives.
        previous, letter, following = (
            LOWER.take(texts.codes.take(positions + shift, mode="clip")) for shift in (-1, 0, 1)
        )
        positions = positions[((previous == ord("s")) & (following == ord("n"))) | (letter == ord("â"))]
        start, end = find_enclosing_words(texts, positions)
        # The spelling rule is not vectorized, so it runs once per distinct word.
        keys = compute_word_keys(texts.codes, start, end, LOWER)
        distinct, word_index = np.unique(WordIndex(keys).find_indices(keys), return_inverse=True)
        words = texts.extract_ranges(start[distinct], end[distinct]).to_list()
        respelled = Texts.from_strings([respell_word(word, self.norm) for word in words])
        is_different = LOWER[respelled.codes[respelled.offsets[word_index] + positions - start]] == ord("î")
        positions = positions[is_different]
        is_lowercase = LOWER[texts.codes[positions]] == texts.codes[positions]
        return positions, start[is_different], np.where(is_lowercase, np.uint32(ord("î")), np.uint32(ord("Î")))
