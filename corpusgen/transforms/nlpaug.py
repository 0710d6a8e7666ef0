"""The `nlpaug` step, an adapter for nlpaug's character augmenters."""

from copy import copy
from random import Random
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, JsonValue

from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, expand_ranges, mark_group_starts
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import find_enclosing_words, find_word_spans
from corpusgen.romanian.letters import membership
from corpusgen.text.align import MAX_ALIGNED_LENGTH, edits_between
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.keyboard_layouts import Layout, add_shifted_keys, get_keyboard
from corpusgen.transforms.parameters import Share

_MAX_ATTEMPTS = 8


class Nlpaug(Transform):
    """Run one of nlpaug's character augmenters on sampled words, preserving whitespace, with no limit on word count."""

    augmenter: Literal["keyboard", "ocr", "insert", "substitute", "swap", "delete"] = "keyboard"
    """`KeyboardAug`, `OcrAug`, or `RandomCharAug` with that action."""
    rate: Share = 0.3
    """The fraction of words that are altered, among the unprotected words that the augmenter can alter."""
    aug_char_p: float = Field(default=0.3, gt=0, le=1, strict=True)
    """As in nlpaug: the fraction of an altered word's letters that change, rounded up. `swap` swaps one pair."""
    min_char: int = Field(default=4, ge=2, strict=True)
    """As in nlpaug: the minimum length of an altered word."""
    layout: Layout = "primary"
    """The keyboard layout of the `keyboard` augmenter, as in `typos`."""

    unit: ClassVar[str] = "words"

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        start, end = self._find_eligible_words(batch)
        is_selected = random.at(batch.input, start, "chosen") < self.rate
        start, end = start[is_selected], end[is_selected]
        # `sample` is the only method through which nlpaug uses the global generator.
        augmenter, generator = copy(self._create_augmenter()), Random(0)
        augmenter.sample = generator.sample
        rewritten = []
        for word_start, word_end, seed in zip(start, end, random.at(batch.input, start, "seed").tolist(), strict=True):
            generator.seed(seed)
            word = batch.input.get_substring(word_start, word_end)
            attempts = ("".join(augmenter.augment(word)) for _ in range(_MAX_ATTEMPTS))
            rewritten.append(next((output for output in attempts if self._is_valid_output(word, output)), word))
        if self.augmenter in ("insert", "delete"):
            return edits_between(batch, start, end, rewritten)
        # The other augmenters preserve the length, so comparing by position is exact where alignment is ambiguous.
        outputs = Texts.from_strings(rewritten)
        positions = expand_ranges(start, end)
        changed = np.flatnonzero(batch.input.codes[positions] != outputs.codes)
        if self.augmenter == "swap":
            return Edits.swap(positions[changed[mark_group_starts(outputs.find_rows(changed))]])
        return Edits.replace(positions[changed], outputs.codes[changed])

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        altered_words = mark_group_starts(find_enclosing_words(before.input, edits.positions)[0]).sum()
        return int(altered_words), len(self._find_eligible_words(before)[0])

    def prepare(self) -> dict[str, JsonValue]:
        from importlib.metadata import version

        return {"nlpaug": version("nlpaug")}

    def _is_valid_output(self, word: str, output: str) -> bool:
        """Return False if nlpaug left `word` unchanged, or lengthened it by changing the case of a letter such as ß."""
        if self.augmenter == "swap":
            is_permutation = len(output) == len(word) and sorted(output.lower()) == sorted(word.lower())
            return is_permutation and output.lower() != word.lower()
        return output != word and (self.augmenter in ("insert", "delete") or len(output) == len(word))

    def _find_eligible_words(self, batch: Batch) -> tuple[Positions, Positions]:
        start, end = find_word_spans(batch.input)

        def has_any(mask: Mask) -> Mask:
            prefix_counts = compute_offsets(mask.view(np.uint8))
            return prefix_counts[end] > prefix_counts[start]

        is_eligible = (end - start >= self.min_char) & (end - start <= MAX_ALIGNED_LENGTH // 2)
        is_eligible &= ~has_any(batch.edit_permissions != 0)
        if self.augmenter in ("keyboard", "ocr"):
            is_eligible &= has_any(self._build_alterable_table()[batch.input.codes])
        return start[is_eligible], end[is_eligible]

    @cache_step_method
    def _build_alterable_table(self) -> Mask:
        replacements = self._create_augmenter().model.model
        return membership("".join(key for key, outputs in replacements.items() if outputs and len(key) == 1))

    @cache_step_method
    def _create_augmenter(self) -> Any:
        from nlpaug.augmenter import char

        options = {
            "aug_char_p": self.aug_char_p,
            "aug_char_max": 1 if self.augmenter == "swap" else None,
            "min_char": self.min_char,
            "tokenizer": str.split,
            "reverse_tokenizer": "".join,
        }
        if self.augmenter == "ocr":
            return char.OcrAug(aug_char_min=1, **options)
        if self.augmenter != "keyboard":
            return char.RandomCharAug(action=self.augmenter, **options)
        augmenter = char.KeyboardAug(**options)
        neighbors = add_shifted_keys(get_keyboard(self.layout).find_neighbors())
        augmenter.model.model = {letter: list(keys) for letter, keys in neighbors.items()}
        return augmenter
