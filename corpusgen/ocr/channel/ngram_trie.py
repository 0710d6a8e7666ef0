"""A trie that locates a channel's source n-grams in texts."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Codes, Positions, kernel
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, LETTER, PROPERTIES, SPACE, UPPERCASE
from corpusgen.ocr.channel.counts import CHARACTER_CLASSES, MAX_SOURCE_LENGTH
from corpusgen.romanian.letters import CODE_POINT_COUNT, COMMA_BELOW

type Indexes = NDArray[np.int32]

CONTEXTS = ["".join(pair) for pair in product(CHARACTER_CLASSES, repeat=2)]
_CLASS_COUNT = len(CHARACTER_CLASSES)


class NgramTrie:
    """A trie with one node per n-gram prefix. Node 0 means no match, and node 1 is the root."""

    def __init__(self, ngrams: Sequence[str]) -> None:
        prefixes = {ngram[:length] for ngram in ngrams for length in range(1, len(ngram) + 1)}
        self.nodes = {prefix: node for node, prefix in enumerate(["", *sorted(prefixes)], 1)}
        alphabet = sorted(set("".join(ngrams)))
        symbols = np.zeros(CODE_POINT_COUNT, dtype=np.int32)
        symbols[[ord(character) for character in alphabet]] = np.arange(1, len(alphabet) + 1)
        self._symbols = symbols[COMMA_BELOW]
        self._children = np.zeros((len(self.nodes) + 1, len(alphabet) + 1), dtype=np.int32)
        for prefix in prefixes:
            self._children[self.nodes[prefix[:-1]], symbols[ord(prefix[-1])]] = self.nodes[prefix]
        self.state_count = len(self._children) * len(CONTEXTS)

    def match_ngrams(self, texts: Texts) -> Indexes:
        """Return the state of the n-gram at each position and length, as `node * len(CONTEXTS) + context_index`."""
        return _match_ngrams(texts.codes, texts.offsets, self._symbols, _build_class_table(), self._children)


@cache
def _build_class_table() -> Bytes:
    conditions = [PROPERTIES & flag != 0 for flag in (SPACE, UPPERCASE, LETTER, DIGIT)]
    classes = [np.uint8(CHARACTER_CLASSES.index(symbol)) for symbol in "_Aa0"]
    return np.select(conditions, classes, np.uint8(CHARACTER_CLASSES.index(".")))


@kernel
def _match_ngrams(codes: Codes, offsets: Positions, symbols: Indexes, classes: Bytes, children: Indexes) -> Indexes:
    states = np.zeros((len(codes), MAX_SOURCE_LENGTH), dtype=np.int32)
    for row in range(len(offsets) - 1):
        row_end, previous_class = offsets[row + 1], 0
        for position in range(offsets[row], row_end):
            node = 1
            for last in range(position, min(position + MAX_SOURCE_LENGTH, row_end)):
                node = children[node, symbols[codes[last]]]
                next_class = classes[codes[last + 1]] if last + 1 < row_end else 0
                states[position, last - position] = (node * _CLASS_COUNT + previous_class) * _CLASS_COUNT + next_class
            previous_class = classes[codes[position]]
    return states
