"""Training batches, loss and export for the BiLSTM."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import find_positions, mark_group_starts
from corpusgen.arrays.texts import Texts
from corpusgen.labels import IGNORE_INDEX
from corpusgen.labels.classes import IS_CANDIDATE, encode_classes
from corpusgen.models.bilstm.features import WORD_COLUMN, compute_scores, encode_characters, map_to_encoded_indices
from corpusgen.models.bilstm.network import BiLSTMNetwork
from corpusgen.models.metadata import TrainingConfig
from corpusgen.models.restorer import RestorerOutput
from corpusgen.models.runtimes.onnx_session import NETWORK_FILE
from corpusgen.models.tagging.decoding import CandidateScores, tag_candidates
from corpusgen.models.training.data import TrainingData
from corpusgen.models.training.loop import TensorBatch, TrainableModel
from corpusgen.models.training.onnx_export import export_onnx, load_onnx_weights
from corpusgen.text.batch import Batch

_BATCH_SEQUENCES, _SEQUENCE_LENGTH = 24, 128
_WORD_DROPOUT = 0.2
_LEARNING_RATE, _WORD_LEARNING_RATE, _WEIGHT_DECAY = 5e-3, 3e-2, 0.03


class BiLSTMTrainable(TrainableModel):
    """The `bilstm` kind, trained from random weights."""

    network: BiLSTMNetwork

    def __init__(self, data: TrainingData, config: TrainingConfig) -> None:
        self.network = BiLSTMNetwork()

    def create_optimizers(self) -> list[torch.optim.Optimizer]:
        word_weight = self.network.words.weight
        other_weights = [weight for weight in self.network.parameters() if weight is not word_weight]
        groups: list[dict[str, Any]] = [{"params": other_weights}, {"params": [word_weight], "lr": _WORD_LEARNING_RATE}]
        return [torch.optim.AdamW(groups, _LEARNING_RATE, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)]

    def create_batches(self, rows: Batch, random: np.random.Generator) -> list[TensorBatch]:
        """Concatenate the rows and split them into fixed-length sequences, which avoids padding."""
        ids, positions = encode_characters(rows.input), find_positions(rows.input.codes, IS_CANDIDATE)
        choices = np.full(len(ids), IGNORE_INDEX)
        choices[map_to_encoded_indices(rows.input, positions)] = encode_classes(rows.target.codes[positions])
        word_indices = mark_group_starts(ids[:, WORD_COLUMN]).cumsum()
        ids[random.random(word_indices[-1] + 1)[word_indices] < _WORD_DROPOUT, WORD_COLUMN] = 0
        padding = (0, -len(ids) % _SEQUENCE_LENGTH)
        sequences = {
            "ids": np.pad(ids, (padding, (0, 0))).reshape(-1, _SEQUENCE_LENGTH, ids.shape[1]),
            "choices": np.pad(choices, padding, constant_values=IGNORE_INDEX).reshape(-1, _SEQUENCE_LENGTH),
        }
        order = random.permutation(len(sequences["ids"]))
        return [
            {name: torch.from_numpy(array[indices]).transpose(0, 1) for name, array in sequences.items()}
            for indices in np.array_split(order, -(-len(order) // _BATCH_SEQUENCES))
            if (sequences["choices"][indices] != IGNORE_INDEX).any()
        ]

    def compute_loss(self, batch: TensorBatch) -> torch.Tensor:
        is_labeled = batch["choices"] != IGNORE_INDEX
        states = self.network.compute_states(batch["ids"])[is_labeled]
        return cross_entropy(self.network.choice(states), batch["choices"][is_labeled])

    def predict(self, texts: Texts) -> RestorerOutput:
        return RestorerOutput(tag_candidates(texts, self.compute_scores))

    def compute_scores(self, texts: Texts, positions: Positions) -> CandidateScores:
        """Return the scores of the candidates at `positions`."""
        device = self.network.words.weight.device
        return compute_scores(
            lambda ids: self.network(torch.from_numpy(ids).to(device)).numpy(force=True), texts, positions
        )

    def load_weights(self, directory: Path) -> None:
        load_onnx_weights(self.network, directory / NETWORK_FILE)

    def export(self, directory: Path) -> list[str]:
        example_inputs = {"ids": encode_characters(Texts.from_strings(["fata are o masina"]))[:, None]}
        export_onnx(self.network, example_inputs, {"ids": {0: "characters"}}, directory / NETWORK_FILE)
        return [NETWORK_FILE]
