"""Detection of valid words that are ungrammatical next to certain others, such as "doua treimi" and "sa fie".

The rules are few and almost without exceptions. A statistical model of context would find more errors, but it would
also drop the correct rows that such models misclassify, and so bias the benchmark.
"""

import numpy as np

from corpusgen.arrays.kernels import Codes, Keys, Positions
from corpusgen.arrays.offsets import find_segment_indices
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import WordIndex, hash_words

_REQUIRED_CONTEXTS = {"intre": ("să", 4), "doua": ("a", 1)}
"""A word, the word that must precede it, and the maximum distance between them."""
_ARTICULATED_NOUNS = (
    "data perioada zona cauza problema metoda forma echipa persoana biserica școala limba ramura clasa piesa "
    "lupta cariera distanța suprafața viața lucrarea"
)
_FORBIDDEN_PAIRS = (
    ("sa", "aibă facă poată devină ajungă dea ia vină meargă spună rămână primească vadă fim fiți fiu fi"),
    ("va", "rog rugăm mulțumesc mulțumim doresc dorim invit invităm așteptăm"),
    ("vă", "fi avea putea deveni trebui"),
    ("o", f"singura noua buna lunga mica scurta anumita adevărata importanta {_ARTICULATED_NOUNS}"),
    ("această", _ARTICULATED_NOUNS),
    ("aceasta", "perioadă zonă dată problemă metodă situație lucrare regiune"),
    ("prima ultima fiecare aceeași", "data"),
    ("limba", "româna romana engleza franceza germana latina rusa maghiara italiana spaniola greaca"),
)
"""Words, and the words that cannot follow them after a space."""
_ALLOWED_PAIRS = {("o", "forma"), ("o", "cauza"), ("o", "clasa"), ("o", "lupta"), ("o", "distanța"), ("o", "data")}
"""The pronoun o before a verb."""
_PAIR_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class GrammarRules:
    """The rules, as the word hashes that `hash_words` gives with `letter_table`, which must be case-sensitive."""

    def __init__(self, letter_table: Codes) -> None:
        def hash_forms(words: list[str]) -> Keys:
            texts = Texts.from_strings([form for word in words for form in (word, word.capitalize())])
            return hash_words(texts.codes, texts.offsets, letter_table)[0].reshape(-1, 2)

        pairs = [
            (first, second)
            for firsts, seconds in _FORBIDDEN_PAIRS
            for first in firsts.split()
            for second in seconds.split()
            if (first, second) not in _ALLOWED_PAIRS
        ]
        first_keys, second_keys = (hash_forms(list(words)) for words in zip(*pairs, strict=True))
        self._pairs = WordIndex((first_keys * _PAIR_MULTIPLIER + second_keys[:, :1]).ravel())
        self._contexts = [
            (hash_forms([word, required]), distance) for word, (required, distance) in _REQUIRED_CONTEXTS.items()
        ]

    def find_violations(
        self, keys: Keys, word_offsets: Positions, texts: Texts, start: Positions, end: Positions
    ) -> Positions:
        """Return the row of each violation, given the hash and range of each word. A key of 0 matches no rule."""
        indices = np.flatnonzero(self._pairs.find_indices(keys[:-1] * _PAIR_MULTIPLIER + keys[1:]) >= 0)
        is_adjacent = (start[indices + 1] - end[indices] == 1) & (texts.codes[end[indices]] == ord(" "))
        indices = indices[is_adjacent]
        rows = find_segment_indices(word_offsets, indices)
        violations = [rows[indices + 1 < word_offsets[rows + 1]]]
        for (forms, required_forms), max_distance in self._contexts:
            indices = np.flatnonzero((keys == forms[0]) | (keys == forms[1]))
            rows = find_segment_indices(word_offsets, indices)
            previous = np.maximum(indices[:, None] - np.arange(1, max_distance + 1), word_offsets[rows, None])
            violations.append(rows[~np.isin(keys[previous], required_forms).any(axis=1)])
        return np.concatenate(violations)
