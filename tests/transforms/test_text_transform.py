from collections.abc import Callable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.testing import check_transform
from corpusgen.text.invariants import find_row_violations
from corpusgen.transforms import Strip, TextTransform, Typos
from tests.rules import assert_protection_preserved, assert_valid_row

WORDS = ["când", "față", "ŞI", "la Târgu Mureș", "https://a.ro/știri", "`ș`", "Straße", "İ", "q\u0301", "👨‍👩‍👧", ", "]
fragments = st.text(max_size=4) | st.sampled_from(WORDS)
texts = st.lists(fragments, max_size=14).map(" ".join)
splices = st.lists(st.tuples(st.integers(0, 80), st.integers(0, 12), fragments), max_size=4)


class Rewrite(TextTransform):
    function: Callable

    def rewrite_text(self, text, random):
        return self.function(text)


class Abbreviate(TextTransform):
    def rewrite_text(self, text, random):
        return " ".join("pt" if word == "pentru" and random.random() < 0.5 else word for word in text.split(" "))


def create_splicer(operations):
    def splice_text(text):
        for start, length, replacement in operations:
            text = text[:start] + replacement + text[start + length :]
        return text

    return splice_text


functions = splices.map(create_splicer) | st.sampled_from([str.upper, str.title, lambda text: text[::-1], lambda _: ""])


@settings(max_examples=300)
@given(st.lists(texts, max_size=3), functions, st.sampled_from([[], [Strip()], [Typos(cer=0.1)]]))
def test_any_rewrite_preserves_invariants_and_protection(rows, function, preceding):
    table = Pipeline([*preceding, Rewrite(function=function)]).batch(rows)
    assert find_row_violations(table) == []
    for row, unmodified in zip(table.to_pylist(), Pipeline().batch(rows).to_pylist(), strict=True):
        assert_valid_row(row)
        assert_protection_preserved(row, unmodified)


@given(st.text("abățș .,", min_size=1, max_size=60), splices)
def test_unprotected_input_equals_rewritten_text(text, operations):
    splice_text = create_splicer([(start, length, "țb a"[: len(new)]) for start, length, new in operations])
    assert Pipeline([Rewrite(function=splice_text)], protect=None)(text).input == splice_text(text)


@pytest.mark.parametrize(
    ("clean", "output", "target"),
    [
        ("e pentru țară", "e pt țară", "e pt țară"),
        ("Țară, și față!", "tara si FATA", "țară și FAȚĂ"),
        ("casa mea", "casă mea", "casa mea"),
        ("o proporție mare", "un procent mare", "un procent mare"),
        ("vin acum", "vin în această clipă", "vin în această clipă"),
        ("o față", "două fete", "două fete"),
    ],
)
def test_target_keeps_marks_only_for_unchanged_words(clean, output, target):
    row = Pipeline([Rewrite(function=lambda _: output)])(clean)
    assert (row.input, row.target) == (output, target)


def test_rewrite_after_strip_keeps_targets_of_untouched_letters():
    row = Pipeline([Strip(), Rewrite(function=lambda text: text.replace("rn", "m"))])("iarnă în țară")
    assert (row.input, row.target) == ("iama in tara", "iamă în țară")


def test_rewrite_skips_frozen_spans_and_unsampled_rows():
    step = Rewrite(function=lambda text: text.replace("pentru", "pt"))
    assert Pipeline([step])("vezi www.a.ro/pentru azi pentru noi").input == "vezi www.a.ro/pentru azi pt noi"
    assert Pipeline([Rewrite(function=lambda _: pytest.fail("called"), p=0)])("pentru").input == "pentru"


@pytest.mark.parametrize("function", [lambda text: text.replace("pentru", "pt"), lambda text: text.replace("e", "")])
def test_rewrite_handles_rows_longer_than_alignment_limit(function):
    text = "vine pentru mere, pere sau nuci; " * 700
    assert Pipeline([Rewrite(function=function)])(text).input == function(text)


def test_generator_depends_on_row_and_seed():
    check_transform(Abbreviate())
    pipeline = Pipeline([Abbreviate()])
    assert len({pipeline("pentru pentru", seed=seed).input for seed in range(40)}) == 4


def test_non_string_result_raises_user_error():
    with pytest.raises(UserError, match="rewrite_text must return a string, got NoneType"):
        Pipeline([Rewrite(function=lambda _: None)])("casa")
