"""Array kernels, compared with NumPy and RapidFuzz."""

import random

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from corpusgen.arrays.distance import compute_edit_distances
from corpusgen.arrays.offsets import delete_positions, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER
from corpusgen.arrays.words import build_letter_table, hash_words
from corpusgen.romanian.letters import membership

pytestmark = pytest.mark.usefixtures("kernel_mode")

ALPHABET = "\0 aef.Aÿăș„😀"
# Repeated characters put matches on both sides of a block boundary.
long_text = st.lists(st.tuples(st.sampled_from(ALPHABET), st.integers(1, 66)), max_size=8).map(
    lambda runs: "".join(character * count for character, count in runs)
)


@given(st.lists(long_text, max_size=4))
def test_decode_long_rows(strings):
    assert Texts.from_arrow(strings).to_list() == strings


@given(long_text, st.text(ALPHABET, min_size=1))
def test_find_positions_any_character_set(text, members):
    text *= 5  # Long enough to be prefiltered.
    result = find_positions(Texts.from_strings([text]).codes, membership(members))
    assert result.tolist() == [position for position, character in enumerate(text) if character in members]


@given(st.integers(0, 200), st.sets(st.integers(0, 199)))
def test_delete_positions_matches_numpy(size, positions):
    codes, positions = (
        np.arange(size, dtype=np.uint32),
        np.array(sorted(position for position in positions if position < size), dtype=np.int64),
    )
    assert delete_positions(codes, positions).tolist() == np.delete(codes, positions).tolist()


def test_edit_distances_match_rapidfuzz():
    generator, pairs = random.Random(3), []
    for _ in range(500):
        letters = generator.choice(["a", "ab", "abcdefgh ș"])
        left = generator.choices(letters, k=generator.choice([0, 1, 2, 5, 40, 200]))
        right = left.copy()
        for _ in range(generator.choice([0, 1, 2, 5, 60, 120])):
            position = generator.randint(0, len(right))
            right[position : position + generator.randrange(3)] = generator.choices(letters, k=generator.randrange(3))
        pairs.append(("".join(left), "".join(right)))
    result = compute_edit_distances(*(Texts.from_strings(side) for side in zip(*pairs, strict=True)))
    assert result.tolist() == [Levenshtein.distance(*pair) for pair in pairs]
    assert result.max() > 60


@given(st.lists(st.text("abĂă\u0301 -1", max_size=30), max_size=6))
def test_hash_words_equal_only_for_equal_words(strings):
    texts = Texts.from_strings(strings)
    hashes, word_offsets = hash_words(texts.codes, texts.offsets, build_letter_table(LOWER))
    rows = [regex.findall(r"[\p{L}\p{M}]+", text.lower()) for text in strings]
    words = [word for row in rows for word in row]
    assert np.diff(word_offsets).tolist() == [*map(len, rows)]
    assert len({*zip(words, hashes.tolist(), strict=True)}) == len({*words}) == len({*hashes.tolist()})
