"""Word boundaries, word hashes, and lookup in a word list."""

from collections.abc import Callable, Sequence
from inspect import unwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Codes, Keys, Positions, inner_kernel, kernel, register_fallback
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import mix_bits
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, WORD, Properties

type Slots = NDArray[np.int32]

_INITIAL_KEY = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def find_word_spans(texts: Texts, flags: int = WORD, rows: Positions | None = None) -> tuple[Positions, Positions]:
    """Find the words of some rows. A word is a maximal run of characters with any of `flags`.

    Args:
        texts: The rows.
        flags: Flags of `corpusgen.arrays.unicode`. The default is letters and combining marks.
        rows: The sorted indices of the rows to search, or None for all.

    Returns:
        The start and end position of each word.
    """
    return _find_runs(texts.codes, texts.offsets, np.arange(len(texts)) if rows is None else rows, PROPERTIES, flags)


def find_enclosing_words(texts: Texts, positions: Positions) -> tuple[Positions, Positions]:
    """Find the word that contains each position.

    Args:
        texts: The rows.
        positions: Sorted positions of letters.

    Returns:
        The start and end position of each word.
    """
    return _expand_to_words(texts.codes, texts.offsets, texts.find_rows(positions), positions, PROPERTIES)


def build_letter_table(fold: Codes) -> Codes:
    """Build the `letters` table of `hash_words` from a case-folding table such as `LOWER` or `FOLDED`."""
    return np.asarray(fold * (PROPERTIES & WORD != 0))


@kernel
def hash_words(codes: Codes, offsets: Positions, letters: Codes) -> tuple[Keys, Positions]:
    """Hash every word in one branchless pass.

    This is three times as fast as `compute_word_keys`, but gives different values from those that models store.

    Args:
        codes: The code points.
        offsets: The offsets of the rows in `codes`.
        letters: A table from `build_letter_table`.

    Returns:
        The 64-bit hashes and the offsets of the rows among them.
    """
    hashes = np.empty((len(codes) + len(offsets)) // 2 + 1, dtype=np.uint64)
    word_offsets = np.zeros(len(offsets), dtype=np.int64)
    count = np.uint64(0)
    for row in range(len(offsets) - 1):
        value, is_in_word = np.uint64(0), False
        for position in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            letter = np.uint64(letters[codes[position]])
            hashes[count] = value
            count += np.uint64(is_in_word & (letter == 0))
            is_in_word = letter != 0
            value = update_hash(value, letter) & -np.uint64(is_in_word)
        hashes[count] = value
        count += np.uint64(is_in_word)
        word_offsets[row + 1] = count
    for word in range(count):
        hashes[word] = mix_bits(hashes[word])
    return hashes[:count], word_offsets


@kernel
def compute_word_keys(codes: Codes, start: Positions, end: Positions, fold: Codes) -> Keys:
    """Hash ranges of characters. Models store these values, so they must not change.

    Args:
        codes: The code points.
        start: The first position of each range.
        end: The exclusive end of each range.
        fold: A table applied to each character first, such as `LOWER` or `FOLDED`.

    Returns:
        One 64-bit key per range.
    """
    keys = np.empty(len(start), dtype=np.uint64)
    for word in range(len(start)):
        key = _INITIAL_KEY
        for position in range(np.uint64(start[word]), np.uint64(end[word])):
            key = _update_key(key, np.uint64(fold[codes[position]]))
        keys[word] = mix_bits(key)
    return keys


@register_fallback(hash_words)
def _hash_words_with_numpy(codes: Codes, offsets: Positions, letters: Codes) -> tuple[Keys, Positions]:
    folded = letters.take(codes)
    is_letter = folded != 0
    is_joined = np.zeros(len(codes) + 1, dtype=np.bool_)
    is_joined[1:-1] = is_letter[:-1] & is_letter[1:]
    is_joined[offsets] = False
    start, end = np.flatnonzero(is_letter & ~is_joined[:-1]), np.flatnonzero(is_letter & ~is_joined[1:]) + 1
    return _hash_ranges(folded, start, end, np.uint64(0), update_hash), start.searchsorted(offsets)


@register_fallback(compute_word_keys)
def _compute_word_keys_with_numpy(codes: Codes, start: Positions, end: Positions, fold: Codes) -> Keys:
    return _hash_ranges(fold.take(codes), start, end, _INITIAL_KEY, _update_key)


def _hash_ranges(letters: Codes, start: Positions, end: Positions, seed: np.uint64, update: Callable[..., Any]) -> Keys:
    """Apply the source of the kernel `update` to the first letter of every range, then to the second, and so on."""
    update, hashes = unwrap(update), np.full(len(start), seed)
    active = np.flatnonzero(start < end)
    positions = start[active]
    while len(active):
        hashes[active] = update(hashes[active], letters[positions])
        has_more = positions + 1 < end[active]
        active, positions = active[has_more], positions[has_more] + 1
    mixed: Keys = unwrap(mix_bits)(hashes)
    return mixed


@kernel
def update_hash(value: np.uint64, letter: np.uint64) -> np.uint64:
    """Return the running hash `value` of a word, extended by `letter`. The hash of no letters is 0."""
    return (value << np.uint64(19) | value >> np.uint64(45)) + letter * _MULTIPLIER


@kernel
def _update_key(key: np.uint64, letter: np.uint64) -> np.uint64:
    key = (key ^ letter) * _MULTIPLIER
    return key ^ key >> np.uint64(32)


class WordIndex:
    """An open-addressing hash table from word keys to their indices in a list."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.slots = _fill_slots(keys, 4 << len(keys).bit_length())

    @classmethod
    def from_words(cls, words: Sequence[str] | Texts, fold: Codes) -> WordIndex:
        """Index `words` by their keys under the case-folding table `fold`."""
        texts = words if isinstance(words, Texts) else Texts.from_strings(words)
        return cls(compute_word_keys(texts.codes, texts.offsets[:-1], texts.offsets[1:], fold))

    def find_indices(self, keys: Keys) -> Positions:
        """Return the index of each key's first occurrence in the list, or -1 if it is absent."""
        return look_up_keys(self.keys, self.slots, keys)


@kernel
def _find_runs(
    codes: Codes, offsets: Positions, rows: Positions, properties: Properties, flags: int
) -> tuple[Positions, Positions]:
    # Starts and ends alternate. To avoid a branch, every position is written and only boundaries are counted.
    boundaries = np.empty(len(codes) + len(offsets), dtype=np.int64)
    count = np.uint64(0)
    for row in rows:
        is_in_word = False
        for position in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            is_member = properties[codes[position]] & flags != 0
            boundaries[count] = position
            count += np.uint64(is_member != is_in_word)
            is_in_word = is_member
        boundaries[count] = offsets[row + 1]
        count += np.uint64(is_in_word)
    return boundaries[0:count:2].copy(), boundaries[1:count:2].copy()


@kernel
def _expand_to_words(
    codes: Codes, offsets: Positions, rows: Positions, positions: Positions, properties: Properties
) -> tuple[Positions, Positions]:
    starts, ends = np.empty_like(positions), np.empty_like(positions)
    start = end = 0
    for index in range(len(positions)):
        if positions[index] >= end:
            start = end = positions[index]
            while start > offsets[rows[index]] and properties[codes[start - 1]] & WORD:
                start -= 1
            while end < offsets[rows[index] + 1] and properties[codes[end]] & WORD:
                end += 1
        starts[index], ends[index] = start, end
    return starts, ends


@inner_kernel
def _probe_slot(indexed_keys: Keys, slots: Slots, key: np.uint64) -> int:
    slot = int(np.int64(key)) & len(slots) // 5 * 4 - 1
    while slots[slot] >= 0 and indexed_keys[slots[slot]] != key:
        slot += 1
    return slot


def _fill_slots(keys: Keys, home_count: int) -> Slots:
    """Build a linear-probing table. Its last fifth is an overflow area, so that no probe wraps around."""
    homes = (keys & np.uint64(home_count - 1)).astype(np.int64)
    # The index in the low bits makes the sort stable, so that the first of equal keys is probed first.
    entries = np.sort(homes << 32 | np.arange(len(keys)))
    entries = entries[mark_group_starts(keys[entries & 0xFFFFFFFF])]
    ranks = np.arange(len(entries))
    slots = np.full(home_count + home_count // 4, -1, dtype=np.int32)
    slots[np.maximum.accumulate((entries >> 32) - ranks) + ranks] = entries & 0xFFFFFFFF
    return slots


@kernel
def look_up_keys(indexed_keys: Keys, slots: Slots, keys: Keys) -> Positions:
    """Run `WordIndex.find_indices` inside a kernel, given the `keys` and `slots` of the index."""
    indices = np.empty(len(keys), dtype=np.int64)
    # Two branchless passes overlap their cache misses and resolve nearly every key.
    is_resolved = np.empty(len(keys), dtype=np.bool_)
    for index in range(len(keys)):
        indices[index] = slots[keys[index] & np.uint64(len(slots) // 5 * 4 - 1)]
    for index in range(len(keys) if len(indexed_keys) else 0):
        is_resolved[index] = (indices[index] < 0) | (indexed_keys[np.uint64(max(indices[index], 0))] == keys[index])
    for index in range(len(keys) if len(indexed_keys) else 0):
        if not is_resolved[index]:
            indices[index] = slots[_probe_slot(indexed_keys, slots, keys[index])]
    return indices
