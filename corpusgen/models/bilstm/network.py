"""The BiLSTM as a torch module. Only training imports it."""

import torch
from torch import Tensor, nn

from corpusgen.labels.classes import CLASS_COUNT
from corpusgen.models.bilstm.features import LETTER_EMBEDDING_COUNT, WORD_COLUMN, WORD_EMBEDDING_COUNT
from corpusgen.models.training.precision import Float32LSTM

_LETTER_SIZE, _WORD_SIZE, _STATE_SIZE, _HEAD_SIZE = 32, 32, 128, 128


class BiLSTMNetwork(nn.Module):
    """Two bidirectional LSTM layers with a residual connection. The attribute names are checkpoint keys."""

    def __init__(self) -> None:
        super().__init__()
        self.letters = nn.Embedding(LETTER_EMBEDDING_COUNT, _LETTER_SIZE)
        self.words = nn.Embedding(WORD_EMBEDDING_COUNT, _WORD_SIZE)
        # A word that is absent from the training data must have a neutral embedding.
        nn.init.zeros_(self.words.weight)
        self.lower = Float32LSTM(_LETTER_SIZE + _WORD_SIZE, _STATE_SIZE, bidirectional=True)
        self.upper = Float32LSTM(2 * _STATE_SIZE, _STATE_SIZE, bidirectional=True)
        self.choice = nn.Sequential(
            nn.Linear(2 * _STATE_SIZE, _HEAD_SIZE), nn.ReLU(), nn.Linear(_HEAD_SIZE, CLASS_COUNT)
        )

    def forward(self, ids: Tensor) -> Tensor:
        """Map ids of shape (characters, sequences, 3) to scores of shape (characters, sequences, choices)."""
        return self.choice(self.compute_states(ids))  # type: ignore[no-any-return]

    def compute_states(self, ids: Tensor) -> Tensor:
        """Return the hidden state of each character."""
        embeddings = [self.letters(ids[:, :, :WORD_COLUMN]).sum(2), self.words(ids[:, :, WORD_COLUMN])]
        lower_states = self.lower(torch.cat(embeddings, 2))[0]
        return lower_states + self.upper(lower_states)[0]  # type: ignore[no-any-return]
