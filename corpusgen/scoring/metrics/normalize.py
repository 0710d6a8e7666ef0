"""The normalize track: a system also repairs typos and spelling, and so may insert and delete characters."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corpusgen.arrays.arrow_input import Strings
from corpusgen.arrays.kernels import Keys, Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, expand_segment_indices, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, SPACE
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_word_spans
from corpusgen.errors import UserError
from corpusgen.romanian.letters import CODE_POINT_COUNT, COMMA_BELOW, build_translation_table
from corpusgen.scoring.metrics.arrow_buffers import read_null_mask
from corpusgen.scoring.metrics.chunks import DocIds, PredictedStrings, ScoringChunk, decode_column, iter_chunks
from corpusgen.scoring.metrics.count_kernel import Counts
from corpusgen.scoring.metrics.results import Metric, Result

_IS_WHITESPACE: Mask = PROPERTIES & SPACE != 0
_IDENTITY_TABLE = build_translation_table({})
_SURROGATES = range(0xD800, 0xE000)


class NormalizeScore(Result):
    """The metrics of the normalize track."""

    TRACK = "normalize"
    PRIMARY = HEADLINE = "cer", "broken_word_rate"
    COUNTS = (
        *("chars", "char_edits", "input_char_edits"),
        *("words", "word_edits", "input_word_edits"),
        *("correct_words", "broken_words", "rows", "missing"),
    )

    cer = Metric("char_edits", "chars", "CER", higher_is_better=False)
    wer = Metric("word_edits", "words", "WER", higher_is_better=False)
    broken_word_rate = Metric("broken_words", "correct_words", "Correct words broken", higher_is_better=False)
    input_cer = Metric("input_char_edits", "chars", "CER of the input", higher_is_better=False)
    input_wer = Metric("input_word_edits", "words", "WER of the input", higher_is_better=False)


def score_normalized(
    inputs: Strings,
    cleans: Strings,
    predictions: PredictedStrings,
    *,
    doc_ids: DocIds | None = None,
    fold_cedillas: bool = False,
) -> NormalizeScore:
    """Score predictions of any length against the clean text.

    Args:
        inputs: The texts that the system received.
        cleans: The texts without noise.
        predictions: The system's outputs. A missing prediction counts as an empty string.
        doc_ids: Each row's document id, a string or an integer. Required for `intervals` and `compare`.
        fold_cedillas: Whether to treat ş and ţ as ș and ț.

    Returns:
        Every metric of the normalize track.

    Raises:
        UserError: An argument is not a column of strings, or the row counts differ.
    """
    chunks = iter_chunks(inputs, cleans, predictions, doc_ids=doc_ids)
    chunk_counts = ((count_edits(chunk, fold_cedillas), chunk.doc_ids) for chunk in chunks)
    return NormalizeScore.from_chunk_counts(chunk_counts, fold_cedillas, by_document=doc_ids is not None)


def count_edits(chunk: ScoringChunk, fold_cedillas: bool) -> Counts:
    """Return the columns of `NormalizeScore.COUNTS` for a chunk whose targets are the clean text."""
    texts = [normalize_column(column, fold_cedillas) for column in (chunk.targets, chunk.predictions, chunk.inputs)]
    columns = []
    for sequences in (texts, _encode_words(*texts)):
        cleans, predictions, inputs = (sequence.to_list() for sequence in sequences)
        columns += [sequences[0].lengths, compute_distances(cleans, predictions), compute_distances(cleans, inputs)]
    columns += _count_correct_and_broken_words(cleans, predictions, inputs)
    columns += [np.ones(len(chunk), dtype=np.int64), read_null_mask(chunk.predictions).astype(np.int64)]
    return np.column_stack(columns).astype(np.int64)


def normalize_column(column: pa.LargeStringArray, fold_cedillas: bool) -> Texts:
    """Return the rows in NFC, with an empty string for each null, and with comma-below letters if `fold_cedillas`."""
    texts = decode_column(column).normalize_nfc()
    return Texts(COMMA_BELOW[texts.codes], texts.offsets) if fold_cedillas else texts


def compute_distances(left: Sequence[Sequence[str]], right: Sequence[Sequence[str]]) -> Positions:
    """Return the Levenshtein distance of each pair of strings or of word lists."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    return np.asarray(cpdist(left, right, scorer=Levenshtein.distance, dtype=np.int64, score_hint=16))


def _encode_words(cleans: Texts, *others: Texts) -> list[Texts]:
    """Encode each word as one character: its 1-based index among the distinct words of its clean row, or else 0.

    Words are only compared with clean words, so this preserves every distance and avoids a Python object per word.
    """
    keyed_columns = [_compute_row_word_keys(texts) for texts in (cleans, *others)]
    clean_keys, clean_offsets = keyed_columns[0]
    index = WordIndex(clean_keys)
    distinct_counts = compute_offsets(index.find_indices(clean_keys) == np.arange(len(clean_keys)))
    codes = distinct_counts[1:] - np.repeat(distinct_counts[clean_offsets[:-1]], np.diff(clean_offsets))
    codes[codes >= _SURROGATES.start] += len(_SURROGATES)
    if codes.max(initial=0) >= CODE_POINT_COUNT:
        raise UserError("a clean text has over a million distinct words in one row; split it into shorter rows")
    code_table = np.append(codes, 0).astype(np.uint32)
    return [Texts(code_table[index.find_indices(keys)], offsets) for keys, offsets in keyed_columns]


def _compute_row_word_keys(texts: Texts) -> tuple[Keys, Positions]:
    """Return a key for each word that also depends on its row, and the offsets of each row's words.

    A single tab or no-break space does not separate words. That is jiwer's rule, so rates match published ones.
    """
    whitespace = find_positions(texts.codes, _IS_WHITESPACE)
    non_spaces = whitespace[texts.codes[whitespace] != ord(" ")]
    rows = texts.find_rows(non_spaces)
    is_isolated = (non_spaces > texts.offsets[rows]) & (non_spaces + 1 < texts.offsets[rows + 1])
    is_isolated &= ~_IS_WHITESPACE[texts.beside(non_spaces, -1)] & ~_IS_WHITESPACE[texts.beside(non_spaces, 1)]
    pattern = np.full(len(texts.codes), ord("a"), dtype=np.uint32)
    pattern[whitespace] = ord(" ")
    pattern[non_spaces[is_isolated]] = ord("a")
    start, end = find_word_spans(Texts(pattern, texts.offsets))
    word_offsets = start.searchsorted(texts.offsets)
    keys = compute_word_keys(texts.codes, start, end, _IDENTITY_TABLE)
    return keys + expand_segment_indices(word_offsets).view(np.uint64), word_offsets


def _count_correct_and_broken_words(cleans: list[str], predictions: list[str], inputs: list[str]) -> list[Positions]:
    """Count, per row, the clean words that the input has, and those among them that the prediction lacks."""
    from rapidfuzz.distance import LCSseq
    from rapidfuzz.process import cpdist

    def find_unmatched_indices(clean: str, other: str) -> set[int]:
        """Return the indices of `clean` that are outside its longest common subsequence with `other`."""
        return {edit[1] for edit in LCSseq.editops(clean, other).as_list() if edit[0] == "delete"}

    broken_counts = [
        0
        if prediction in (clean, text)
        else len(find_unmatched_indices(clean, prediction) - find_unmatched_indices(clean, text))
        for clean, prediction, text in zip(cleans, predictions, inputs, strict=True)
    ]
    return [np.asarray(cpdist(cleans, inputs, scorer=LCSseq.similarity, dtype=np.int64)), np.array(broken_counts)]
