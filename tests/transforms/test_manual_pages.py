"""Runs the examples of docs/writing-a-step.md and docs/your-own-model.md."""

import json
import pickle
import re
import shlex
import sys
from types import ModuleType

import pytest
from typer.testing import CliRunner

from corpusgen import build
from corpusgen.cli.main import app
from corpusgen.dataset.loading import open_dataset
from tests.conftest import ROOT


def find_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(encoding="utf-8"))


def test_step_examples_pass_their_checks():
    text_step, array_step = find_code_blocks("writing-a-step.md", "python")
    assert len([line for line in text_step.splitlines() if line]) < 15
    exec(f"{text_step}\ntest_abbreviate()\n{array_step}", {"__name__": __name__})


def test_local_step_recipe_builds(tmp_path, monkeypatch, sentences):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name, language in (("steps.py", "python"), ("recipe.yaml", "yaml")):
        (tmp_path / name).write_text(find_code_blocks("writing-a-step.md", language)[0], encoding="utf-8")
    (tmp_path / "my_corpus.txt").write_text("\n\n".join(sentences[:300]), encoding="utf-8")
    [command] = find_code_blocks("writing-a-step.md", "sh")
    result = CliRunner().invoke(app, [*shlex.split(command)[1:], "--workers", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert " pt " in " ".join(open_dataset("out/recipe").read("abbreviated", "train")["input"].to_pylist())


@pytest.fixture(scope="module")
def training_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    build("clean", directory / "out" / "clean", limit=60, workers=1, baselines=False)
    return directory


@pytest.fixture
def example_runner(training_directory, monkeypatch):
    """A function that runs the page's first example and the one containing `marker`, and returns their globals."""
    monkeypatch.chdir(training_directory)

    def run_blocks(marker):
        first, *others = find_code_blocks("your-own-model.md", "python")
        [block] = [block for block in others if marker in block]
        monkeypatch.setitem(sys.modules, "manual_example", module := ModuleType("manual_example"))
        exec(first + block.replace('"__main__"', "__name__"), vars(module))
        return module

    return run_blocks


def test_page_has_no_untested_example():
    assert len(find_code_blocks("your-own-model.md", "python")) == 6


def test_datasets_example_gives_same_rows_in_each_form(example_runner):
    example = example_runner("set_transform")
    expected = example.noise.batch(example.texts)
    assert example.by_row.remove_columns("text").to_list() == expected.to_pylist()
    assert example.by_batch.to_list() == example.by_row.to_list()
    assert example.corpus[:] == expected.to_pydict()


def test_span_example_runs(example_runner):
    assert example_runner("map_spans_to_input").entity["start"] == 16


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_loader_is_independent_of_workers_and_varies_by_epoch(example_runner, monkeypatch):
    torch = pytest.importorskip("torch")
    # Forked workers do not import torch again. The default start method differs only in pickling the collate function.
    loader_class = torch.utils.data.DataLoader

    def create_forking_loader(*arguments, num_workers, **options):
        context = "fork" if num_workers else None
        return loader_class(*arguments, num_workers=num_workers, multiprocessing_context=context, **options)

    monkeypatch.setattr(torch.utils.data, "DataLoader", create_forking_loader)
    example = example_runner("DataLoader(")

    def read_batches(epoch, num_workers):
        return [[tensor.tolist() for tensor in batch] for batch in example.create_loader(epoch, num_workers)]

    assert read_batches(0, 0) == read_batches(0, 2)
    first, second = (pickle.loads(pickle.dumps(example.create_loader(epoch).collate_fn)) for epoch in (0, 1))
    assert first(example.texts)[0].tolist() != second(example.texts)[0].tolist()


def test_token_classification_example_trains(example_runner, sentences):
    transformers = pytest.importorskip("transformers")
    letters = sorted(set("".join(sentences)) - {" "})
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{letter}" for letter in letters),
        "sa",
        "##ta",
    ]
    base = "distilbert/distilbert-base-multilingual-cased"
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False, model_max_length=128).save_pretrained(base)
    config = transformers.DistilBertConfig(vocab_size=len(pieces), dim=16, hidden_dim=16, n_layers=1, n_heads=2)
    transformers.DistilBertModel(config).save_pretrained(base)

    example = example_runner("AutoModelForTokenClassification")
    assert example.collator.epoch == 1
    assert {"0", "1", "2"} < set(example.tags)
    assert list(map(len, example.restored)) == list(map(len, example.test["input"]))


def test_seq2seq_example_generates_rows_of_full_length(example_runner):
    transformers = pytest.importorskip("transformers")
    transformers.ByT5Tokenizer().save_pretrained("google/byt5-small")
    config = transformers.T5Config(
        vocab_size=384, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=1, decoder_start_token_id=0
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained("google/byt5-small")

    example = example_runner("Seq2SeqTrainer")
    assert "eval_candidate_accuracy" in json.dumps(example.trainer.state.log_history)
    assert example.arguments.generation_max_length > max(len(text.encode()) for text in example.validation["target"])
