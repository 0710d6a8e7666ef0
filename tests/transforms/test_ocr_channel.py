import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.arrays.texts import Texts
from corpusgen.ocr.channel.fitting import fit_channel_counts
from corpusgen.ocr.channel.model import ChannelModel
from corpusgen.ocr.channel.ngram_trie import CONTEXTS, NgramTrie
from corpusgen.testing import check_transform
from corpusgen.text.apply import apply_edits, filter_permitted_edits
from corpusgen.transforms import OcrChannel, Tally
from tests.rules import assert_protection_preserved, assert_valid_row


@pytest.fixture
def fitted_pipeline_factory(tmp_path):
    def create_pipeline(pairs, cer):
        (tmp_path / "channel.json").write_text(fit_channel_counts(pairs)[0].to_json(), encoding="utf-8")
        return Pipeline([OcrChannel(cer=cer, model=tmp_path / "channel.json")], protect=None)

    return create_pipeline


def count_outputs(pipeline, text, seeds=300):
    return Counter(pipeline(text, seed=seed).input for seed in range(seeds))


def test_channel_passes_check_transform():
    check_transform(OcrChannel())


@pytest.mark.parametrize("cer", [0, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("length", [12, None])
def test_channel_meets_rate_on_long_and_short_rows(sentences, cer, length):
    tally = Tally()
    for seed in range(8):
        Pipeline([OcrChannel(cer=cer)]).batch([text[-(length or 0) :] for text in sentences], seed=seed, tally=tally)
    assert tally.report()[0]["realised"] == pytest.approx(cer, rel=0.07)


def test_channel_preserves_invariants_and_whitespace_on_edge_cases(cases):
    texts = [case["text"] for case in cases("awkward.jsonl") + cases("spans.jsonl")]
    unmodified = Pipeline().batch(texts).to_pylist()
    assert Pipeline([OcrChannel(cer=0)]).batch(texts).to_pylist() == unmodified
    for seed in range(20):
        for row, before in zip(Pipeline([OcrChannel(cer=0.3)], seed).batch(texts).to_pylist(), unmodified, strict=True):
            assert_valid_row(row)
            assert_protection_preserved(row, before)
            assert re.findall(r"[^\S ]", row["input"]) == re.findall(r"[^\S ]", row["clean"])
            assert bool(row["input"]) == bool(row["clean"])


def test_channel_outputs_no_double_or_boundary_spaces(sentences):
    for text in Pipeline([OcrChannel(cer=0.3)]).batch(sentences)["input"].to_pylist():
        assert text == " ".join(text.split())


def test_bundled_channel_reproduces_tesseract_confusions():
    pipeline = Pipeline([OcrChannel(cer=0.1)])
    assert {"iama", "iarnă"} <= count_outputs(pipeline, "iarna", 3000).keys()
    assert {"țin", "ţin", "tin"} <= count_outputs(pipeline, "țin").keys()
    assert {"în", "in"} <= count_outputs(pipeline, "în").keys()


def test_channel_runs_without_tesseract_and_reports_simulation(monkeypatch):
    monkeypatch.setenv("PATH", "")
    [entry] = Pipeline([OcrChannel()]).prepare()
    assert entry["simulated"] is True
    assert len(entry["model_sha256"]) == 64
    assert Pipeline([OcrChannel()])("o propoziție destul de lungă ca să aibă greșeli").edits


def test_fit_learns_multi_character_confusions(fitted_pipeline_factory):
    pipeline = fitted_pipeline_factory([("iarna", "iama"), ("lume", "lurne"), ("doi pe", "doipe"), ("ou", "„ou")], 0.3)
    assert count_outputs(pipeline, "corn").keys() == {"corn", "com", "c„orn"}
    assert count_outputs(pipeline, "am").keys() == {"am", "arn"}
    assert count_outputs(pipeline, "de el").keys() == {"de el", "deel"}


def test_fit_learns_confusion_context(fitted_pipeline_factory):
    outputs = count_outputs(fitted_pipeline_factory([("apărută", "apăruta")] * 500, 0.05), "măsură")
    assert outputs["măsura"] > 10 * max(outputs["masură"], 1)


def test_channel_samples_rules_by_count(fitted_pipeline_factory):
    outputs = count_outputs(fitted_pipeline_factory([("bec", "boc")] * 300 + [("bec", "bcc")] * 100, 0.3), "bec", 1500)
    assert outputs["boc"] / outputs["bcc"] == pytest.approx(3, rel=0.2)


def test_channel_adds_cedillas_outside_budget(fitted_pipeline_factory):
    outputs = count_outputs(fitted_pipeline_factory([("și ea", "şi ca"), ("și el", "și cl")], 0.001), "șaua")
    assert outputs["şaua"] == pytest.approx(150, abs=30)


def test_fit_recovers_clumping(sentences):
    batch = Pipeline(protect=None).create_batch(Texts.from_strings(sentences))
    channel = ChannelModel(
        fit_channel_counts((text, text.replace("e", "c").replace("a", "o")) for text in sentences)[0]
    )
    for clumping in (0.0, 4.0):
        noisy = apply_edits(
            batch,
            filter_permitted_edits(batch, channel.sample_edits(batch, batch.create_random(5), 0.03, clumping), ""),
            "",
        )
        assert fit_channel_counts(zip(sentences, noisy.input.to_list(), strict=True))[0].clumping == pytest.approx(
            clumping, abs=1
        )


@given(st.lists(st.text("aB1 .", min_size=1, max_size=3), min_size=1), st.lists(st.text("aB1 .x", max_size=8)))
def test_trie_matches_naive_search(ngrams, rows):
    def classify_character(character):
        return {"": "_", " ": "_", "B": "A", "1": "0", ".": "."}.get(character, "a")

    trie = NgramTrie(ngrams)
    expected = [
        (trie.nodes[ngram], classify_character(row[:index][-1:]) + classify_character(row[index + length :][:1]))
        if len(ngram := row[index : index + length]) == length and ngram in trie.nodes
        else None
        for row in rows
        for index in range(len(row))
        for length in (1, 2, 3)
    ]
    nodes, contexts = np.divmod(trie.match_ngrams(Texts.from_strings(rows)).ravel(), len(CONTEXTS))
    assert [(node, CONTEXTS[index]) if node else None for node, index in zip(nodes, contexts, strict=True)] == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "novelty": 1}, "has format 2; .* upgrade"),
        ({"sources": {}}, "is not a channel .sources"),
        ({"sources": {"a": {"seen": {}, "read_as": {"\n": {}}}}}, "is not a channel .sources/a/read_as"),
    ],
)
def test_invalid_or_newer_channel_file_raises_user_error(tmp_path, change, message):
    (tmp_path / "custom.json").write_text(json.dumps(fit_channel_counts([("ea", "ca")])[0].model_dump() | change))
    with pytest.raises(UserError, match=f"custom.json {message}"):
        OcrChannel(model=tmp_path / "custom.json").prepare()


def test_channel_format_1_loads(tmp_path):
    (tmp_path / "old.json").write_text(
        '{"format":1,"origin":"","characters":2,"cer":0.5,"clumping":0.0,"cedillas":{},"sources":{\n'
        '"e":{"seen":{"_a":1},"read_as":{"c":{"_a":1}}}\n}}\n'
    )
    assert count_outputs(Pipeline([OcrChannel(model=tmp_path / "old.json")]), "ea", 50).keys() == {"ea", "ca"}
