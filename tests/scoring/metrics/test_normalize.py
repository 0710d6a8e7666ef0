import random
import re

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq, Levenshtein

from corpusgen.scoring import innocomp_scores, score_normalized


def add_noise(text, generator):
    letters = list(text)
    for _ in range(generator.randrange(8)):
        index = generator.randrange(len(letters) + 1)
        letters[index : index + generator.randrange(3)] = generator.choices(
            "aăeșt  \t\u00a0.😀", k=generator.randrange(3)
        )
    return "".join(letters).strip()


def test_cer_and_wer_match_jiwer(sentences):
    generator = random.Random(1)
    cleans = generator.choices(sentences, k=10_000)
    inputs, predictions = ([add_noise(text, generator) for text in cleans] for _ in range(2))
    result = score_normalized(inputs, cleans, predictions)
    assert (result.cer, result.wer) == (jiwer.cer(cleans, predictions), jiwer.wer(cleans, predictions))
    assert (result.input_cer, result.input_wer) == (jiwer.cer(cleans, inputs), jiwer.wer(cleans, inputs))
    assert sum(score_normalized(inputs[half::2], cleans[half::2], predictions[half::2]) for half in (0, 1)) == result
    assert score_normalized(inputs, cleans, inputs).broken_word_rate == 0


ROW = st.lists(st.sampled_from(["a ", "b ", "ș ", "ab", *"a \t\n\0\x1c\x85\xa0\u2028"]), max_size=14).map("".join)


@given(st.lists(st.tuples(ROW, ROW, ROW), min_size=1, max_size=4))
def test_word_counts_match_naive_implementation(rows):
    def find_unmatched_indices(clean, other):
        return {edit.src_pos for edit in LCSseq.editops(clean, other) if edit.tag == "delete"}

    words = [[re.split(r"\s\s+| ", text.strip()) if text.strip() else [] for text in row] for row in rows]
    expected = {
        "words": sum(len(clean) for _, clean, _ in words),
        "word_edits": sum(Levenshtein.distance(clean, output) for _, clean, output in words),
        "input_word_edits": sum(Levenshtein.distance(clean, source) for source, clean, _ in words),
        "correct_words": sum(len(clean) - len(find_unmatched_indices(clean, source)) for source, clean, _ in words),
        "broken_words": sum(
            len(find_unmatched_indices(clean, output) - find_unmatched_indices(clean, source))
            for source, clean, output in words
        ),
    }
    assert score_normalized(*zip(*rows, strict=True)).counts.items() >= expected.items()


def test_wer_with_many_distinct_words_in_row():
    clean = " ".join(map(str, range(60_000)))
    assert score_normalized([clean], [clean], [clean.replace("55300", "x")]).wer == 1 / 60_000


def test_broken_word_rate_counts_only_correct_input_words():
    result = score_normalized(["el vne mâine la noi"], ["el vine mâine la noi"], ["azi el vene maine la noi"])
    assert (result.broken_word_rate, result.wer, result.input_wer) == (1 / 4, 3 / 5, 1 / 5)


def test_score_normalized_with_missing_prediction_and_trailing_space():
    result = score_normalized(["da", "nu"], ["da", "nu"], [None, "nu "])
    assert (result.cer, result.wer, result.failed_rows) == (3 / 4, 1 / 2, 1)


def test_score_normalized_with_nfd_and_cedillas():
    arguments = ["si tu"], ["și țu"], ["s\u0326i ţu"]
    assert (score_normalized(*arguments).cer, score_normalized(*arguments, fold_cedillas=True).cer) == (1 / 5, 0)


def test_score_normalized_returns_none_for_empty_text():
    assert score_normalized([], [], []).cer is score_normalized([""], [""], ["a"]).wer is None


def test_innocomp_scores_average_trimmed_rows():
    scores = innocomp_scores(["Țara mea", "și el", " "], [" țara mea\n", "și ele", "x"])
    assert scores == pytest.approx(
        {
            "RA_CS_CL": (7 / 8 + 0) / 2,
            "RA_CI_CL": (1 + 0) / 2,
            "RA_CS_WL": (1 / 2 + 1 / 2) / 2,
            "RA_CI_WL": (1 + 1 / 2) / 2,
            "RER_CS_CL": (7 / 8 + 4 / 5) / 2,
            "RER_CI_CL": (1 + 4 / 5) / 2,
            "RER_CS_WL": (1 / 2 + 1 / 2) / 2,
            "RER_CI_WL": (1 + 1 / 2) / 2,
        }
    )
    assert set(innocomp_scores([], []).values()) == {None}
