"""Estimation of a channel's counts from pairs of clean text and OCR output."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.ocr.channel.counts import MAX_OUTPUT_LENGTH, MAX_SOURCE_LENGTH, ChannelCounts
from corpusgen.ocr.channel.model import ChannelModel
from corpusgen.ocr.channel.ngram_trie import CONTEXTS, NgramTrie
from corpusgen.ocr.error_budget import count_errors, is_outlier
from corpusgen.romanian.letters import CEDILLA_LETTERS, COMMA_BELOW
from corpusgen.text.align import MAX_ALIGNED_LENGTH, edits_between
from corpusgen.text.apply import filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import DELETE, INSERT_AFTER, REPLACE, SWAP, Edits
from corpusgen.text.spans import Spans

_CLUMPING_GRID = (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8)


def fit_channel_counts(pairs: Iterable[tuple[str, str]], origin: str = "") -> tuple[ChannelCounts, int]:
    """Fit a channel to OCR output. Each run of whitespace counts as one space, so line breaks are not errors.

    Args:
        pairs: Pairs of clean text and its OCR output.
        origin: The provenance of the pairs, which is stored in the channel.

    Returns:
        The counts, and the number of pairs that were skipped as empty or as outliers.

    Raises:
        UserError: A text is too long to align, or the pairs contain no errors.
    """
    normalized = [(" ".join(text.split()), " ".join(output.split())) for text, output in pairs]
    for pair_number, pair in enumerate(normalized, 1):
        if max(map(len, pair)) > MAX_ALIGNED_LENGTH:
            raise UserError(
                f"pair {pair_number} is longer than {MAX_ALIGNED_LENGTH:,} characters; split it into pages or lines"
            )
    texts, outputs = (Texts.from_strings([pair[side] for pair in normalized]).normalize_nfc() for side in (0, 1))
    folded = zip(_fold_cedillas(texts), _fold_cedillas(outputs), strict=True)
    usable = [(text, output) for text, output in folded if text and not is_outlier(text, output)]
    clean = Texts.from_strings([text for text, _ in usable])
    batch = Batch.from_texts(clean, Spans.create_empty(), compute_row_ids(clean))
    edits = edits_between(batch, clean.offsets[:-1], clean.offsets[1:], [output for _, output in usable])
    confusions = [
        (start, source, output)
        for start, source, output in _iterate_confusions(clean, edits)
        if len(source) <= MAX_SOURCE_LENGTH and len(output) <= MAX_OUTPUT_LENGTH
    ]
    if not confusions:
        raise UserError(f"found no OCR error to fit in the {len(usable):,} usable pairs of {len(normalized):,}")

    counts = ChannelCounts.model_validate(
        {
            "origin": origin,
            "characters": len(clean.codes),
            "cer": round(sum(count_errors(*pair) for pair in usable) / len(clean.codes), 5),
            "clumping": 0,
            "cedillas": _compute_cedilla_rates(outputs),
            "sources": _count_confusions(clean, confusions),
        }
    )
    return counts.model_copy(update={"clumping": _fit_clumping(counts, batch, edits)}), len(normalized) - len(usable)


def _fold_cedillas(texts: Texts) -> list[str]:
    return Texts(COMMA_BELOW[texts.codes], texts.offsets).to_list()


def _iterate_confusions(clean: Texts, edits: Edits) -> Iterator[tuple[int, str, str]]:
    """Yield the start, source and output of each maximal run of edits. An insertion includes an adjacent character."""
    runs: list[tuple[int, int, int, str]] = []
    columns = clean.find_rows(edits.positions), edits.positions, edits.operations, edits.codes
    for row, position, operation, code in zip(*(column.tolist() for column in columns), strict=True):
        start = position + (operation == INSERT_AFTER)
        end = start + {REPLACE: 1, DELETE: 1, SWAP: 2}.get(operation, 0)
        output = (
            clean.get_substring(start, end)[::-1] if operation == SWAP else "" if operation == DELETE else chr(code)
        )
        if runs and (runs[-1][0], runs[-1][2]) == (row, start):
            _, start, _, prefix = runs.pop()
            output = prefix + output
        runs.append((row, start, end, output))
    for row, start, end, output in runs:
        if start < end:
            yield start, clean.get_substring(start, end), output
        elif start > clean.offsets[row]:
            yield start - 1, (previous := clean.get_substring(start - 1, start)), previous + output
        else:
            yield start, (following := clean.get_substring(start, start + 1)), output + following


def _count_confusions(clean: Texts, confusions: list[tuple[int, str, str]]) -> dict[str, object]:
    sources = sorted({source for _, source, _ in confusions})
    trie = NgramTrie(sources)
    states = trie.match_ngrams(clean)
    occurrences = np.bincount(states.ravel(), minlength=trie.state_count).reshape(-1, len(CONTEXTS))
    confusion_counts: dict[str, dict[str, Counter[str]]] = {source: defaultdict(Counter) for source in sources}
    for start, source, output in sorted(confusions, key=lambda confusion: confusion[2]):
        confusion_counts[source][output][CONTEXTS[states[start, len(source) - 1] % len(CONTEXTS)]] += 1
    return {
        source: {
            "seen": +Counter(dict(zip(CONTEXTS, occurrences[trie.nodes[source]].tolist(), strict=True))),
            "read_as": output_counts,
        }
        for source, output_counts in confusion_counts.items()
    }


def _compute_cedilla_rates(outputs: Texts) -> dict[str, float]:
    rates = {}
    for cedilla in map(ord, CEDILLA_LETTERS):
        if cedilla_count := np.count_nonzero(outputs.codes == cedilla):
            comma = COMMA_BELOW[cedilla]
            total = cedilla_count + np.count_nonzero(outputs.codes == comma)
            rates[chr(comma)] = round(float(cedilla_count / total), 3)
    return rates


def _fit_clumping(counts: ChannelCounts, batch: Batch, real_edits: Edits) -> float:
    """Return the `clumping` at which the number of altered words per error is closest to that of `real_edits`."""
    channel, random = ChannelModel(counts.model_copy(update={"cedillas": {}})), batch.create_random(0)
    is_word_start = batch.input.codes == ord(" ")
    is_word_start[batch.input.offsets[:-1]] = True
    position_words = np.cumsum(is_word_start)

    def compute_words_per_error(edits: Edits) -> float:
        return len(np.unique(position_words[edits.positions])) / max(len(edits), 1)

    def compute_loss(clumping: float) -> float:
        simulated = filter_permitted_edits(
            batch, channel.sample_edits(batch, random, counts.cer, float(clumping)), "fit"
        )
        return abs(compute_words_per_error(simulated) - compute_words_per_error(real_edits))

    return float(min(_CLUMPING_GRID, key=compute_loss))
