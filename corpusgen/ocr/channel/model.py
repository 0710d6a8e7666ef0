"""Sampling of errors from a channel's counts, at a requested character error rate."""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Floats, Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.randomness import RowRandom, draw_uniform
from corpusgen.arrays.texts import Texts
from corpusgen.ocr.channel.counts import MAX_SOURCE_LENGTH, ChannelCounts
from corpusgen.ocr.channel.ngram_trie import CONTEXTS, Indexes, NgramTrie
from corpusgen.ocr.error_budget import sample_error_budgets
from corpusgen.romanian.letters import BASE, CEDILLA_LETTERS, CODE_POINT_COUNT, COMMA_BELOW, build_translation_table
from corpusgen.text.align import edits_between
from corpusgen.text.batch import Batch
from corpusgen.text.edits import SWAP, Edits
from corpusgen.text.permissions import IMMUTABLE
from corpusgen.text.spans import Spans

# Pseudocounts: error-free occurrences of an n-gram, and occurrences in one context at the n-gram's overall error rate.
_NGRAM_PSEUDOCOUNT, _CONTEXT_PSEUDOCOUNT = 2, 20
_CONTEXT_COUNT = len(CONTEXTS)
# After this many consecutive rejected samples, the row's weights are recomputed, for at most this many passes.
_MAX_REJECTIONS, _MAX_PASSES = 8, 12
_TO_CEDILLA = build_translation_table({chr(COMMA_BELOW[ord(letter)]): letter for letter in CEDILLA_LETTERS})


class ChannelModel:
    """A set of rules that each replace a source n-gram with an output, weighted by their frequency in each context."""

    def __init__(self, counts: ChannelCounts) -> None:
        self.counts = counts
        self._trie = NgramTrie(list(counts.sources))
        rules = [(source, output) for source in sorted(counts.sources) for output in counts.sources[source].read_as]
        nodes = np.array([self._trie.nodes[source] for source, _ in rules], dtype=np.int64)
        self._rule_offsets = np.searchsorted(nodes, np.arange(len(self._trie.nodes) + 2))
        self._rule_weights = np.ascontiguousarray(_estimate_rule_weights(counts, rules).T)
        state_weights = np.zeros((len(self._trie.nodes) + 1, len(CONTEXTS)))
        np.add.at(state_weights, nodes, self._rule_weights.T)
        self._state_weights = state_weights.ravel()

        sources = Texts.from_strings([source for source, _ in rules])
        batch = Batch.from_texts(sources, Spans.create_empty(), sources)
        edits = edits_between(batch, sources.offsets[:-1], sources.offsets[1:], [output for _, output in rules])
        edit_rules = sources.find_rows(edits.positions)
        self._edits = Edits(edits.positions - sources.offsets[edit_rules], edits.operations, edits.codes)
        self._edit_offsets = np.searchsorted(edit_rules, np.arange(len(rules) + 1))
        self._rule_costs = np.bincount(edit_rules, 1 + (edits.operations == SWAP), len(rules))
        self._is_mark_rule = np.array([_is_mark_change(*rule) for rule in rules], dtype=np.bool_)

        self._cedilla_rates = np.zeros(CODE_POINT_COUNT, dtype=np.float32)
        self._cedilla_rates[[ord(letter) for letter in counts.cedillas]] = list(counts.cedillas.values())
        self._has_cedilla_rate = self._cedilla_rates > 0

    def sample_edits(self, batch: Batch, random: RowRandom, cer: float, clumping: float | None = None) -> Edits:
        """Sample OCR errors for a batch.

        Args:
            batch: The rows to edit.
            random: The step's random numbers.
            cer: The expected error count per unfrozen character. Cedillas are added without counting as errors.
            clumping: Overrides the fitted `clumping` exponent.

        Returns:
            The proposed edits.
        """
        texts = batch.input
        position_rules, is_covered, short_row_count = _sample_rules(
            texts.codes,
            texts.offsets,
            batch.edit_permissions,
            self._trie.match_ngrams(texts),
            sample_error_budgets(batch, random, cer),
            random.derive_keys("words"),
            random.derive_keys("rules"),
            self.counts.clumping if clumping is None else clumping,
            self._state_weights,
            self._rule_offsets,
            self._rule_weights,
            self._rule_costs,
            self._is_mark_rule,
        )
        starts = np.flatnonzero(position_rules >= 0)
        first_edits = self._edit_offsets[position_rules[starts]]
        edit_counts = self._edit_offsets[position_rules[starts] + 1] - first_edits
        edits = self._edits.select(expand_ranges(first_edits, first_edits + edit_counts))
        positions = edits.positions + np.repeat(starts, edit_counts)
        errors = Edits(positions, edits.operations, edits.codes, {"rows_left_short": short_row_count})

        letters = batch.positions_of(self._has_cedilla_rate)
        is_sampled = random.at(texts, letters, "cedilla") < self._cedilla_rates[texts.codes[letters]]
        letters = letters[is_sampled & ~is_covered[letters]]
        return errors + Edits.replace(letters, _TO_CEDILLA[texts.codes[letters]])


def _estimate_rule_weights(counts: ChannelCounts, rules: list[tuple[str, str]]) -> Floats:
    """Return the smoothed probability of each rule in each context, given its source n-gram."""
    occurrences, confusions = np.zeros((2, len(rules), len(CONTEXTS)))
    context_indexes = {context: index for index, context in enumerate(CONTEXTS)}
    for rule, (source, output) in enumerate(rules):
        ngram_counts = counts.sources[source]
        for table, context_counts in ((occurrences, ngram_counts.seen), (confusions, ngram_counts.read_as[output])):
            for context, count in context_counts.items():
                table[rule, context_indexes[context]] = count
    overall_rates = confusions.sum(axis=1) / (occurrences.sum(axis=1) + _NGRAM_PSEUDOCOUNT)
    weights = (confusions + _CONTEXT_PSEUDOCOUNT * overall_rates[:, None]) / (occurrences + _CONTEXT_PSEUDOCOUNT)
    # Exclude results that no engine outputs: consecutive spaces, a space at a row boundary, and an empty row.
    space_before, space_after = (np.array([context[side] == "_" for context in CONTEXTS]) for side in (0, 1))
    output_flags = [(output[:1] == " ", output[-1:] == " ", not output) for _, output in rules]
    starts_with_space, ends_with_space, is_empty = np.array(output_flags).reshape(-1, 3).T
    weights[np.outer(starts_with_space, space_before) | np.outer(ends_with_space, space_after)] = 0
    weights[np.outer(is_empty, space_before & space_after)] = 0
    return weights


def _is_mark_change(source: str, output: str) -> bool:
    if not len(source) == len(output) == 1:
        return False
    return 0 != BASE[ord(source)] == BASE[ord(output)] and source.isupper() == output.isupper()


@kernel
def _sample_rules(
    codes: Codes,
    offsets: Positions,
    permissions: Bytes,
    states: Indexes,
    budgets: Floats,
    word_keys: Keys,
    rule_keys: Keys,
    clumping: float,
    state_weights: Floats,
    rule_offsets: Positions,
    rule_weights: Floats,
    rule_costs: Floats,
    is_mark_rule: Mask,
) -> tuple[Indexes, Mask, int]:
    """Return the rule that starts at each position or -1, the covered positions, and the count of under-budget rows.

    Rules are never adjacent, because they were fitted as maximal runs of errors. This also makes their costs additive.
    """
    position_rules, is_covered = np.full(len(codes), -1, dtype=np.int32), np.zeros(len(codes), dtype=np.bool_)
    cumulative_weights = np.empty(len(codes))
    short_row_count = 0
    for row in range(len(budgets)):
        start, end, budget, key, counter = offsets[row], offsets[row + 1], budgets[row], rule_keys[row], 0
        for pass_index in range(_MAX_PASSES):
            if budget <= 0:
                break
            # Later passes reduce clumping and exclude names, because both cause rejections in a dense row.
            exponent, forbidden_flags = clumping / (1 + pass_index), 0xFF if pass_index else IMMUTABLE
            total = word_weight = 0.0
            for position in range(start, end):
                if position == start or codes[position] == 0x20:
                    word_weight = draw_uniform(word_keys[row], position - start) ** exponent
                left, right = max(position - 1, start), min(position + 1, end - 1)
                is_adjacent = is_covered[position] or is_covered[left] or is_covered[right]
                if not (is_adjacent or permissions[position] & forbidden_flags):
                    for length in range(MAX_SOURCE_LENGTH):
                        total += word_weight * state_weights[states[position, length]]
                cumulative_weights[position] = total
            rejections = 0
            while budget > 0 and rejections < _MAX_REJECTIONS and total > 0:
                counter += 3
                threshold = draw_uniform(key, counter) * total
                position = start + np.searchsorted(cumulative_weights[start : end - 1], threshold, side="right")
                draw = draw_uniform(key, counter + 1)
                rule, length = _sample_rule(states[position], draw, state_weights, rule_offsets, rule_weights)
                rule_end = position + length
                is_valid = rule >= 0 and not is_covered[max(position - 1, start) : min(rule_end + 1, end)].any()
                is_valid = is_valid and (
                    not permissions[position:rule_end].any()
                    or (is_mark_rule[rule] and not permissions[position] & IMMUTABLE)
                )
                if not is_valid:
                    rejections += 1
                    continue
                # A rule that would exceed the budget is accepted with the probability that makes the mean cost exact.
                if draw_uniform(key, counter + 2) * rule_costs[rule] < budget:
                    position_rules[position], is_covered[position:rule_end] = rule, True
                budget, rejections = budget - rule_costs[rule], 0
        short_row_count += budget >= 1
    return position_rules, is_covered, short_row_count


@kernel
def _sample_rule(
    states: Indexes, draw: float, state_weights: Floats, rule_offsets: Positions, rule_weights: Floats
) -> tuple[int, int]:
    """Sample by weight among the rules that match one position's `states`, and return it with its source length."""
    threshold = 0.0
    for state in states:
        threshold += draw * state_weights[state]
    for length in range(len(states)):
        node, context = divmod(states[length], _CONTEXT_COUNT)
        for rule in range(rule_offsets[node], rule_offsets[node + 1]):
            threshold -= rule_weights[context, rule]
            if threshold < 0:
                return rule, length + 1
    return -1, 0
