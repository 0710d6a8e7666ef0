"""The `partial_strip` step."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from corpusgen.arrays.kernels import Floats, Mask, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom, sample_indices
from corpusgen.arrays.unicode import LOWER
from corpusgen.arrays.words import find_enclosing_words
from corpusgen.romanian.letters import COMMA_BELOW, MARKED, UNMARKED
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.parameters import Share, Weights

type Letter = Literal["ă", "â", "î", "ș", "ț"]
type Habit = Literal["none", "some", "all"]

# Under the habit `some`, the fraction of altered multi-mark words that lose exactly one mark.
_HALF_MARKED_FRACTION = 0.18
_DEFAULT_WRITERS_RATE = 0.35
_FOLD_CEDILLAS = str.maketrans("şţ", "șț")


class PartialStrip(Transform):
    """Remove some of the marks, to simulate writers who type them inconsistently."""

    mode: Literal["word", "char", "letters", "writers"] = "word"
    """`word` strips whole words. `char` strips each letter independently. `letters` does the same for selected letters
    only. `writers` samples a habit for each document."""
    rate: Share = 0.5
    """The fraction of marked words (`word`) or letters (`char`, `letters`) that lose their marks. For `writers`, it is
    the fraction of marked words under the habit `some`, and defaults to 0.35."""
    letters: dict[Letter, Share] | None = None
    """The letters to strip, such as `îâ` (at `rate` if that is set, otherwise always), or a rate for each letter.
    Setting it selects the mode `letters`."""
    habits: Weights[Habit] = {"all": 0.29, "none": 0.34, "some": 0.37}
    """For `writers`: the weights of documents that keep `none`, `some` or `all` of their marks."""

    unit: ClassVar[str] = "marked words or letters"

    @model_validator(mode="before")
    @classmethod
    def _apply_mode_defaults(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("mode") == "writers":
            return {"rate": _DEFAULT_WRITERS_RATE} | value
        if not isinstance(value, dict) or value.get("letters") is None:
            return value
        letters = value["letters"]
        if isinstance(letters, str | list | tuple):
            letters = {str(letter): value.get("rate", 1.0) for letter in letters if letter not in (" ", ",")}
        if isinstance(letters, dict):
            letters = {str(letter).lower().translate(_FOLD_CEDILLAS): rate for letter, rate in letters.items()}
        return {"mode": "letters"} | value | {"letters": letters}

    @model_validator(mode="after")
    def _validate_mode_parameters(self) -> Self:
        fields = type(self).model_fields
        if (self.mode == "letters") != bool(self.letters):
            raise ValueError('"letters" and "mode: letters" require each other, as in {letters: îâ}')
        if self.letters and self.rate != fields["rate"].default and {self.rate} != {*self.letters.values()}:
            raise ValueError('set either "rate" or a rate for each letter, not both')
        if self.mode != "writers" and self.habits != fields["habits"].default:
            raise ValueError(f'"habits" requires "mode: writers", got "mode: {self.mode}"')
        return self

    @property
    def requested_rate(self) -> float | None:
        if self.letters:
            rates = set(self.letters.values())
            return rates.pop() if len(rates) == 1 else None
        if self.mode == "writers":
            return float(np.average(self._get_habit_rates(), weights=list(self.habits.values())))
        return self.rate

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        marked, rates = self._find_marked_letters(batch)
        if self.mode == "writers":
            is_stripped = self._sample_by_habit(batch, marked, random)
        else:
            is_stripped = random.at(batch.input, self._find_unit_starts(batch, marked), "lost") < rates
        positions = marked[is_stripped]
        return Edits.replace(positions, UNMARKED[batch.input.codes[positions]])

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        altered_count, unit_count = (
            mark_group_starts(self._find_unit_starts(before, positions)).sum()
            for positions in (edits.positions, self._find_marked_letters(before)[0])
        )
        return int(altered_count), int(unit_count)

    def _find_marked_letters(self, batch: Batch) -> tuple[Positions, Floats | float]:
        """Return the positions of the letters that may be stripped, and their strip rates."""
        marked = batch.positions_of(MARKED)
        if not self.letters:
            return marked, self.rate
        lowercase, rates = COMMA_BELOW[LOWER[batch.input.codes[marked]]], np.full(len(marked), -1.0)
        for letter, rate in self.letters.items():
            rates[lowercase == ord(letter)] = rate
        return marked[rates >= 0], rates[rates >= 0]

    def _find_unit_starts(self, batch: Batch, marked: Positions) -> Positions:
        """Return the start of each marked letter's sampling unit, which is its word or the letter itself."""
        return find_enclosing_words(batch.input, marked)[0] if self.mode in ("word", "writers") else marked

    def _get_habit_rates(self) -> Floats:
        return np.array([{"none": 1.0, "some": self.rate, "all": 0.0}[habit] for habit in self.habits])

    def _sample_by_habit(self, batch: Batch, marked: Positions, random: RowRandom) -> Mask:
        """Return which of the `marked` letters are stripped in the mode `writers`."""
        texts, word_starts = batch.input, self._find_unit_starts(batch, marked)
        habits = sample_indices(list(self.habits.values()), random.per_document("habit"))
        rates = self._get_habit_rates()[habits][texts.find_rows(marked)]
        is_stripped = random.at(texts, word_starts, "lost") < rates
        is_half_marked = (rates < 1) & (random.at(texts, word_starts, "half") < _HALF_MARKED_FRACTION)
        is_first_mark = mark_group_starts(word_starts)
        first_marks, word_index = np.flatnonzero(is_first_mark), np.cumsum(is_first_mark) - 1
        mark_counts = np.diff(first_marks, append=len(marked))
        draws = random.at(texts, word_starts[first_marks], "which")
        selected_marks = first_marks + (draws * mark_counts).astype(np.int64)
        is_stripped &= ~is_half_marked | (selected_marks[word_index] == np.arange(len(marked)))
        return is_stripped
