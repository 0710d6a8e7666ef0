"""The `replacements` step."""

import re
import unicodedata
from itertools import accumulate
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.parameters import Share, Weights, read_parameter_file
from corpusgen.transforms.rewriting import assign_inserted_targets, compute_rewrite_edits

_FOLD_CEDILLAS = str.maketrans("şţŞŢ", "șțȘȚ")


def _parse_table(value: object, info: ValidationInfo) -> object:
    table = value if isinstance(value, dict) else read_parameter_file(value, info)
    if not isinstance(table, dict):
        raise ValueError("a table is a mapping from a string to its replacements, such as {rn: m, pentru: pt}")
    for source, outputs in table.items():
        entry = [source, *(outputs if isinstance(outputs, dict | list | tuple) else [outputs])]
        if invalid := [item for item in entry if not isinstance(item, str)]:
            raise ValueError(
                f"the table entry for {source!r} has {invalid[0]!r}, which is not a string; put it in quotes, "
                'or write "" to delete the match'
            )
        if not source or "\0" in source:
            raise ValueError(f"the table cannot replace {source!r}; each key must be non-empty text")
        if source in entry[1:]:
            raise ValueError(f'the table replaces {source!r} with itself; lower "rate" to leave matches unchanged')
    return table


# A table file is read during validation, so that the manifest stores its contents.
ReplacementTable = Annotated[
    dict[str, Weights[str]],
    Field(min_length=1),
    BeforeValidator(_parse_table, json_schema_input_type=dict[str, dict[str, float] | list[str] | str] | str),
]


class Replacements(Transform):
    """Replace strings according to a user-defined table, such as rn with m, or pentru with pt."""

    table: ReplacementTable
    """A mapping from each string to its replacement, to a list of replacements, or to replacements with weights. It
    can also be the path of a YAML or JSON file with that mapping."""
    rate: Share = 1.0
    """The fraction of matches that are replaced. Matches do not overlap, and the longest one at a position is used."""
    whole_words: bool = Field(default=False, strict=True)
    """Whether a match must have no letter or digit directly before or after it."""
    adapt_case: bool = Field(default=True, strict=True)
    """Whether a lowercase key also matches its capitalized and uppercase forms, with the replacement in that case."""

    unit: ClassVar[str] = "matches"

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        start, end, sources = self._find_matches(batch)
        selected = np.flatnonzero(random.at(batch.input, start, "replaced") < self.rate)
        draws, rules = random.at(batch.input, start[selected], "output").tolist(), self._build_rules()
        outputs = [
            next(output for output, threshold in rules[sources[index]] if draw < threshold)
            for index, draw in zip(selected.tolist(), draws, strict=True)
        ]
        return compute_rewrite_edits(batch, start[selected], end[selected], outputs)

    def assign_targets(self, before: Batch, after: Batch) -> Codes:
        return assign_inserted_targets(after)

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        start = self._find_matches(before)[0]
        return int(mark_group_starts(start.searchsorted(edits.positions, side="right")).sum()), len(start)

    def _find_matches(self, batch: Batch) -> tuple[Positions, Positions, list[str]]:
        """Return the start, end and text of each match that has no protected character."""
        pattern, texts = self._compile_pattern(), batch.input
        rows = Texts(np.where(batch.edit_permissions == 0, texts.codes, np.uint32(0)), texts.offsets).to_list()
        matches = [
            (offset + match.start(), match[0])
            for offset, row in zip(texts.offsets.tolist(), rows, strict=False)
            for match in pattern.finditer(row)
        ]
        start, sources = np.array([position for position, _ in matches], np.int64), [source for _, source in matches]
        return start, start + np.array([len(source) for source in sources], np.int64), sources

    @cache_step_method
    def _compile_pattern(self) -> re.Pattern[str]:
        alternatives = "|".join(map(re.escape, sorted(self._build_rules(), key=len, reverse=True)))
        return re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])" if self.whole_words else alternatives)

    @cache_step_method
    def _build_rules(self) -> dict[str, list[tuple[str, float]]]:
        """Return the outputs of each string that can match, with their cumulative probabilities."""
        table = {unicodedata.normalize("NFC", source): self.table[source] for source in sorted(self.table)}
        # Clean text has no cedillas, so a key that was typed with one must also match the comma-below letter.
        table = {source.translate(_FOLD_CEDILLAS): outputs for source, outputs in table.items()} | table
        rules = {}
        for convert_case in (str.upper, _capitalize_text, str) if self.adapt_case else (str,):
            for source, outputs in table.items():
                weights = [(convert_case(output), weight) for output, weight in outputs.items() if weight]
                weights = [(output, weight) for output, weight in weights if output != convert_case(source)]
                if weights and (convert_case is str or source.islower()):
                    totals = list(accumulate(weight for _, weight in weights))
                    rules[convert_case(source)] = [
                        (output, total / totals[-1]) for (output, _), total in zip(weights, totals, strict=True)
                    ]
        return rules


def _capitalize_text(text: str) -> str:
    return text[:1].upper() + text[1:]
