"""The reference model versus a multilingual DistilBERT tagger, both in onnxruntime, in float32, on one thread.

The first run downloads DistilBERT. Its tagging head is untrained, which makes no difference to its speed.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, Peer
from benchmarks.prose import load_sentences
from benchmarks.timing import Call
from corpusgen import Pipeline
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import find_word_spans
from corpusgen.models.spec import load_restorer
from corpusgen.models.stream import restore_strings
from corpusgen.system.cache import get_cache_directory
from corpusgen.system.files import replace_atomically

PEER = "distilbert/distilbert-base-multilingual-cased"


def load_distilbert_tagger() -> Callable[[list[str]], None]:
    """Return a function that tokenizes and tags rows in batches of similar length, without writing the marks back."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import onnxruntime
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    from corpusgen.models.runtimes.pretrained_loading import open_pretrained

    tokenizer, file = AutoTokenizer.from_pretrained(PEER), get_cache_directory("benchmarks") / "distilbert.onnx"
    names = ["input_ids", "attention_mask"]
    if not file.exists():
        with open_pretrained(PEER, "a tagger"):
            model = AutoModelForTokenClassification.from_pretrained(PEER, num_labels=16, attn_implementation="eager")
        example = tokenizer(["fata are o masina", "da"], padding=True, return_tensors="pt")
        axes = {name: {0: "rows", 1: "tokens"} for name in names}
        inputs = tuple(example[name] for name in names)
        with warnings.catch_warnings(action="ignore"), replace_atomically(file) as temporary_path:
            torch.onnx.export(model.eval(), inputs, temporary_path, input_names=names, dynamic_axes=axes, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def tag_rows(rows: list[str]) -> None:
        for batch in batched(sorted(rows, key=len), 8, strict=False):
            tokens = tokenizer(list(batch), padding=True, truncation=True, return_tensors="np")
            session.run(None, {name: tokens[name].astype(np.int64) for name in names})

    return tag_rows


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    stripped = Pipeline(["strip"]).batch(load_sentences())["input"].to_pylist()

    def create_call(system: Callable[[list[str]], object], count: int, per_call: int, scale: int) -> Call:
        rows = stripped[: count * scale]
        calls = [list(batch) for batch in batched(rows, per_call, strict=False)]
        return Call(lambda: [*map(system, calls)], len(find_word_spans(Texts.from_strings(rows))[0]))

    tagger = load_distilbert_tagger()
    for name in ("reference", "lexicon"):
        restore = partial(restore_strings, load_restorer(name))
        for interface, per_call in (("a list", len(stripped)), ("one sentence a call", 1)):
            peer = Peer("DistilBERT tagger", create_call(tagger, 100, per_call, 1))
            goals = (10,) if name == "reference" and per_call > 1 else ()
            yield Case(
                f"`{name}`, {interface}", partial(create_call, restore, 100, per_call), peer, goals, "words", rounds=2
            )
