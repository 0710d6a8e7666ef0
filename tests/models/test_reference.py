import json
import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError, score
from corpusgen.arrays.texts import Texts
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.labels.classes import IS_CANDIDATE
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY
from corpusgen.models.reference.vocabulary import FormTable
from corpusgen.models.spec import load_restorer

ROOT = Path(__file__).parents[2]
WORDS = st.sampled_from(["fata ", "o casa", " ca ", "sa", "ȘI", "ţarã", "in", ". ", "\n", "www.tara.ro/stiri", "7"])
ROWS = st.lists(WORDS | st.text(max_size=3), max_size=12).map(
    lambda parts: unicodedata.normalize("NFC", "".join(parts))
)


def restore_rows(restorer, texts):
    return restorer.restore(Texts.from_strings(texts)).to_list()


def score_restorer(restorer, steps, texts):
    rows = Pipeline(steps, protect=None).batch(texts)
    return score(rows["input"], rows["target"], restore_rows(restorer, rows["input"].to_pylist()))


@pytest.fixture(scope="module")
def held_out(real_data):
    lines = (real_data / "clean" / "ud_rrt_devtest.jsonl").read_bytes().splitlines()
    return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fata mea a cumparat o casa langa casa bunicii.", "Fata mea a cumpărat o casă lângă casa bunicii."),
        ("Spune ca vine ca sa vada sora sa.", "Spune că vine ca să vadă sora sa."),
        ("ROMANIA ESTE O TARA FRUMOASA", "ROMÂNIA ESTE O ȚARĂ FRUMOASĂ"),
        ("Cind sint acasa, maninc piine.", "Cînd sînt acasă, mănînc pîine."),
        ("Aceastã ţarã e şi a ta.", "Această țară e și a ta."),
        (
            "Citeste stirile pe https://exemplu.ro/stiri/in-tara.",
            "Citește știrile pe https://exemplu.ro/stiri/in-tara.",
        ),
        ("A zburat din São Paulo la München.", "A zburat din São Paulo la München."),
    ],
)
def test_reference_uses_context(reference, text, expected):
    assert restore_rows(reference, [text]) == [expected]


def test_reference_accuracy_on_held_out_text(reference, held_out):
    stripped = score_restorer(reference, ["strip"], held_out)
    assert stripped.candidate_accuracy >= 0.995
    assert stripped.unwanted_edit_rate == 0
    assert score_restorer(reference, [], held_out).diacritic_error_rate < 0.0005


@pytest.mark.parametrize("steps", [[{"typos": {"cer": 0.03}}, "strip"], [{"ocr_channel": {"cer": 0.1}}]])
def test_reference_halves_lexicon_errors_under_noise(reference, sentences, steps):
    reference_score, lexicon_score = (
        score_restorer(restorer, steps, sentences[::3]) for restorer in (reference, load_restorer("lexicon"))
    )
    assert reference_score.diacritic_error_rate <= lexicon_score.diacritic_error_rate / 2


def test_training_keys_exclude_held_out_text(held_out, real_data):
    training_index = TrainingRowIndex.from_directory(BUNDLED_MODEL_DIRECTORY)
    assert not training_index.contains_rows(Pipeline().batch(held_out)).any()
    trained_on = (real_data / "clean" / "common_voice_ro.txt").read_text(encoding="utf-8").splitlines()[:500]
    assert training_index.contains_rows(Pipeline().batch(trained_on)).mean() > 0.9
    assert (
        training_index.contains_rows(Pipeline().batch([text.upper().replace("Â", "Î") for text in trained_on])).mean()
        > 0.9
    )


@given(st.lists(ROWS, max_size=5))
def test_restore_is_independent_of_batch(reference, rows):
    assert restore_rows(reference, rows) == [restore_rows(reference, [row])[0] for row in rows]


def test_scores_are_bitwise_independent_of_batch(reference, sentences):
    model = reference.restorer

    def compute_scores(rows):
        texts = Texts.from_strings(rows)
        return model.compute_scores(texts, np.flatnonzero(IS_CANDIDATE[texts.codes]))

    separate_scores = np.concatenate([compute_scores([row]) for row in sentences[:40]])
    assert np.array_equal(compute_scores(sentences[:40]), separate_scores)


def test_long_row_accuracy_matches_sentences(reference, sentences):
    separate, joined = (
        score_restorer(reference, ["strip"], rows) for rows in (sentences[:400], [" ".join(sentences[:400])])
    )
    assert joined.candidate_accuracy > separate.candidate_accuracy - 0.003


def test_sum_weights_matches_plain_implementation():
    random = np.random.default_rng(0)
    keys = np.sort(random.integers(0, 8, 30).astype(np.uint64))
    marks, weights = random.integers(0, 3, (30, 2)), random.integers(0, 9, (2, 30, 3)).astype(np.float32)
    forms, words = (marks[:, 0] + 4 * marks[:, 1]).astype(np.uint64), np.arange(10)
    by_mark, by_word = FormTable(keys, forms, weights).sum_weights(
        words.astype(np.uint64), forms[:10], np.arange(11) * 2, words % 2
    )
    for word in words:
        word_weights = weights[word % 2] * (keys == word)[:, None]
        assert by_word[word].T.tolist() == [
            word_weights.sum(0).tolist(),
            word_weights[forms == forms[word]].sum(0).tolist(),
        ]
        for index, mark in np.ndindex(2, 3):
            assert by_mark[2 * word + index, :, mark].tolist() == word_weights[marks[:, index] == mark].sum(0).tolist()


def test_bundled_model_size_limit():
    assert sum(file.stat().st_size for file in BUNDLED_MODEL_DIRECTORY.iterdir()) < 25_000_000


@pytest.mark.usefixtures("reference")
def test_restore_command_without_torch():
    program = "import sys; sys.modules['torch'] = None; from corpusgen.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "restore"], input=b"Si maine.\r\n", capture_output=True)
    assert (result.stdout, result.stderr) == ("Și mâine.\r\n".encode(), b"")


def test_load_without_onnxruntime_names_python_version(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match=r"needs Python 3\.14"):
        load_restorer("reference")
    assert restore_rows(load_restorer("lexicon"), ["si maine"]) == ["și mâine"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.json", b'"format_version": 2', b'"format_version": 3', "format version 3.*upgrade"),
        ("model.json", b'"kind": "reference"', b'"kind": "future"', "upgrade"),
        ("model.json", b"{", b"", "corrupt"),
        ("counts.parquet", b"PAR1", b"", "counts.parquet is missing or corrupt"),
    ],
)
def test_load_rejects_corrupt_or_newer_model(tmp_path, name, old, new, message):
    file = shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model") / name
    file.write_bytes(file.read_bytes().replace(old, new))
    with pytest.raises(UserError, match=message):
        load_restorer(file.parent)


@pytest.mark.parametrize(
    ("spec", "message"), [("refrence", 'did you mean "reference"'), ("no/such", "not a directory")]
)
def test_load_rejects_unknown_spec(spec, message):
    with pytest.raises(UserError, match=message):
        load_restorer(spec)


def test_format_1_model_gives_its_original_output(tmp_path):
    pytest.importorskip("onnxruntime")
    directory = shutil.copytree(ROOT / "fixtures" / "model-format-1", tmp_path / "model")
    shutil.copy(BUNDLED_MODEL_DIRECTORY / "dictionary.parquet", directory)
    rows = [json.loads(line) for line in (directory / "expected.jsonl").read_bytes().splitlines()]
    outputs = restore_rows(load_restorer(directory, guard=False), [row["input"] for row in rows])
    assert outputs == [row["output"] for row in rows]


@pytest.mark.usefixtures("reference")
def test_first_restore_does_not_import_numba(tmp_path):
    program = "import sys, corpusgen; print(ascii(corpusgen.restore('Maine plecam.')), 'numba' in sys.modules)"
    environment = os.environ | {"CORPUSGEN_CACHE": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert result.stdout == f"{'Mâine plecăm.'!a} False\n"
