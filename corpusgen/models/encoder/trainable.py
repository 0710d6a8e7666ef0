"""Training batches, loss and export for the encoder tagger."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy

from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.labels.classes import IS_CANDIDATE, encode_classes
from corpusgen.models.encoder.network import HEAD_FILE, EncoderNetwork
from corpusgen.models.metadata import TrainingConfig
from corpusgen.models.restorer import RestorerOutput
from corpusgen.models.tagging.decoding import tag_candidates
from corpusgen.models.training.data import TrainingData
from corpusgen.models.training.fine_tuning import create_fine_tuning_optimizer, save_pretrained
from corpusgen.models.training.loop import TensorBatch, TrainableModel
from corpusgen.text.batch import Batch

_HEAD_LEARNING_RATE = 2e-3


class EncoderTrainable(TrainableModel):
    """The `encoder` kind: a pretrained encoder that is fine-tuned with a new head."""

    network: EncoderNetwork

    def __init__(self, data: TrainingData, config: TrainingConfig) -> None:
        self._tuning = config.tuning
        self.network = EncoderNetwork(self._tuning.base)
        # The embeddings are most of a multilingual model. Freezing them keeps unseen tokens close to similar ones.
        self.network.encoder.get_input_embeddings().requires_grad_(False)

    def create_optimizers(self) -> list[torch.optim.Optimizer]:
        encoder, head = self.network.encoder.parameters(), self.network.head.parameters()
        return [create_fine_tuning_optimizer((encoder, self._tuning.learning_rate), (head, _HEAD_LEARNING_RATE))]

    def create_batches(self, rows: Batch, random: np.random.Generator) -> list[TensorBatch]:
        positions = find_positions(rows.input.codes, IS_CANDIDATE)
        choices = encode_classes(rows.target.codes[positions])
        batches = [
            inputs | {"choices": torch.from_numpy(choices[candidates])}
            for inputs, candidates in self.network.iter_batches(rows.input, positions, self._tuning.batch_tokens)
        ]
        random.shuffle(batches)
        return batches

    def compute_loss(self, batch: TensorBatch) -> torch.Tensor:
        # Dropout is disabled: it is slow on a CPU, and the noise already differs in each epoch.
        self.network.eval()
        inputs = {name: tensor for name, tensor in batch.items() if name != "choices"}
        return cross_entropy(self.network(**inputs), batch["choices"])

    def predict(self, texts: Texts) -> RestorerOutput:
        return RestorerOutput(tag_candidates(texts, self.network.compute_scores))

    def load_weights(self, directory: Path) -> None:
        """Load the head. The constructor has loaded the encoder, because `directory` is also the base."""
        self.network.load_head(directory)

    def export(self, directory: Path) -> list[str]:
        save_file(self.network.head.state_dict(), directory / HEAD_FILE)
        return [HEAD_FILE, *save_pretrained(directory, self.network.encoder, self.network.window_tokenizer.tokenizer)]
