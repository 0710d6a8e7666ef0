import numpy as np
import polars as pl
import pytest

from corpusgen import Pipeline, UserError, load_restorer, train
from corpusgen.arrays.texts import Texts
from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.models.kinds import KINDS
from corpusgen.models.metadata import CHECKPOINT_FILE, ModelMetadata
from corpusgen.models.restorer import RestorerOutput
from corpusgen.models.training.data import ChunkSampler, TrainingData, join_passages
from tests.models.tiny_bases import read_metadata_without_timings
from tests.small_builds import build_small_dataset

torch = pytest.importorskip("torch")
pytest.importorskip("onnxruntime")

from corpusgen.models.reference import network  # noqa: E402
from corpusgen.models.reference.features import compute_features  # noqa: E402
from corpusgen.models.reference.trainable import ReferenceTrainable  # noqa: E402
from corpusgen.models.training import loop  # noqa: E402

EPOCH_COUNT = 3


@pytest.fixture(scope="module", autouse=True)
def _small_network():
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(KINDS, "reference", KINDS["reference"]._replace(chunk_characters=10_000, passage_fraction=0))
        for name in ("_WORD_WIDTH", "_LSTM_WIDTH", "_SUFFIX_WIDTH", "_NGRAM_WIDTH"):
            patch.setattr(network, name, 32)
        for name, value in {"_MODEL_WIDTH": 64, "_FEED_FORWARD_WIDTH": 64}.items():
            patch.setattr(network, name, value)
        yield
    torch.set_num_threads(thread_count)


def install_spy(patch, method_name, spy):
    original = getattr(ReferenceTrainable, method_name)
    patch.setattr(ReferenceTrainable, method_name, lambda *arguments: spy(*arguments) or original(*arguments))


def compute_torch_scores(model, text):
    features = compute_features(Texts.from_strings([text]), model._vocabulary)
    inputs = map(torch.from_numpy, features.get_inputs(0, len(features.word_ids)).values())
    scores = model.network.eval()(*inputs).numpy(force=True)
    return model.context_model.mix_scores(scores, features), features.candidate_positions


@pytest.fixture(scope="module")
def training_run(_session_dataset, tmp_path_factory):
    """The directory, the trainable model and the noisy chunks of an uninterrupted run."""
    directory, calls = tmp_path_factory.mktemp("model"), []
    with pytest.MonkeyPatch.context() as patch:
        install_spy(patch, "create_batches", lambda model, rows, _: calls.append((model, rows)))
        train("reference", _session_dataset, directory, epochs=EPOCH_COUNT)
    return directory, calls[0][0], [rows for _, rows in calls]


def test_train_loss_decreases(training_run):
    first, second, third = (epoch.loss for epoch in ModelMetadata.from_directory(training_run[0]).history)
    assert first > second > third
    assert third < 0.85 * first


def test_train_applies_new_noise_each_epoch(training_run, small_dataset):
    inputs = {}
    for rows in training_run[2]:
        for clean, noisy in zip(rows.clean.to_list(), rows.input.to_list(), strict=True):
            inputs.setdefault(clean, []).append(noisy)
    assert set(inputs) == set(open_dataset(small_dataset).read("stripped", "train")["clean"].to_pylist())
    assert {len(variants) for variants in inputs.values()} == {EPOCH_COUNT}
    assert np.mean([len(set(variants)) > 1 for variants in inputs.values()]) > 0.7


def test_exported_model_matches_torch_network(training_run, sentences):
    directory, model, _ = training_run
    exported = load_restorer(directory, guard=False)
    for text in ["a", *Pipeline(["strip"]).batch(sentences[::100])["input"].to_pylist()]:
        expected, positions = compute_torch_scores(model, text)
        actual = exported.compute_scores(Texts.from_strings([text]), positions)
        assert np.abs(actual - expected).max() < 0.02 * np.abs(expected).max()


def test_training_keys_cover_train_split_only(training_run, small_dataset):
    index, dataset = TrainingRowIndex.from_directory(training_run[0]), open_dataset(small_dataset)
    assert index.contains_rows(dataset.read("hurried", "train")).all()
    assert not index.contains_rows(dataset.read("hurried", "test")).any()


def test_train_resumed_with_workers_gives_identical_files(
    training_run, small_dataset, tmp_path, monkeypatch, in_process_cli
):
    directory, calls = tmp_path / "model", []

    def interrupt_second_epoch(*_):
        calls.append(None)
        if len(calls) == len(training_run[2]) // EPOCH_COUNT + 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        install_spy(patch, "create_batches", interrupt_second_epoch)
        patch.setattr(loop, "_CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(loop, "_MAX_CHECKPOINT_TIME_FRACTION", float("inf"))
        with pytest.raises(KeyboardInterrupt):
            train("reference", small_dataset, directory, epochs=EPOCH_COUNT)
    with pytest.raises(UserError, match="has not finished"):
        load_restorer(directory)
    arguments = ("train", "reference", small_dataset, "--out", directory, "--epochs", EPOCH_COUNT, "--workers", 2)
    result = in_process_cli(*arguments)
    assert (result.returncode, "Epoch 1 of 3: loss" in result.stderr) == (0, False)
    assert "Epoch 3 of 3: loss" in result.stderr
    assert read_metadata_without_timings(directory) == read_metadata_without_timings(training_run[0])
    assert not (directory / CHECKPOINT_FILE).exists()


def test_train_init_continues_from_trained_model(training_run, small_dataset, tmp_path):
    directory = training_run[0]
    build_small_dataset(tmp_path / "other", limit=150, splits={"train": 0.7, "validation": 0.3})
    metadata = train("reference", tmp_path / "other", tmp_path / "model", epochs=1, init=directory)
    assert metadata.history[0].loss < 0.9 * ModelMetadata.from_directory(directory).history[0].loss
    old_counts, new_counts = (pl.read_parquet(path / "counts.parquet") for path in (directory, tmp_path / "model"))
    assert new_counts["count"].sum() > old_counts["count"].sum()
    initial_rows = open_dataset(small_dataset).read("stripped", "train")
    assert TrainingRowIndex.from_directory(tmp_path / "model").contains_rows(initial_rows).all()


def test_load_weights_moves_embeddings_with_their_words(training_run):
    directory, trained_model, _ = training_run
    rows = pl.DataFrame({"clean": ["care care care pentru"] * 500, "doc_id": "one", "background": False})
    config = ModelMetadata.from_directory(directory).plan.model_copy(update={"dataset_digest": "other"})
    model = ReferenceTrainable(TrainingData(rows, rows), config)
    model.load_weights(directory)
    old_slot, new_slot = (
        compute_features(Texts.from_strings(["pentru"]), item._vocabulary).word_ids[0, 0]
        for item in (trained_model, model)
    )
    assert old_slot != new_slot == 2
    assert torch.allclose(model.network.words.weight[2], trained_model.network.words.weight[old_slot], atol=0.003)


def test_train_rejects_corrupt_checkpoint(tmp_path):
    (tmp_path / CHECKPOINT_FILE).write_bytes(b"PK\x03\x04")
    with pytest.raises(UserError, match=r"checkpoint\.pt is corrupt.*delete it"):
        loop._load_checkpoint(tmp_path / CHECKPOINT_FILE, torch.nn.Linear(1, 1), [])


@pytest.mark.parametrize("track", ["restore", "normalize"])
def test_trainer_retains_best_epoch(tmp_path, sentences, track):
    class DriftingModel(loop.TrainableModel):
        """Its weight increases with every step, and its predictions are correct only after the first epoch."""

        network, weights = torch.nn.Linear(1, 1, bias=False), []
        load_weights = export = None

        def create_optimizers(self):
            return [torch.optim.SGD(self.network.parameters(), lr=1)]

        def create_batches(self, rows, random):
            return [{}]

        def compute_loss(self, batch):
            return -self.network.weight.sum()

        def predict(self, texts):
            self.weights.append(self.network.weight.item())
            return RestorerOutput(Texts.from_strings(sentences[:5]) if len(self.weights) == 1 else texts)

    rows, model = pl.DataFrame({"clean": sentences[:5], "doc_id": "one", "background": False}), DriftingModel()
    loop.Trainer(model, ChunkSampler(rows, 3, 0, 1000), rows, Pipeline(["strip"]), track).run(tmp_path)
    assert model.network.weight.item() == model.weights[0] < model.weights[-1]


def test_background_fraction_decreases_by_epoch():
    rows = pl.DataFrame({"clean": "un rând", "doc_id": "one", "background": np.arange(3000) >= 1000})
    epochs = [np.concatenate(ChunkSampler(rows, 3, 0, 1000).sample_chunks(epoch)) for epoch in range(3)]
    assert [(indexes < 1000).sum() for indexes in epochs] == [1000] * 3
    final_pass = np.concatenate(ChunkSampler(rows, 3, 0, 1000).sample_final_pass())
    assert sorted(final_pass) == list(range(3000))
    assert (final_pass[-1000:] < 1000).sum() > 3 * (final_pass[:1000] < 1000).sum()
    assert [(indexes >= 1000).sum() / 2000 for indexes in epochs] == pytest.approx([0.9, 0.475, 0.05], abs=0.03)


def test_join_passages_preserves_text_within_documents():
    rows = pl.DataFrame({"clean": [*map(str, range(600))], "doc_id": np.arange(600) // 6, "background": False})
    passages = join_passages(rows, 0.3, seed=0)
    assert " ".join(passages["clean"]) == " ".join(rows["clean"])
    for doc_id, text in passages.select("doc_id", "clean").rows():
        assert {int(word) // 6 for word in text.split()} == {doc_id}
    assert len(passages) == pytest.approx(600 - 0.3 * 500, abs=30)


def test_train_preserves_finished_model(training_run, small_dataset, in_process_cli):
    directory = training_run[0]
    modification_times = {path: path.stat().st_mtime_ns for path in directory.iterdir()}
    arguments = ("train", "reference", small_dataset, "--out", directory, "--epochs", EPOCH_COUNT)
    assert in_process_cli(*arguments).returncode == 0
    assert "another seed" in in_process_cli(*arguments, "--seed", 1).stderr
    assert {path: path.stat().st_mtime_ns for path in directory.iterdir()} == modification_times


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["refrence", "small", "--out", "new"], 'did you mean "reference"'),
        (["reference", "small", "--out", "small"], "already holds other files"),
        (["reference", "small", "--out", "new", "--background", "novels"], 'unknown source "novels"'),
        (["reference", "small", "--out", "new", "--background", "corpus"], "must leave some rows"),
        (["reference", "small", "--out", "new", "--init", "small"], "has no model.json"),
        (["bilstm", "small", "--out", "new", "--init", "reference"], "kind reference, expected bilstm"),
        (["bilstm", "small", "--out", "new", "--base", "small"], "--base is only for the kinds encoder, generative"),
        (["encoder", "small", "--out", "new", "--track", "normalize"], 'has no track "normalize"'),
        (["encoder", "small", "--out", "new", "--base", "./absent"], "is not a directory"),
        (["encoder", "small", "--out", "new", "--base", "small"], "cannot be loaded as an encoder"),
        (["generative", "small", "--out", "new", "--learning-rate", "nan"], "between 0 and 1"),
    ],
)
@pytest.mark.usefixtures("small_dataset")
def test_train_rejects_invalid_arguments_before_work(in_process_cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = in_process_cli("train", *arguments)
    assert (result.returncode, message in result.stderr, (tmp_path / "new").exists()) == (2, True, False)


def test_train_rejects_dataset_without_train_split(tmp_path):
    build_small_dataset(tmp_path / "tests", splits={"test": 1}, limit=20)
    with pytest.raises(UserError, match="has no train split"):
        train("reference", tmp_path / "tests", tmp_path / "model")
