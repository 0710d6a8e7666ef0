"""The quality filter: its configuration, and the rules that assign drop reasons."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from corpusgen.arrays.kernels import Bytes, Floats, Mask, Positions
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import find_word_spans
from corpusgen.filters.drop_reasons import DropReason
from corpusgen.filters.markup import detect_markup
from corpusgen.filters.mojibake import detect_mojibake
from corpusgen.filters.word_features import WordFeatures, get_filter_vocabulary
from corpusgen.text.spans import Spans

# Thresholds on `undermarked_log_odds`, tuned on the development data named in `benchmarks.quality.sources`.
_DEFAULT_THRESHOLD = 2.4
_VALID_DOCUMENT_THRESHOLD = 3.5
_UNRELIABLE_DOCUMENT_THRESHOLD = 0.3
_MIN_HALF_MARKED_RATE = 0.05
"""The fraction of half-marked rows in a document or file from which its rows with an ambiguous word are dropped."""


class QualityFilterConfig(BaseModel):
    """The options of the quality filter."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    old_spelling: Literal["drop", "keep"] = "drop"
    """Whether text in the pre-1993 spelling (cînd, sînt) is dropped or retained unchanged."""
    documents: Annotated[bool, Field(strict=True)] = True
    """Whether the other rows of a document also count when a row is classified."""
    max_characters: Annotated[int, Field(ge=1, strict=True)] = 5000
    """The maximum length of a row. Longer rows are dropped."""


@dataclass(frozen=True, eq=False)
class DocumentGroups:
    """The groups of rows that are classified together. Each array has one entry per row."""

    document_indices: Positions
    file_indices: Positions
    is_document: Mask
    """Whether the row's group is a real document, as opposed to a block of adjacent rows in a file."""


@dataclass(frozen=True, eq=False)
class RowFeatures:
    """The inputs of the quality filter. Each array has one entry per row."""

    words: WordFeatures[Floats]
    """The sums of the word features."""
    lengths: Positions
    has_mojibake: Mask
    has_markup: Mask


def compute_features(texts: Texts, spans: Spans) -> RowFeatures:
    """Compute the features of each row.

    Args:
        texts: Canonical rows.
        spans: Their protected spans. Words in frozen spans are ignored, except that foreign ones count as unknown.

    Returns:
        The features of each row.
    """
    start, end = find_word_spans(texts)
    frozen = spans.select(spans.frozen)
    first, last = end.searchsorted(frozen.start, side="right"), start.searchsorted(frozen.end)
    is_foreign = np.array([kind == "foreign" for kind in spans.kinds], dtype=np.bool_)[frozen.kind]
    foreign_counts = np.bincount(texts.find_rows(frozen.start), (last - first) * is_foreign, len(texts))
    sums = get_filter_vocabulary().sum_row_features(texts, start, end, expand_ranges(first, last))
    return RowFeatures(
        words=sums._replace(informative=sums.informative + foreign_counts, unknown=sums.unknown + foreign_counts),
        lengths=texts.lengths,
        has_mojibake=(sums.mojibake > 0) | detect_mojibake(texts, frozen),
        has_markup=detect_markup(texts, spans),
    )


def assign_drop_reasons(row_features: RowFeatures, groups: DocumentGroups, config: QualityFilterConfig) -> Bytes:
    """Classify each row.

    Args:
        row_features: The result of `compute_features`.
        groups: The document and file of each row.
        config: The filter's options.

    Returns:
        The `DropReason` value of each row.
    """
    features = row_features.words

    def sum_by_group(values: Floats | Mask, indices: Positions = groups.document_indices) -> Floats:
        """Return the sum of `values` over each row's group, or 0 if `config.documents` is false."""
        return np.bincount(indices, values * config.documents)[indices]

    is_foreign = (2 * features.unknown > features.informative + 2 * features.marked) & (features.unknown >= 2)
    # A short row of a foreign document may have too few words to be detected by itself.
    in_foreign_document = sum_by_group(is_foreign) >= 5 + 4 * sum_by_group(features.marked > 0)
    is_foreign |= in_foreign_document & (features.marked == 0) & (features.unknown > 0)

    is_old = (features.old_spelling > 0) & (config.old_spelling == "drop")
    in_old_document = sum_by_group(is_old) >= 3
    in_old_document &= 2 * sum_by_group(features.old_spelling) >= sum_by_group(features.modern_spelling)

    log_odds = features.undermarked_log_odds
    is_undermarked = (log_odds > _DEFAULT_THRESHOLD) & ~is_foreign
    row_stripped = features.stripped * is_undermarked
    stripped, marked, undermarked_rows = (
        sum_by_group(values.astype(np.float64)) for values in (row_stripped, features.marked, is_undermarked)
    )
    # Adjacent rows may have different authors, so a block is dropped only if most of its marks are missing.
    min_stripped = np.where(groups.is_document, 0.15, 0.6) * (stripped + marked)
    in_undermarked_document = (undermarked_rows >= 3) & (stripped >= min_stripped)
    # A short document is a small sample, so the undermarked rows in the rest of its file count against it.
    file_rows = sum_by_group(features.informative > 0, groups.file_indices)
    in_undermarked_file = sum_by_group(is_undermarked, groups.file_indices) >= 3 + 0.1 * file_rows
    is_unreliable = (undermarked_rows >= 2) & (stripped > 0.04 * marked)
    is_unreliable |= in_undermarked_file & (marked < 10 + 20 * undermarked_rows)
    in_valid_document = groups.is_document & (marked >= 30) & (stripped - row_stripped < 0.02 * marked)
    is_undermarked &= ~in_valid_document | (log_odds > _VALID_DOCUMENT_THRESHOLD)
    is_unreliable &= ~in_valid_document & (log_odds > _UNRELIABLE_DOCUMENT_THRESHOLD)

    # A writer who omits some marks also omits those that leave a valid word, which no dictionary can detect.
    is_faulty = (is_undermarked | (features.misspelled > 0)) & ~is_foreign
    is_half_marked = is_faulty & (features.marked > 0)
    document_rows = sum_by_group(features.informative > 0)
    in_half_marked_text = sum_by_group(is_half_marked) >= 2.5 + _MIN_HALF_MARKED_RATE * document_rows
    in_half_marked_file = sum_by_group(is_half_marked, groups.file_indices) >= 2.5 + _MIN_HALF_MARKED_RATE * file_rows
    is_proven = groups.is_document & (marked >= 150) & (sum_by_group(is_faulty) <= 0.01 * document_rows)
    in_half_marked_text |= in_half_marked_file & ~is_proven
    is_unreliable |= in_half_marked_text & (features.ambiguous > 0)

    masks = {
        DropReason.TOO_LONG: row_features.lengths > config.max_characters,
        DropReason.MOJIBAKE: row_features.has_mojibake,
        DropReason.MARKUP: row_features.has_markup,
        DropReason.NOT_ROMANIAN: is_foreign,
        DropReason.NO_WORDS: features.informative == 0,
        DropReason.OLD_SPELLING: is_old,
        DropReason.MISSING_MARKS: is_undermarked & (features.marked == 0),
        DropReason.HALF_MARKED: is_undermarked,
        DropReason.WRONG_MARKS: features.misspelled > 0,
        DropReason.OLD_SPELLING_DOCUMENT: in_old_document & (groups.is_document | (features.modern_spelling == 0)),
        DropReason.UNDERMARKED_DOCUMENT: in_undermarked_document | is_unreliable,
    }
    return np.select(list(masks.values()), list(masks), DropReason.KEPT).astype(np.uint8)
