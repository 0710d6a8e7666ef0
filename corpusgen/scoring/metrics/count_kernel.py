"""The kernel that computes the per-row counts of the restore track.

It reads Arrow's UTF-8 in place, because decoding the three columns alone takes longer than counting. In the argument
names, x is the input, y the target and p the prediction, as in docs/metrics.md.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, inner_kernel, kernel, register_fallback
from corpusgen.arrays.offsets import expand_segment_indices
from corpusgen.arrays.unicode import PROPERTIES, UNSTABLE, WORD
from corpusgen.arrays.utf8 import decode_utf8
from corpusgen.romanian.letters import BASE, CODE_POINT_COUNT, MARKED_LETTERS

type Counts = NDArray[np.int64]
"""One row per text or document, and one column per count."""
type ByteOffsets = NDArray[np.uint64]

LETTERS = MARKED_LETTERS[:5]
LETTER_COUNTS = "expected", "predicted", "correct"
COUNTS = (
    *("chars", "chars_correct", "candidates", "candidates_correct", "candidates_wrong"),
    *("non_candidates", "non_candidates_changed", "aligned_non_candidates", "aligned_non_candidates_changed"),
    *("words", "words_correct", "candidate_words", "candidate_words_correct"),
    *("restorable", "restored", "correct_inputs", "overcorrected", "spans", "spans_violated"),
    *("rows", "missing", "longer", "shorter"),
    *(f"{letter}_{name}" for name in LETTER_COUNTS for letter in LETTERS),
)
"""The columns of `Counts`, in order."""

NOT_NFC, MISALIGNED = 1, 2
"""Row statuses: NFC may change one of its texts; its target differs from its input in more than marks."""

_COLUMN_COUNT = len(COUNTS)
_EXPECTED, _PREDICTED, _CORRECT = (COUNTS.index(f"ă_{name}") for name in LETTER_COUNTS)
_LAST_CODE_POINT = CODE_POINT_COUNT - 1

# The bits of a character's traits. The high bits hold its 1-based index into LETTERS, case folded, or 0.
_WORD, _CANDIDATE, _UNSTABLE, _LETTER_SHIFT = 1, 2, 4, 3


def _build_trait_table() -> Bytes:
    table = np.zeros(CODE_POINT_COUNT, dtype=np.uint8)
    for trait, flags in ((_WORD, PROPERTIES & WORD), (_CANDIDATE, BASE), (_UNSTABLE, PROPERTIES & UNSTABLE)):
        table |= (flags != 0) * np.uint8(trait)
    for index, letter in enumerate(MARKED_LETTERS):
        table[ord(letter)] |= index % len(LETTERS) + 1 << _LETTER_SHIFT
    return table


TRAITS = _build_trait_table()


@inner_kernel
def _read_code_point(data: Bytes, position: np.uint64, end: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return the code point at `position` and the next position. Invalid UTF-8 cannot cause an out-of-bounds read."""
    one = np.uint64(1)
    lead = np.int64(data[position])
    code = np.uint64(lead)
    position += one
    if lead < 0x80:
        return code, position
    continuation_count = 1 + int(lead >= 0xE0) + int(lead >= 0xF0)
    code &= np.uint64(0x3F >> continuation_count)
    while continuation_count and position < end:
        code = code << np.uint64(6) | np.uint64(data[position] & 0x3F)
        position += one
        continuation_count -= 1
    return min(code, np.uint64(_LAST_CODE_POINT)), position


def _derive_counts(
    chars: int,
    candidates: int,
    words: int,
    candidate_words: int,
    restorable: int,
    spans: int,
    errors: tuple[int, int, int, int, int, int],
    failures: tuple[int, int, int],
) -> tuple[int, ...]:
    """Return the columns of `COUNTS` that precede the letters. Each argument is one row's count, or an array of them.

    A failed row counts as wrong at every position, regardless of `errors`.
    """
    missing, longer, shorter = failures
    aligned = 1 - missing - longer - shorter
    wrong_candidates, wrong_non_candidates, wrong_words, wrong_candidate_words, wrong_restorable, spans_violated = (
        errors
    )
    non_candidates, correct_inputs = chars - candidates, candidates - restorable
    candidates_correct = (candidates - wrong_candidates) * aligned
    non_candidates_correct = (non_candidates - wrong_non_candidates) * aligned
    restored = (restorable - wrong_restorable) * aligned
    return (
        chars, candidates_correct + non_candidates_correct,
        candidates, candidates_correct, candidates - candidates_correct,
        non_candidates, non_candidates - non_candidates_correct,
        non_candidates * aligned, wrong_non_candidates * aligned,
        words, (words - wrong_words) * aligned, candidate_words, (candidate_words - wrong_candidate_words) * aligned,
        restorable, restored, correct_inputs, correct_inputs - (candidates_correct - restored), spans, spans_violated,
        aligned + missing + longer + shorter, missing, longer, shorter,
    )  # fmt: skip


_derive_row_counts = inner_kernel(_derive_counts)


@kernel
def count_rows(
    x_data: Bytes,
    x_offsets: ByteOffsets,
    y_data: Bytes,
    y_offsets: ByteOffsets,
    p_data: Bytes,
    p_offsets: ByteOffsets,
    is_missing: Mask,
    span_offsets: Positions,
    span_start: Positions,
    span_end: Positions,
    traits: Bytes,
    base: Bytes,
    comma_below: Codes,
    fold_cedillas: bool,
) -> tuple[Counts, Mask, Bytes]:
    """Return each row's counts, whether each span is violated, and each row's status.

    The counts of a row are valid only if its status is 0, or if it is `NOT_NFC` and the row is known to be in NFC.
    """
    counts = np.zeros((len(is_missing), _COLUMN_COUNT), dtype=np.int64)
    is_violated = np.zeros(len(span_start), dtype=np.bool_)
    statuses = np.zeros(len(is_missing), dtype=np.uint8)
    zero, one = np.uint64(0), np.uint64(1)
    for row in range(len(is_missing)):
        x_position, y_position, p_position = x_offsets[row], y_offsets[row], p_offsets[row]
        x_end, y_end, p_end = x_offsets[row + 1], y_offsets[row + 1], p_offsets[row + 1]
        span, span_stop = span_offsets[row], span_offsets[row + 1]
        chars = candidates = words = candidate_words = restorable = 0
        wrong_candidates = wrong_non_candidates = wrong_words = wrong_candidate_words = wrong_restorable = 0
        # Each of these is 1 from the character that sets it to the end of the word.
        in_word = has_candidate = has_error = 0
        shorter = all_traits = 0
        is_misaligned = False
        while x_position < x_end and y_position < y_end:
            # Most characters are ASCII and correct, in a word without an error so far. This loop consumes them.
            run_length = zero
            max_length = zero if has_error else min(x_end - x_position, y_end - y_position, p_end - p_position)
            while run_length < max_length:
                byte = x_data[x_position + run_length]
                if byte & 0x80 | byte ^ y_data[y_position + run_length] | byte ^ p_data[p_position + run_length]:
                    break
                word, candidate = traits[byte] & _WORD, traits[byte] >> 1 & 1
                candidates += candidate
                words += word & (in_word ^ 1)
                candidate_words += candidate & (has_candidate ^ 1)
                in_word, has_candidate = word, (has_candidate | candidate) & word
                run_length += one
            x_position, y_position, p_position = (
                x_position + run_length,
                y_position + run_length,
                p_position + run_length,
            )
            chars += np.int64(run_length)  # type: ignore[assignment]
            if x_position == x_end or y_position == y_end:
                break

            x, x_position = _read_code_point(x_data, x_position, x_end)
            y, y_position = _read_code_point(y_data, y_position, y_end)
            raw_p = y
            if p_position < p_end:
                raw_p, p_position = _read_code_point(p_data, p_position, p_end)
            else:
                shorter = 1
            if x != y and (base[x] != base[y] or base[x] == 0):
                is_misaligned = True
                break
            p = np.uint64(comma_below[raw_p]) if fold_cedillas and raw_p != y else raw_p
            y_traits, wrong = int(traits[y]), int(p != y)
            word, candidate = y_traits & _WORD, y_traits >> 1 & 1
            all_traits |= traits[x] | y_traits | traits[raw_p]
            restorable += int(x != y)
            expected, predicted = y_traits >> _LETTER_SHIFT, traits[p] >> _LETTER_SHIFT
            if expected:
                counts[row, _EXPECTED + expected - 1] += 1
                counts[row, _CORRECT + expected - 1] += int(expected == predicted)
            if predicted:
                counts[row, _PREDICTED + predicted - 1] += 1
            if wrong:
                wrong_candidates += candidate
                wrong_non_candidates += 1 - candidate
                wrong_restorable += int(x != y)
                while span < span_stop and span_end[span] <= chars:
                    span += 1
                if span < span_stop and span_start[span] <= chars and p != x and raw_p != x:
                    is_violated[span] = True
            chars += 1
            candidates += candidate
            words += word & (in_word ^ 1)
            candidate_words += candidate & (has_candidate ^ 1)
            wrong_words += word & wrong & (has_error ^ 1)
            was_counted = has_candidate & has_error
            in_word, has_candidate, has_error = word, (has_candidate | candidate) & word, (has_error | wrong) & word
            wrong_candidate_words += has_candidate & has_error & (was_counted ^ 1)
        if is_misaligned or x_position < x_end or y_position < y_end:
            statuses[row] = MISALIGNED
            continue

        longer, missing = int(p_position < p_end), int(is_missing[row])
        while p_position < p_end:
            raw_p, p_position = _read_code_point(p_data, p_position, p_end)
            all_traits |= traits[raw_p]
        statuses[row] = NOT_NFC if all_traits & _UNSTABLE else 0
        is_failed = missing + longer + shorter > 0
        if is_failed:
            for column in range(_PREDICTED, _COLUMN_COUNT):
                counts[row, column] = 0
        spans_violated = 0
        for span in range(span_offsets[row], span_stop):
            is_violated[span] |= is_failed
            spans_violated += int(is_violated[span])
        errors = (
            wrong_candidates, wrong_non_candidates, wrong_words, wrong_candidate_words, wrong_restorable, spans_violated
        )  # fmt: skip
        failures = missing, longer * (1 - missing), shorter * (1 - missing)
        row_counts = _derive_row_counts(
            chars, candidates, words, candidate_words, restorable, span_stop - span_offsets[row], errors, failures
        )
        for column in range(_EXPECTED):
            counts[row, column] = row_counts[column]
    return counts, is_violated, statuses


@register_fallback(count_rows)
def _count_rows_vectorized(
    x_data: Bytes,
    x_offsets: ByteOffsets,
    y_data: Bytes,
    y_offsets: ByteOffsets,
    p_data: Bytes,
    p_offsets: ByteOffsets,
    is_missing: Mask,
    span_offsets: Positions,
    span_start: Positions,
    span_end: Positions,
    traits: Bytes,
    base: Bytes,
    comma_below: Codes,
    fold_cedillas: bool,
) -> tuple[Counts, Mask, Bytes]:
    """Compute the result of `count_rows` with NumPy, which is faster than loading Numba for a few megabytes."""
    row_count, (y, offsets) = len(is_missing), _decode_rows(y_data, y_offsets)
    lengths, rows = np.diff(offsets), expand_segment_indices(offsets)
    statuses = np.zeros(row_count, dtype=np.uint8)

    def count_per_row(row_indices: Positions) -> Positions:
        return np.bincount(row_indices, minlength=row_count)

    def align_with_target(codes: Codes, code_offsets: Positions) -> tuple[Codes, Positions]:
        """Return `codes` with the target in each row of another length, and each row's excess length."""
        unstable = np.flatnonzero(traits.take(codes) & _UNSTABLE)
        statuses[code_offsets.searchsorted(unstable, side="right") - 1] = NOT_NFC
        if not (excess := np.diff(code_offsets) - lengths).any():
            return codes, excess
        aligned = y.copy()
        aligned[(excess == 0)[rows]] = codes[np.repeat(excess == 0, lengths + excess)]
        return aligned, excess

    (x, x_excess), (raw_p, p_excess) = (
        align_with_target(*_decode_rows(*column)) for column in ((x_data, x_offsets), (p_data, p_offsets))
    )
    y_traits, restorable = traits.take(y), np.flatnonzero(x != y)
    statuses[rows[y_traits & _UNSTABLE != 0]] = NOT_NFC
    x_bases = base[x[restorable]]
    statuses[rows[restorable[(x_bases != base[y[restorable]]) | (x_bases == 0)]]] = statuses[x_excess != 0] = MISALIGNED
    p = np.where(raw_p == y, y, comma_below.take(raw_p)) if fold_cedillas else raw_p
    is_failed, wrong = is_missing | (p_excess != 0), np.flatnonzero(p != y)

    is_word, is_candidate = y_traits & _WORD != 0, y_traits & _CANDIDATE != 0
    is_word_start = is_word & ~np.append(False, is_word[:-1] & (rows[:-1] == rows[1:]))[: len(y)]
    word_rows, word_indices = rows[is_word_start], np.cumsum(is_word_start) - 1
    has_candidate, has_error = np.zeros((2, len(word_rows)), dtype=np.bool_)
    has_candidate[word_indices[is_candidate]] = has_error[word_indices[wrong[is_word[wrong]]]] = True

    span_rows, changed = (
        expand_segment_indices(span_offsets),
        wrong[(p[wrong] != x[wrong]) & (raw_p[wrong] != x[wrong])],
    )
    first, last = (changed.searchsorted(offsets[span_rows] + bounds) for bounds in (span_start, span_end))
    is_violated = (last > first) | is_failed[span_rows]

    wrong_groups = wrong[is_candidate[wrong]], wrong[~is_candidate[wrong]], wrong[x[wrong] != y[wrong]]
    wrong_candidates, wrong_non_candidates, wrong_restorable = (count_per_row(rows[group]) for group in wrong_groups)
    wrong_words, wrong_candidate_words = (count_per_row(word_rows[mask & has_error]) for mask in (True, has_candidate))
    # The kernel calls this function with integers, and it computes the same on arrays.
    derive_columns: Callable[..., tuple[Any, ...]] = _derive_counts
    columns = derive_columns(
        lengths,
        *map(count_per_row, (rows[is_candidate], word_rows, word_rows[has_candidate], rows[restorable], span_rows)),
        (
            *(wrong_candidates, wrong_non_candidates, wrong_words, wrong_candidate_words, wrong_restorable),
            count_per_row(span_rows[is_violated]),
        ),
        tuple(np.array([is_missing, (p_excess > 0) & ~is_missing, (p_excess < 0) & ~is_missing], dtype=np.int64)),
    )

    def count_letters(letters: NDArray[Any]) -> Counts:
        positions = np.flatnonzero(letters)
        cells = rows[positions] * len(LETTERS) + letters[positions] - 1
        return np.bincount(cells, minlength=row_count * len(LETTERS)).reshape(row_count, len(LETTERS))

    expected, predicted = y_traits >> _LETTER_SHIFT, (traits.take(p) >> _LETTER_SHIFT) * ~is_failed[rows]
    letter_counts = map(count_letters, (expected, predicted, expected * (expected == predicted)))
    return np.column_stack((*columns, *letter_counts)), is_violated, statuses


def _decode_rows(data: Bytes, byte_offsets: ByteOffsets) -> tuple[Codes, Positions]:
    offsets = byte_offsets.astype(np.int64)
    return decode_utf8(data[offsets[0] : offsets[-1]].copy(), offsets - offsets[0])
