import pickle
import random
from dataclasses import asdict

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.arrays.texts import Texts
from corpusgen.text.invariants import find_row_violations
from corpusgen.text.schema import ROW_SCHEMA
from corpusgen.transforms import Casing, Nlpaug, OldOrthography, OneOf, PartialStrip, Strip, Substitutes, Tally, Typos
from tests.rules import assert_protection_preserved, assert_valid_row

rates = st.sampled_from([0.0, 0.2, 0.7, 1.0])
simple_steps = st.one_of(
    st.builds(Strip, p=rates),
    st.builds(PartialStrip, rate=rates, mode=st.sampled_from(["word", "char", "writers"])),
    st.builds(PartialStrip, letters=st.just("îș")),
    st.builds(Substitutes, rate=rates),
    st.builds(Typos, cer=rates, p=rates, layout=st.sampled_from(["programmers", "primary", "legacy", "us", "phone"])),
    st.builds(Casing, rate=rates),
    st.sampled_from([Nlpaug(augmenter=kind, rate=0.8) for kind in ("keyboard", "ocr", "insert", "swap", "delete")]),
)
steps = st.builds(
    lambda first, rest: first + rest,
    st.lists(st.builds(OldOrthography, norm=st.sampled_from([1953, 1965]), rate=rates), max_size=1),
    st.lists(
        simple_steps | st.builds(OneOf, st.lists(st.lists(simple_steps, max_size=2), min_size=1, max_size=2)),
        max_size=4,
    ),
)
WORDS = ["Când", "sunt", "față", "ŞI", "Târgu Mureș", "https://a.ro/știri", "`ș`", "Straße", "İ", "s\u0326", " ", ", "]
texts = st.lists(st.lists(st.text(max_size=4) | st.sampled_from(WORDS), max_size=12).map(" ".join), max_size=5)


def snapshot_global_generators():
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


@settings(max_examples=300)
@given(texts, steps, st.integers(), st.booleans())
def test_pipeline_preserves_invariants_for_any_steps(rows, steps, seed, protected):
    options = {} if protected else {"protect": None}
    pipeline, before = Pipeline(steps, seed=seed, **options), snapshot_global_generators()
    table = pipeline.batch(rows, tally=Tally())
    assert snapshot_global_generators() == before
    assert table.schema == ROW_SCHEMA
    assert find_row_violations(table) == []
    for row, unmodified in zip(table.to_pylist(), Pipeline(**options).batch(rows).to_pylist(), strict=True):
        assert_valid_row(row)
        assert_protection_preserved(row, unmodified)
    assert pipeline.batch(rows[::-1]).to_pylist() == table.to_pylist()[::-1]
    assert [asdict(pipeline(text)) for text in rows] == table.to_pylist()


@settings(max_examples=200)
@given(texts, texts, st.booleans())
def test_observed_preserves_invariants_for_any_pair(rows, fragments, protected):
    options = {} if protected else {"protect": None}
    noisy = [text[:9].upper() + "".join(fragments[:1]) + text[12:].replace("â", "î") for text in rows]
    table = Pipeline(["observed"], **options).batch(rows, noisy=noisy)
    assert find_row_violations(table) == []
    for row, unmodified in zip(table.to_pylist(), Pipeline(**options).batch(rows).to_pylist(), strict=True):
        assert_protection_preserved(row, unmodified)


@pytest.mark.parametrize(
    "step",
    [Strip(), PartialStrip(), Substitutes(rate=1), Typos(cer=0.3), Casing(rate=1), OldOrthography(), Nlpaug(rate=1)],
    ids=lambda step: step.name,
)
def test_step_preserves_invariants_on_edge_cases(step, cases):
    rows = [case["text"] for case in cases("awkward.jsonl")]
    canonical = Pipeline().batch(rows)
    assert canonical["input"] == canonical["target"] == canonical["clean"]
    for seed in range(20):
        for row, unmodified in zip(Pipeline([step], seed).batch(rows).to_pylist(), canonical.to_pylist(), strict=True):
            assert_valid_row(row)
            assert_protection_preserved(row, unmodified)
    rate_field = next(name for name in ("cer", "rate", "p") if name in type(step).model_fields)
    assert Pipeline([step.model_copy(update={rate_field: 0.0})]).batch(rows) == canonical


def test_batch_accepts_column_types_across_chunks(sentences):
    pipeline, rows = Pipeline([Typos(), Strip()], seed=1), sentences * 4
    table = pipeline.batch(rows)
    assert table["input"].num_chunks > 1
    assert table[: len(sentences)] == table[-len(sentences) :]
    assert pipeline.batch(pa.array(rows)) == pipeline.batch(pl.Series(rows)) == table


def test_batch_accepts_integer_doc_ids():
    assert Pipeline().batch(["a", "b"], doc_id=[7, 8])["doc_id"].to_pylist() == ["7", "8"]


def test_batch_seed_overrides_pipeline_seed(sentences):
    pipeline = Pipeline([Typos()], seed=1)
    assert (
        pipeline.batch(sentences, seed=2) == Pipeline([Typos()], seed=2).batch(sentences) != pipeline.batch(sentences)
    )


def test_common_step_prefix_gives_same_noise(sentences):
    typed = Pipeline([Typos(cer=0.1)]).batch(sentences)
    stripped = Pipeline([Typos(cer=0.1), Strip()]).batch(sentences)
    assert typed["target"] == stripped["target"]


def test_prefix_cache_preserves_rows_and_statistics(sentences):
    pipelines = [Pipeline(steps) for steps in ([Typos()], [Typos(), Strip()], [Typos(cer=0.2), Strip()])]
    batch, prefix_cache = Pipeline().create_batch(Texts.from_strings(sentences)), {}
    for pipeline in pipelines:
        uncached, cached = Tally(), Tally()
        assert (
            pipeline.apply_steps(batch, uncached).input.to_list()
            == pipeline.apply_steps(batch, cached, prefix_cache).input.to_list()
        )
        assert uncached == cached == Tally.from_report(uncached.report())
    assert len(prefix_cache) == 4


def test_p_and_one_of_sample_expected_row_fractions():
    rows = [f"țară {number}" for number in range(20_000)]
    step = OneOf([{"weight": 3, "steps": [Strip()]}, [Casing(rate=1, modes="upper")]], p=0.8)
    words = [text[:4] for text in Pipeline([step]).batch(rows)["input"].to_pylist()]
    assert [words.count(word) / len(rows) for word in ("țară", "tara", "ȚARĂ")] == pytest.approx(
        [0.2, 0.6, 0.2], abs=0.01
    )


@pytest.mark.parametrize("steps", [[Strip(), OldOrthography()], [OneOf([[Typos()], []]), OneOf([[OldOrthography()]])]])
def test_old_orthography_rejected_after_mark_altering_step(steps):
    with pytest.raises(UserError, match="put it before"):
        Pipeline(steps)


def test_protect_accepts_none_and_mapping():
    text = "Vezi www.a.ro/știri la Brașov"
    assert Pipeline([Strip()], protect=None)(text).input == "Vezi www.a.ro/stiri la Brasov"
    assert Pipeline(["strip"], protect={"frozen": ["url", "name"]})(text).input == text


def test_pipeline_supports_pickle_comparison_and_copy():
    pipeline = Pipeline([Typos(cer=0.5, mix="deletion")])
    row = pipeline("o propoziție oarecare")
    assert pickle.loads(pickle.dumps(pipeline))("o propoziție oarecare") == row
    assert pipeline.steps[0] == Typos(cer=0.5, mix="deletion")
    doubling = pipeline.steps[0].model_copy(update={"mix": {"doubling": 1.0}})
    assert len(Pipeline([doubling])(row.clean).input) > len(row.clean) > len(row.input)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pipeline()(["a"]), "use .batch"),
        (lambda: Pipeline().batch("a"), "one string"),
        (lambda: Pipeline().batch(["a", None]), "row 1 of texts is null"),
        (lambda: Pipeline().batch(["a"], doc_id=["1", "2"]), "doc_id has 2 rows"),
        (lambda: Pipeline().batch({"text": ["a"]}), "dict"),
        (lambda: Pipeline(Strip()), "list of steps"),
        (lambda: Pipeline(["stirp"]), r'steps\[0\]: unknown step "stirp"; did you mean "strip"'),
        (lambda: Pipeline([{"typos": {"ser": 0.1}}]), 'typos: unknown parameter "ser"; did you mean "cer"'),
        (lambda: Pipeline([{"typos": {"cer": 2}}]), "typos.cer: must be less than or equal to 1, got 2"),
        (lambda: Pipeline([Strip]), r"write Strip\(\)"),
        (lambda: Pipeline(seed="1"), "seed must be an integer, got '1'"),
        (lambda: Pipeline(protect={"frozn": []}), 'unknown parameter "frozn"; did you mean "frozen"'),
        (lambda: OneOf("strip"), "OneOf.choices"),
    ],
)
def test_pipeline_invalid_argument_raises_user_error(call, message):
    with pytest.raises(UserError, match=message):
        call()
