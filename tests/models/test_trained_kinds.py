import shlex
import shutil
import subprocess
import sys
import unicodedata
from functools import cache
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, UPPERCASE
from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.labels.classes import IS_CANDIDATE, UNMARKED
from corpusgen.models.kinds import KINDS
from corpusgen.models.metadata import ModelMetadata, TrainingConfig
from corpusgen.models.restorer import Prediction, get_traits, predict_rows
from corpusgen.models.spec import load_restorer
from corpusgen.models.tagging.decoding import tag_candidates
from corpusgen.models.training.data import TrainingData
from corpusgen.models.training.train import train
from tests.models.tiny_bases import read_metadata_without_timings, save_bases
from tests.test_manual import find_code_blocks

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("onnxruntime")

from safetensors.torch import load_file, save_file  # noqa: E402

from corpusgen.models.bilstm import features  # noqa: E402
from corpusgen.models.encoder.network import EncoderNetwork  # noqa: E402
from corpusgen.models.generative.input_format import MAX_SEGMENT_LENGTH, find_lost_character, split_into_segments  # noqa: E402
from corpusgen.models.generative.restorer import generate_rows  # noqa: E402
from corpusgen.models.generative.tokenizer_extension import extend_tokenizer  # noqa: E402
from corpusgen.models.generative.trainable import GenerativeTrainable, align_segments  # noqa: E402
from corpusgen.models.runtimes.generation import load_generative_model  # noqa: E402
from corpusgen.models.training import loop  # noqa: E402

KIND_BY_BASE = {"bilstm": "bilstm", "bert": "encoder", "roberta": "encoder", "t5": "generative", "gpt2": "generative"}
TAGGERS = ["bilstm", "bert", "roberta"]
EPOCHS, ROWS_PER_EPOCH = 2, 30

FRAGMENTS = st.sampled_from(
    ["fata ", "ȘI", "ţarã", "  ", "\n", "[SEP]", "</s>", "a😀s", "s\u0301\u0308", "stat" * 30, "\0"]
)
ROW = st.lists(FRAGMENTS | st.text(max_size=3), max_size=10).map(
    lambda parts: unicodedata.normalize("NFC", "".join(parts))
)


@pytest.fixture(scope="module", autouse=True)
def _small_chunks():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        for name, kind in KINDS.items():
            patch.setitem(KINDS, name, kind._replace(chunk_characters=1000))
        patch.setattr(loop, "_WARMUP_STEPS", 1)
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def bases(tmp_path_factory, sentences):
    root = tmp_path_factory.mktemp("bases")
    save_bases(root, sentences)
    return root


@pytest.fixture(scope="module")
def trainer(_session_dataset, bases):
    def train_model(name, directory):
        options = {"epochs": EPOCHS, "rows_per_epoch": ROWS_PER_EPOCH, "validation_rows": 2}
        if name != "bilstm":
            options |= {"base": str(bases / name), "learning_rate": 0.01}
        train(
            KIND_BY_BASE[name],
            _session_dataset,
            directory,
            track="normalize" if name == "gpt2" else "restore",
            **options,
        )

    return train_model


@pytest.fixture(scope="module")
def trained_models(trainer, tmp_path_factory):
    """A cached function from a base name to the model directory, the trainable model and the loaded restorer."""

    @cache
    def get_model(name):
        directory, trainables, trainable_class = (
            tmp_path_factory.mktemp(name),
            [],
            resolve_name(KINDS[KIND_BY_BASE[name]].trainable_path),
        )
        with pytest.MonkeyPatch.context() as patch:
            export = trainable_class.export
            patch.setattr(
                trainable_class,
                "export",
                lambda trainable, directory: trainables.append(trainable) or export(trainable, directory),
            )
            trainer(name, directory)
        return directory, trainables[0], load_restorer(directory, guard=False)

    return get_model


def create_generative_trainable(base, sentences, track="restore"):
    rows = pl.DataFrame({"clean": sentences})
    tuning = {"base": str(base), "learning_rate": 0.02, "batch_tokens": 999}
    return GenerativeTrainable(TrainingData(rows, rows), TrainingConfig.model_construct(track=track, **tuning))


def apply_noise(steps, rows):
    noise = Pipeline(steps)
    return noise.apply_steps(noise.create_batch(Texts.from_strings(rows), Texts.from_strings(rows)), seed=0)


@pytest.mark.parametrize("name", KIND_BY_BASE)
def test_training_loss_decreases(trained_models, name):
    first, second = (epoch.loss for epoch in ModelMetadata.from_directory(trained_models(name)[0]).history)
    assert second < 0.95 * first


@pytest.mark.parametrize("name", KIND_BY_BASE)
def test_model_directory_self_contained_with_resource_usage(trained_models, name, bases, _session_dataset):  # noqa: PT019
    directory, trainable, _ = trained_models(name)
    metadata = ModelMetadata.from_directory(directory)
    assert {file.name for file in directory.iterdir()} == {*metadata.files, "model.json"}
    assert {file.suffix for file in directory.iterdir()} <= {".json", ".safetensors", ".onnx", ".parquet"}
    assert len({file.stat().st_mode for file in directory.iterdir()}) == 1
    assert [file.name for file in directory.iterdir() if bytes(bases.parent) in file.read_bytes()] == []
    assert (
        TrainingRowIndex.from_directory(directory)
        .contains_rows(open_dataset(_session_dataset).read("stripped", "train"))
        .all()
    )
    assert metadata.plan.base == (None if name == "bilstm" else name)
    assert metadata.spent.rows == EPOCHS * ROWS_PER_EPOCH < metadata.spent.characters
    assert metadata.spent.parameters == sum(weight.numel() for weight in trainable.network.parameters())
    assert min(metadata.spent.steps, metadata.spent.cpu_seconds) > 0


@pytest.mark.parametrize("name", ["bilstm", "bert", "t5"])
def test_resumed_training_matches_uninterrupted(trained_models, trainer, name, tmp_path, monkeypatch):
    uninterrupted, trainable, _ = trained_models(name)
    calls, create_batches = [], type(trainable).create_batches

    def interrupt_third_call(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return create_batches(*arguments)

    monkeypatch.setattr(type(trainable), "create_batches", interrupt_third_call)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(loop, "_MAX_CHECKPOINT_TIME_FRACTION", float("inf"))
        with pytest.raises(KeyboardInterrupt):
            trainer(name, tmp_path)
    assert (tmp_path / "checkpoint.pt").exists()
    trainer(name, tmp_path)
    assert read_metadata_without_timings(tmp_path) == read_metadata_without_timings(uninterrupted)


def test_resume_rejects_changed_base(trained_models, bases, small_dataset, tmp_path):
    base = shutil.copytree(bases / "roberta", tmp_path / "bert")
    options = {"epochs": EPOCHS, "rows_per_epoch": ROWS_PER_EPOCH, "validation_rows": 2, "learning_rate": 0.01}
    with pytest.raises(UserError, match="another base digest"):
        train("encoder", small_dataset, trained_models("bert")[0], base=str(base), **options)


def get_score_function(restorer):
    return (restorer if hasattr(restorer, "compute_scores") else restorer.network).compute_scores


@pytest.mark.parametrize("name", TAGGERS)
def test_exported_tagger_matches_trainable_in_any_batch(trained_models, name, sentences):
    _, trainable, restorer = trained_models(name)

    def compute_scores(model, rows):
        texts = Texts.from_strings(rows)
        with torch.no_grad():
            return get_score_function(model)(texts, find_positions(texts.codes, IS_CANDIDATE))

    rows = ["a", *sentences[::200]]
    expected, actual = (
        compute_scores(trainable, rows),
        np.concatenate([compute_scores(restorer, [row]) for row in rows]),
    )
    assert np.abs(actual - expected).max() < (0.02 if name == "bilstm" else 1e-4) * np.abs(expected).max()


@pytest.mark.parametrize("name", TAGGERS)
@settings(max_examples=30)
@given(rows=st.lists(ROW, max_size=4))
@example(rows=["", "ţarã " * 500, "\u200b"])
def test_tagger_changes_only_marks(trained_models, name, rows):
    texts, restorer = Texts.from_strings(rows), trained_models(name)[2]
    # A barely trained model rarely predicts a mark, so its negated scores are tested too.
    negated = tag_candidates(texts, lambda *arguments: -get_score_function(restorer)(*arguments))
    for restored in (restorer.restore(texts), negated):
        changed = restored.codes != texts.codes
        assert np.array_equal(restored.offsets, texts.offsets)
        assert IS_CANDIDATE[texts.codes[changed]].all()
        assert np.array_equal(UNMARKED[restored.codes], UNMARKED[texts.codes])
        assert np.array_equal(PROPERTIES[restored.codes] & UPPERCASE, PROPERTIES[texts.codes] & UPPERCASE)


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_encoder_windows_score_each_candidate_once(trained_models, name):
    window_tokenizer, texts = (
        trained_models(name)[1].network.window_tokenizer,
        Texts.from_strings(["", "si  ȚARA, a😀t [SEP] <s> este stat. " * 20, "ta"]),
    )
    positions = find_positions(texts.codes, IS_CANDIDATE)
    windows = window_tokenizer.create_windows(texts, positions)
    assert np.concatenate([window.candidate_indices for window in windows]).tolist() == list(range(len(positions)))
    assert len(windows) > 5
    for window in windows:
        tokens = window_tokenizer.tokenizer.convert_ids_to_tokens(window.tokens)
        assert len(tokens) <= 38
        assert {"[SEP]", "<s>"}.isdisjoint(tokens[1:-1])
        for code, token_index in zip(
            texts.codes[positions[window.candidate_indices]], window.token_indices, strict=True
        ):
            assert chr(code) in tokens[token_index] or tokens[token_index] == "[UNK]" or chr(code) == "Ț"
        distinct_inputs = {
            (token_index, *values) for token_index, values in zip(window.token_indices, window.features, strict=True)
        }
        assert len(distinct_inputs) == len(window.candidate_indices)


def test_bilstm_windows_align_on_long_row(monkeypatch):
    monkeypatch.setattr(features, "_WINDOW_SIZE", 7)
    monkeypatch.setattr(features, "_WINDOW_MARGIN", 2)
    texts = Texts.from_strings(["", "asta este tara ta si a statului", "it"])
    positions = find_positions(texts.codes, IS_CANDIDATE)
    scores = features.compute_scores(lambda ids: ids[:, :, :1].repeat(4, axis=2), texts, positions)
    assert scores[:, 0].tolist() == texts.codes[positions].tolist()


def test_bilstm_inference_without_torch(trained_models):
    program = "import sys; sys.modules['torch'] = None; from corpusgen.cli.main import main; main()"
    command = [sys.executable, "-c", program, "restore", "--model", trained_models("bilstm")[0]]
    result = subprocess.run(command, input=b"Un om.\r\n", capture_output=True)
    assert (result.stdout, result.stderr) == (b"Un om.\r\n", b"")


@pytest.mark.parametrize(
    ("base", "track"),
    [("t5", "restore"), ("gpt2", "restore"), ("byt5", "normalize")],
)
def test_generative_model_memorizes_training_rows(bases, tmp_path, base, track):
    trainable = create_generative_trainable(bases / base, ["Țel\tnou…"], track)
    rows = apply_noise([{"casing": {"rate": 1, "modes": {"upper": 1}}}, "strip"], ["Țel\tnou…", "Și"])
    [batch], [optimizer] = trainable.create_batches(rows, np.random.default_rng(0)), trainable.create_optimizers()
    for _ in range(150):
        optimizer.zero_grad()
        (loss := trainable.compute_loss(batch)).backward()
        optimizer.step()
        if loss < 0.04:
            break

    trainable.export(tmp_path)
    exported = type(trainable._generator).from_pretrained(tmp_path)
    expected = ["ȚEL\tNOU…", " ȘI\n"] if track == "restore" else ["Țel\tnou…", " Și\n"]
    assert generate_rows(exported, Texts.from_strings(["TEL\tNOU…", " SI\n"])).texts.to_list() == expected


def test_generative_model_retains_track(trained_models):
    assert [get_traits(trained_models(name)[2]).track for name in ("t5", "gpt2")] == ["restore", "normalize"]
    assert [
        ModelMetadata.from_directory(trained_models(name)[0]).history[0].cer is None for name in ("t5", "gpt2")
    ] == [True, False]


def test_generative_truncation_or_unknown_character_fails_row(trained_models, monkeypatch):
    restorer = trained_models("t5")[2]
    generator = restorer._generator
    monkeypatch.setattr(generator.network.generation_config, "suppress_tokens", [generator.tokenizer.eos_token_id])
    predictions = predict_rows(restorer, ["da", "da 😀", " "])
    assert [(prediction.text, prediction.failure) for prediction in predictions] == [
        (None, "cut off"),
        (None, "no token for '😀' (U+1F600)"),
        (" ", ""),
    ]


@settings(max_examples=50)
@given(text=st.lists(st.sampled_from([*"ĂÂȘȚşţã…²▁漢 \t\n\xa0<a", "</s>", "<unk>", " și"])).map("".join))
def test_extended_sentencepiece_tokenizer_round_trips(lossless_tokenizer, text):
    assert (
        lossless_tokenizer.decode(lossless_tokenizer.encode(text, split_special_tokens=True), skip_special_tokens=True)
        == text
    )


@pytest.fixture(scope="module")
def lossless_tokenizer(bases, tmp_path_factory):
    network, original = load_generative_model(bases / "t5")
    assert find_lost_character(original, "Ș") == "'Ș' (U+0218)"
    tokenizer, directory = (
        extend_tokenizer(network, original, "▁漢", "t5"),
        tmp_path_factory.mktemp("lossless_tokenizer"),
    )
    assert tokenizer.encode("și de la") == original.encode("și de la")
    network.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return load_generative_model(directory)[1]


def test_extend_tokenizer_rejects_lossy_tokenizer(bases):
    with pytest.raises(UserError, match=r"loses or respaces .*Ă Â Ș Ț"):
        extend_tokenizer(None, transformers.AutoTokenizer.from_pretrained(bases / "bert"), "", "bert")


def test_generative_counts_skipped_rows(bases):
    rows = apply_noise([], ["da", "漢" * 100, "da 😀"])
    assert create_generative_trainable(bases / "gpt2", ["da"]).count_skipped_rows(rows) == 1
    assert create_generative_trainable(bases / "t5", ["da"]).count_skipped_rows(rows) == 2


def test_generative_segments_long_row(trained_models, sentences):
    rows = apply_noise([{"typos": {"cer": 0.03}}], [" ".join(sentences[:60])])
    input_text, target_text = rows.input[0], rows.clean[0]
    pairs = align_segments(input_text, target_text)
    assert " ".join(target for _, target in pairs) == target_text
    assert max(abs(len(segment) - len(target)) for segment, target in pairs) < 10 < len(pairs)

    class CopyingGenerator:
        network, tokenizer = trained_models("t5")[1].network, trained_models("t5")[1]._tokenizer

        def generate(self, prompts, limits):
            return [Prediction(self.tokenizer.decode(prompt, skip_special_tokens=True)) for prompt in prompts]

    for row in (f"  {input_text}\n", "a" * 1000):
        assert max(map(len, split_into_segments(row))) <= MAX_SEGMENT_LENGTH + 2
        assert generate_rows(CopyingGenerator(), Texts.from_strings([row])).to_predictions()[0].text == row


@pytest.mark.parametrize(("kind", "base"), [("encoder", "t5"), ("encoder", "gpt2"), ("generative", "bert")])
def test_train_rejects_base_of_wrong_class(bases, small_dataset, tmp_path, kind, base):
    with pytest.raises(UserError, match="choose"):
        train(kind, small_dataset, tmp_path / "model", base=str(bases / base))
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("base", "removed_prefix"), [("t5", "decoder."), ("gpt2", "transformer.h."), ("bert", "encoder.")]
)
def test_checkpoint_with_missing_weights_rejected(bases, small_dataset, tmp_path, base, removed_prefix):
    path = shutil.copytree(bases / base, tmp_path / "base") / "model.safetensors"
    save_file({key: weight for key, weight in load_file(path).items() if not key.startswith(removed_prefix)}, path)
    with pytest.raises(UserError, match=f"lacks .* such as {removed_prefix}"):
        train(KIND_BY_BASE[base], small_dataset, tmp_path / "model", base=str(path.parent))
    if base != "bert":
        with pytest.raises(UserError, match="would be random"):
            load_restorer(f"hf:{path.parent}")


def test_checkpoint_with_wrong_shape_or_truncated_file_rejected(bases, tmp_path):
    path = shutil.copytree(bases / "t5", tmp_path / "base") / "model.safetensors"
    save_file(load_file(path) | {"encoder.final_layer_norm.weight": torch.ones(3)}, path)
    with pytest.raises(UserError, match=r"such as encoder\.final_layer_norm"):
        load_restorer(f"hf:{path.parent}")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match="cannot be loaded"):
        load_restorer(f"hf:{path.parent}")


def test_encoder_checkpoint_without_pooler_accepted(bases, tmp_path):
    path = shutil.copytree(bases / "bert", tmp_path / "base") / "model.safetensors"
    weights = load_file(path)
    save_file({key: weight for key, weight in weights.items() if not key.startswith("pooler.")}, path)
    embeddings = EncoderNetwork(path.parent).encoder.get_input_embeddings().weight
    assert torch.equal(embeddings, weights["embeddings.word_embeddings.weight"])


def test_training_manual_examples(in_process_cli, bases, tmp_path, monkeypatch):
    """Run the examples with tiny local bases and fewer rows."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Si maine e o zi.\n", encoding="utf-8")
    for line in "".join(find_code_blocks("docs/training.md", "sh")).splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        if arguments[0] == "train":
            arguments += ["--rows-per-epoch", 4, "--validation-rows", 1, "--epochs", 1]
        if "network" in line:
            arguments += ["--base", bases / {"encoder": "bert", "generative": "t5"}[arguments[1]]]
        result = in_process_cli(*arguments)
        assert result.returncode == 0, result.stderr
