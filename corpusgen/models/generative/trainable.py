"""Training batches, loss and export for a generative model."""

from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch.nn.functional import cross_entropy

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.labels import IGNORE_INDEX
from corpusgen.models.generative.input_format import (
    encode_prompt,
    encode_text,
    find_lost_character,
    split_into_segments,
)
from corpusgen.models.generative.restorer import generate_rows
from corpusgen.models.generative.tokenizer_extension import extend_tokenizer
from corpusgen.models.metadata import TrainingConfig
from corpusgen.models.restorer import RestorerOutput
from corpusgen.models.runtimes.batching import batch_indices_by_length, build_model_inputs, pad_sequences
from corpusgen.models.runtimes.generation import GreedyGenerator, TokenIds, load_generative_model
from corpusgen.models.training.data import TrainingData
from corpusgen.models.training.fine_tuning import create_fine_tuning_optimizer, save_pretrained
from corpusgen.models.training.loop import TensorBatch, TrainableModel
from corpusgen.text.batch import Batch

type TrainingExample = tuple[TokenIds, TokenIds]
"""A prompt and its expected response."""


class GenerativeTrainable(TrainableModel):
    """The `generative` kind: a causal or sequence-to-sequence model that is fine-tuned to generate the output row."""

    network: Any

    def __init__(self, data: TrainingData, config: TrainingConfig) -> None:
        self._tuning, self._track = config.tuning, config.track
        network, tokenizer = load_generative_model(self._tuning.base)
        self.network = network.float()
        if tokenizer.eos_token_id is None:
            raise UserError(f"the tokenizer of {self._tuning.base} has no end-of-sequence token; choose another --base")
        characters: set[str] = set()
        for rows in data.train.iter_slices():
            characters.update("".join(rows["clean"].to_list()))
        self._tokenizer = extend_tokenizer(self.network, tokenizer, characters, self._tuning.base)
        self._generator = GreedyGenerator(self.network, self._tokenizer)
        self._is_causal = self._generator.is_causal

    def create_optimizers(self) -> list[torch.optim.Optimizer]:
        return [create_fine_tuning_optimizer((self.network.parameters(), self._tuning.learning_rate))]

    def create_batches(self, rows: Batch, random: np.random.Generator) -> list[TensorBatch]:
        examples = [example for row_examples in self._encode_rows(rows) for example in row_examples]
        lengths = [len(prompt) + len(response) for prompt, response in examples]
        batches = batch_indices_by_length(lengths, self._tuning.batch_tokens)
        random.shuffle(batches)
        return [self._collate_examples([examples[index] for index in batch]) for batch in batches]

    def count_skipped_rows(self, rows: Batch) -> int:
        return self._encode_rows(rows).count([])

    def compute_loss(self, batch: TensorBatch) -> torch.Tensor:
        # Dropout is disabled: it is slow on a CPU, and the noise already differs in each epoch.
        self.network.eval()
        inputs, labels = {name: tensor for name, tensor in batch.items() if name != "labels"}, batch["labels"]
        options = {"logits_to_keep": labels.shape[1]} if self._is_causal else {}
        logits = self.network(**inputs, **options, use_cache=False).logits[:, -labels.shape[1] :]
        return cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORE_INDEX)

    def predict(self, texts: Texts) -> RestorerOutput:
        return generate_rows(self._generator, texts)

    def load_weights(self, directory: Path) -> None:
        """Do nothing. The constructor has loaded every weight, because `directory` is also the base."""

    def export(self, directory: Path) -> list[str]:
        return save_pretrained(directory, self.network, self._tokenizer)

    def _encode_rows(self, rows: Batch) -> list[list[TrainingExample]]:
        """Return each row's examples. A row has none if any segment is too long or cannot be tokenized losslessly."""
        targets = rows.clean if self._track == "normalize" else rows.target
        examples_by_row = []
        for input_text, target_text in zip(rows.input.to_list(), targets.to_list(), strict=True):
            examples = [self._encode_example(*pair) for pair in align_segments(input_text, target_text)]
            valid_examples = [example for example in examples if example]
            examples_by_row.append(valid_examples if len(valid_examples) == len(examples) else [])
        return examples_by_row

    def _encode_example(self, input_text: str, target_text: str) -> TrainingExample | None:
        tokenizer, forced_bos_id = self._tokenizer, self.network.generation_config.forced_bos_token_id
        prompt = encode_prompt(self.network, tokenizer, input_text)
        prefix = [] if self._is_causal or forced_bos_id is None else [forced_bos_id]
        response = [*prefix, *encode_text(tokenizer, target_text), tokenizer.eos_token_id]
        length = (sum if self._is_causal else max)((len(prompt), len(response)))
        is_lossy = find_lost_character(tokenizer, input_text) or find_lost_character(tokenizer, target_text)
        return (prompt, response) if length < self._generator.context_length and not is_lossy else None

    def _collate_examples(self, examples: list[TrainingExample]) -> TensorBatch:
        pad_id, config = self._tokenizer.pad_token_id, self.network.generation_config
        if self._is_causal:
            # Logits are expensive, so none is computed before the start of the earliest response.
            min_length = min(len(prompt) for prompt, _ in examples)
            labels = [[IGNORE_INDEX] * (len(prompt) - min_length) + response for prompt, response in examples]
            inputs = build_model_inputs([prompt + response[:-1] for prompt, response in examples], pad_id)
        else:
            start_id = config.bos_token_id if config.decoder_start_token_id is None else config.decoder_start_token_id
            labels = [response for _, response in examples]
            inputs = build_model_inputs([prompt for prompt, _ in examples], pad_id)
            inputs["decoder_input_ids"] = pad_sequences([[start_id, *label[:-1]] for label in labels], pad_id or 0)
        return inputs | {"labels": pad_sequences(labels, IGNORE_INDEX)}


def align_segments(input_text: str, target_text: str) -> list[tuple[str, str]]:
    """Return each segment of `input_text` with the part of `target_text` that is aligned with it."""
    segments = split_into_segments(input_text)
    opcodes, boundaries = iter(Levenshtein.opcodes(input_text, target_text, score_hint=32)), [0]
    opcode = None
    for boundary in accumulate(map(len, segments[:-1])):
        while opcode is None or opcode.src_end < boundary:
            opcode = next(opcodes)
        boundaries.append(min(opcode.dest_start + boundary - opcode.src_start, opcode.dest_end))
    targets = [target_text[start:end] for start, end in pairwise([*boundaries, len(target_text)])]
    pairs = zip(segments, targets, strict=False)
    return [(segment.strip(), target.strip()) for segment, target in pairs if segment.strip()]
