"""Derive `corpusgen/protect/foreign_words.npz`. It needs `pip install wordfreq`.

    python -m scripts.training_text out/text
    python -m scripts.foreign_words out/text

A word's score in a language is 10 log10 of its frequency there over its frequency in Romanian. Romanian forms are
counted without their marks, so that `si`, `tara` and `cat` do not indicate another language.
"""

import math
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from wordfreq import get_frequency_dict

from corpusgen.arrays.kernels import Keys
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER
from corpusgen.arrays.words import compute_word_keys
from corpusgen.protect.word_scan import ABSENT, FOREIGN_WORDS_PATH, LANGUAGES, MIN_ANCHOR_SCORE, hash_word_list

WORD_COUNTS = {"en": 30_000, "fr": 18_000, "de": 18_000, "hu": 18_000, "it": 8_000, "es": 8_000}
UNSEEN_FREQUENCY = 2e-7
"""The frequency assumed for a word that neither Romanian list has."""
NON_ROMANIAN_SPELLING = re.compile(r"[^a-jl-pr-vxzăâîșț]|([bdfglmprstz])\1|th|ph|sh|ch[^ei]|sz|cs|ee|ou.")
"""Spellings that make an out-of-vocabulary word several times less likely to be Romanian."""
MIN_SCORE = -14
"""The minimum score of a foreign word. A word with a lower score is Romanian, and ends a run."""
RELATED_LANGUAGE_PENALTY = {"it": 6, "es": 6}
"""Subtracted from the scores of languages whose words often coincide with rare or misspelled Romanian words."""
MIN_SPELLING_RATIO = 12
"""The minimum ratio of a word's Turkish or Portuguese frequency to its Romanian frequency."""
STRIP_MARKS = str.maketrans("ăâîșțşţã", "aaiststa")
FOLD_SPELLING = str.maketrans("ăâîțşţã", "aaitșta")
"""Removes every mark except that of ș, which the Turkish spelling shares."""


def count_words(text_directory: Path) -> tuple[Counter[str], Counter[tuple[int, str, bool]]]:
    """Return the count of each word, and of each (side, neighbor, is_unmarked) around "in" and "în"."""
    word_counts, context_counts = Counter[str](), Counter[tuple[int, str, bool]]()
    for path in sorted(text_directory.glob("*.parquet")):
        for rows in pl.read_parquet(path, columns=["text"]).iter_slices(100_000):
            words = rows["text"].str.extract_all(r"\p{L}+").explode().drop_nulls()
            word_counts.update(dict(words.value_counts().iter_rows()))
            lowercase = rows["text"].str.to_lowercase()
            for side, pattern in enumerate((r"\p{L}+ [iî]n\b", r"\b[iî]n \p{L}+")):
                for pair, count in lowercase.str.extract_all(pattern).explode().drop_nulls().value_counts().iter_rows():
                    context_counts[side, pair.split()[side], pair.split()[1 - side] == "in"] += count
    return word_counts, context_counts


def compute_romanian_frequencies(
    word_counts: Counter[str], folding: dict[int, int], *, include_names: bool
) -> Counter[str]:
    """Return the mean of each word's frequency in the training text and in wordfreq, after `folding` its letters."""
    counts = {word: count for word, count in word_counts.items() if include_names or word.islower()}
    frequencies, total = Counter[str](), sum(counts.values())
    for word, count in counts.items():
        frequencies[word.lower().translate(folding)] += count / total / 2
    for word, frequency in get_frequency_dict("ro").items():
        frequencies[word.translate(folding)] += frequency / 2
    return frequencies


def compute_language_scores(romanian: Counter[str]) -> dict[str, dict[str, int]]:
    """Return the score of each frequent foreign word in each language to which it belongs."""
    scores = defaultdict[str, dict[str, int]](dict)
    for language in LANGUAGES:
        words = [(word, frequency) for word, frequency in get_frequency_dict(language).items() if word.isalpha()]
        for word, frequency in words[: WORD_COUNTS[language]]:
            unseen = UNSEEN_FREQUENCY / 5 if NON_ROMANIAN_SPELLING.search(word) else UNSEEN_FREQUENCY
            score = round(10 * math.log10(frequency / (romanian[word.translate(STRIP_MARKS)] + unseen)))
            # Single letters are clitics, list labels and units in every language.
            score = 0 if len(word) == 1 and word.isascii() else score - RELATED_LANGUAGE_PENALTY.get(language, 0)
            if score >= MIN_SCORE:
                scores[word][language] = score
    # wordfreq counts contractions whole, whereas here an apostrophe ends a word.
    for word in ("don", "doesn", "didn", "isn", "wasn", "aren", "ll", "ve", "re"):
        scores[word].setdefault("en", 0)
    return scores


def compute_in_scores(
    scores: dict[str, dict[str, int]],
    word_counts: Counter[str],
    context_counts: Counter[tuple[int, str, bool]],
    side: int,
) -> dict[str, int]:
    """Return 10 log10 of the likelihood ratio of "in" to "în", for each word as the left (0) or right (1) neighbor.

    A word's counts are smoothed towards those of the rare words with a similar English score and the same case.
    """

    def classify_word(word: str) -> tuple[int, bool]:
        return min(scores[word].get("en", ABSENT) // 5, 5), word_counts[word] > 0

    totals, class_counts = Counter[bool](), Counter[tuple[tuple[int, bool], bool]]()
    for (count_side, word, is_unmarked), count in context_counts.items():
        if count_side == side:
            totals[is_unmarked] += count
            if word in scores and count + context_counts[side, word, not is_unmarked] <= 3:
                class_counts[classify_word(word), is_unmarked] += count
    prior = totals[True] / totals[False]
    in_scores = {}
    for word in scores:
        unmarked, marked = (class_counts[classify_word(word), is_unmarked] for is_unmarked in (True, False))
        rate = (unmarked + prior) / (unmarked + marked + 1)
        odds = (context_counts[side, word, True] + 2 * rate) / (context_counts[side, word, False] + 2 * (1 - rate))
        score = round(10 * math.log10(odds / prior))
        # A word that is about as frequent in Romanian must not become an anchor.
        in_scores[word] = score if scores[word].get("en", ABSENT) >= 5 else min(score, MIN_ANCHOR_SCORE - 1)
    return in_scores


def select_foreign_spellings(word_counts: Counter[str]) -> list[str]:
    """Return the Turkish words with ş and the Portuguese words with ã that are far rarer in Romanian."""
    romanian = compute_romanian_frequencies(word_counts, FOLD_SPELLING, include_names=True)
    return [
        word
        for language, pattern in (("tr", "(?=.*ş)[a-zş]{3,}"), ("pt", "(?=.*ã)(?!.*ão)[a-zãáéíóúê]{4,}"))
        for word, frequency in get_frequency_dict(language).items()
        if re.fullmatch(pattern, word)
        # Loanwords such as "șerif" and "derviș" are Romanian.
        and word_counts[word.replace("ş", "ș").replace("ã", "ă")] < 2
        and frequency >= MIN_SPELLING_RATIO * (romanian[word.translate(FOLD_SPELLING)] + UNSEEN_FREQUENCY / 10)
    ]


def compute_spelling_keys(words: list[str]) -> Keys:
    texts = Texts.from_strings(words)
    return np.unique(compute_word_keys(texts.codes, texts.offsets[:-1], texts.offsets[1:], LOWER))


def main(text_directory: Path) -> None:
    word_counts, context_counts = count_words(text_directory)
    scores = compute_language_scores(compute_romanian_frequencies(word_counts, STRIP_MARKS, include_names=False))
    in_scores = [compute_in_scores(scores, word_counts, context_counts, side) for side in (0, 1)]
    rows = [
        [*(by_language.get(language, ABSENT) for language in LANGUAGES), *(by_word[word] for by_word in in_scores)]
        for word, by_language in scores.items()
    ]
    keys = hash_word_list([*scores])
    order = np.argsort(keys)
    spellings = select_foreign_spellings(word_counts)
    np.savez_compressed(
        FOREIGN_WORDS_PATH,
        keys=keys[order],
        scores=np.array(rows, dtype=np.int8)[order],
        spelling_keys=compute_spelling_keys(spellings),
    )
    print(f"{len(scores):,} words, {len(spellings):,} foreign spellings")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
