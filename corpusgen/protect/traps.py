"""Insertion of traps: protected spans whose words resemble Romanian words without their marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import regex

from corpusgen.arrays.kernels import Mask
from corpusgen.arrays.offsets import compute_offsets
from corpusgen.arrays.randomness import RowRandom, draw_uniform
from corpusgen.arrays.texts import Texts
from corpusgen.protect.merging import merge_spans
from corpusgen.protect.protection import Protection
from corpusgen.protect.trap_grammar import ASIDES, CLAUSES, LEADS, RULES
from corpusgen.romanian.letters import MARKED_LETTERS, UNMARKED
from corpusgen.text.spans import Spans

_KIND_WEIGHTS = {"url": 3, "code": 3, "name": 2, "foreign": 2, "path": 1, "email": 1}

_SLOT = regex.compile(r"\{(\w+)(?::([\w,]+))?\}")
_UNMARKED = {ord(letter): int(UNMARKED[ord(letter)]) for letter in MARKED_LETTERS}
_STYLES = {
    "plain": lambda text: text.translate(_UNMARKED),
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
}

_SENTENCE_START = regex.compile(r"\p{Lu}[\p{Ll} -]")
# A word of four letters or more is seldom an abbreviation, whose full stop would have to stay with it.
_SENTENCE_END = regex.compile(
    r"(?r)(?<=\p{L}{4}|\p{N}|[)”»`]|\b(?:ei|el|ea|lui|lor|zi|azi|an|ani|nu|lei))(?:[.!?…]++|[;:,])\s*+\Z"
)
_PAUSE = regex.compile(r"(?<=\p{Ll}{3})[,;] (?=\p{Ll})")
_MIN_CLAUSE_LENGTH = 25
_NEXT_CLAUSE = regex.compile(r"; |, (?:dar|iar|însă|deci|deși|deoarece|fiindcă|căci|pentru că|așa că) ")


class _TrapSampler:
    """Draws the random choices of one row from that row's key."""

    def __init__(self, key: np.uint64) -> None:
        self._key, self._counter = key, count()

    def choose_item[T](self, choices: Sequence[T]) -> T:
        return choices[int(draw_uniform(self._key, next(self._counter)) * len(choices))]

    def expand_rule(self, rule: str) -> str:
        return _SLOT.sub(self._fill_slot, self.choose_item(RULES[rule]))

    def _fill_slot(self, slot: regex.Match[str]) -> str:
        text = self.expand_rule(slot[1])
        for style in slot[2].split(",") if slot[2] else ():
            text = _STYLES[style](text)
        return text


@dataclass(frozen=True, slots=True)
class _InsertionPoint:
    """A position in a row, the carrier phrases that fit there, and the template that surrounds the phrase."""

    position: int
    phrases: dict[str, tuple[str, ...]]
    template: str


def insert_traps(
    texts: Texts, spans: Spans, random: RowRandom, fraction: float, protection: Protection
) -> tuple[Texts, Spans]:
    """Insert one trap into a random fraction of the rows. Existing text is never changed.

    Args:
        texts: Canonical sentences.
        spans: Their protected spans.
        random: The per-row random source.
        fraction: The probability that a row gets a trap.
        protection: Traps are of its enabled kinds, or of the default kinds if none is enabled.

    Returns:
        The rows with their traps, and the shifted spans together with those of the traps.
    """
    rows = np.flatnonzero(random.per_row("trapped") < fraction)
    if not len(rows):
        return texts, spans
    frozen = protection.kinds or Protection().kinds
    kinds = tuple(kind for kind in _KIND_WEIGHTS if kind in frozen)
    weighted_choices = [kind_index for kind_index, kind in enumerate(kinds) for _ in range(_KIND_WEIGHTS[kind])]
    is_interior = _mark_span_interiors(texts, spans)
    keys = random.derive_keys("trap")
    trap_records, insertions = [], []
    for row in rows.tolist():
        sampler, row_start = _TrapSampler(keys[row]), int(texts.offsets[row])
        kind_index = sampler.choose_item(weighted_choices)
        point = sampler.choose_item(
            _find_insertion_points(texts[row], is_interior[row_start : texts.offsets[row + 1] + 1])
        )
        before, after = point.template.format(sampler.choose_item(point.phrases[kinds[kind_index]])).split("{}")
        value = sampler.expand_rule(kinds[kind_index])
        insertions.append(before + value + after)
        trap_records.append((row_start + point.position, len(before), len(value), kind_index))
    position, prefix_length, length, kind = np.array(trap_records, dtype=np.int64).T.copy()
    inserted = Texts.from_strings(insertions)
    added_lengths = np.zeros(len(texts), dtype=np.int64)
    added_lengths[rows] = inserted.lengths
    extended = Texts(
        np.insert(texts.codes, np.repeat(position, inserted.lengths), inserted.codes),
        texts.offsets + compute_offsets(added_lengths),
    )
    # A trap at the end of a row and one at the start of the next share a position, so spans move row by row.
    insertion_position = np.zeros(len(texts), dtype=np.int64)
    insertion_position[rows] = position
    span_rows = texts.find_rows(spans.start)
    shift = (extended.offsets - texts.offsets)[span_rows] + added_lengths[span_rows] * (
        spans.start >= insertion_position[span_rows]
    )
    start = position + inserted.offsets[:-1] + prefix_length
    traps = Spans(start, start + length, kind, np.array([frozen[name] for name in kinds])[kind], kinds)
    return extended, merge_spans(extended, [spans.with_positions(spans.start + shift, spans.end + shift), traps])


def _mark_span_interiors(texts: Texts, spans: Spans) -> Mask:
    """Return, for each position, whether an insertion before it would split a span."""
    depth = np.zeros(len(texts.codes) + 2, dtype=np.int8)
    depth[spans.start + 1] += 1
    depth[spans.end] -= 1
    return np.cumsum(depth, dtype=np.int8) > 0


def _find_insertion_points(row: str, is_interior: Mask) -> list[_InsertionPoint]:
    """Return at least one insertion point, so that the trap rate does not depend on how rows are written."""
    points = []
    for pause in _PAUSE.finditer(row, _MIN_CLAUSE_LENGTH):
        points.append(_InsertionPoint(pause.start(), ASIDES, " ({})"))
        if _NEXT_CLAUSE.match(row, pause.start()):
            points.append(_InsertionPoint(pause.start(), CLAUSES, ", {}"))
    if ending := _SENTENCE_END.match(row):
        if row[ending.start() - 1] != ")":
            points.append(_InsertionPoint(ending.start(), ASIDES, " ({})"))
        if ending[0].rstrip() == ".":
            points.append(_InsertionPoint(ending.start(), CLAUSES, ", {}"))
    if _SENTENCE_START.match(row):
        points.append(_InsertionPoint(0, LEADS, "{} "))
    points = [point for point in points if not is_interior[point.position]]
    return points or [_InsertionPoint(len(row), ASIDES, " ({})" if row[-1:].strip() else "({})")]
