import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline
from corpusgen.arrays.texts import Texts
from corpusgen.text.apply import TransformError, apply_edits, filter_permitted_edits
from corpusgen.text.edits import INSERT_AFTER, RESPELL, Edits
from corpusgen.text.serialization import build_row, build_table
from corpusgen.transforms import Strip
from tests.rules import assert_protection_preserved, assert_valid_row


def apply_to_text(text, *steps):
    batch = Pipeline().create_batch(Texts.from_strings([text]))
    for index, edits in enumerate(steps):
        edits = edits.propose(batch, None) if isinstance(edits, Strip) else edits
        batch = apply_edits(batch, filter_permitted_edits(batch, edits, "test"), f"step{index}")
    return build_row(batch)


@pytest.mark.parametrize(
    ("clean", "steps", "expected_input", "expected_target"),
    [
        ("fața", [Strip()], "fata", "fața"),
        ("țară", [Edits.replace([0, 3], [ord("ţ"), ord("ã")])], "ţarã", "țară"),
        ("fața", [Strip(), Edits.recase(range(4), [*map(ord, "FATA")])], "FATA", "FAȚA"),
        ("fața", [Edits.delete([1]), Strip()], "fta", "fța"),
        ("față", [Edits.replace([1], "s"), Strip()], "fsta", "fsță"),
        ("față", [Strip(), Edits.swap([2])], "faat", "faăț"),
        ("casa", [Edits.replace([1, 3], ["4", "ă"])], "c4să", "c4sa"),
        ("casa", [Edits.replace([3], "ă")], "casă", "casa"),
        ("când sunt", [Edits.respell([1, 6], "î"), Strip()], "cind sint", "cînd sînt"),
        ("și", [Edits.spell_out([0], "sh")], "shi", "shi"),
        ("de", [Edits.replace([0], "ş") + Edits.insert_after([1], "ă")], "şeă", "sea"),
    ],
)
def test_apply_edits_derives_target(clean, steps, expected_input, expected_target):
    row = apply_to_text(clean, *steps)
    assert (row.input, row.target, row.clean) == (expected_input, expected_target, clean)


def test_edit_range_records_last_step():
    row = apply_to_text("abcdef", Edits.delete([1, 4]), Edits.replace([1], "x"))
    assert row.edits == [
        {"start": 1, "end": 2, "clean_start": 1, "clean_end": 3, "step": "step1"},
        {"start": 3, "end": 3, "clean_start": 4, "clean_end": 5, "step": "step0"},
    ]


def test_edit_range_omitted_when_reverted():
    assert apply_to_text("mere", Edits.delete([1]), Edits.insert_after([0], "e")).edits == []


def test_frozen_span_border_preserved():
    text = "pe www.a.ro, azi"
    everywhere = np.arange(len(text))
    assert apply_to_text(text, Edits.delete(everywhere)).input == " www.a.ro, "
    assert apply_to_text(text, Edits.insert_after(everywhere, "x")).input == "pxex www.a.ro, axzxix"


def test_name_span_permits_only_mark_edits():
    assert apply_to_text("la Brașov", Edits.replace(range(3, 9), "s")).input == "la Brasov"


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        (Edits.delete([4]), "outside"),
        (Edits.delete([-1]), "outside"),
        (Edits.swap([3]), "outside"),
        (Edits.swap([0]) + Edits.delete([1]), "two replacements"),
        (Edits.insert_after([0], "\u0326"), "combining"),
        (Edits.replace([0], [0x110000]), "cannot stand alone"),
    ],
)
def test_filter_rejects_invalid_edits(edits, cause):
    with pytest.raises(TransformError, match=cause):
        apply_to_text("sare", edits)


FRAGMENTS = ["țară", "Ștefan Popa", " ", " ", ", ", "www.a.ro/ș", "`x`", "q\u0301", "\r\n", "👨‍👩‍👧", "İ", "ã", "aa"]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join), max_size=4), st.integers(0, 2**32))
def test_random_edits_produce_valid_rows(texts, seed):
    random = np.random.default_rng(seed)
    initial_batch = batch = Pipeline().create_batch(Texts.from_strings(texts))
    for _ in range(4):
        size = len(batch.input.codes)
        inner = np.setdiff1d(np.arange(size), batch.input.offsets - 1)[random.integers(2) :: 2]
        positions = random.permutation(inner)[: len(inner) // 2]
        operations = random.choice([op for op in range(INSERT_AFTER + 1) if op != RESPELL], len(positions)).astype(
            np.uint8
        )
        edits = Edits(positions, operations, random.choice(Texts.from_strings(["aăȘşIixX -"]).codes, len(positions)))
        batch = apply_edits(batch, filter_permitted_edits(batch, edits, "test"), "test")
    for row, unmodified_row in zip(build_table(batch).to_pylist(), build_table(initial_batch).to_pylist(), strict=True):
        assert_valid_row(row)
        assert_protection_preserved(row, unmodified_row)
