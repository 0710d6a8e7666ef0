"""The reference network, in torch. Only training imports it.

The costly layers run once per word, not once per character, and a small head then classifies each candidate. A stored
model holds its network as an ONNX graph, so a change here does not affect stored models.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpusgen.labels.classes import CLASS_COUNT
from corpusgen.models.reference import features
from corpusgen.models.tagging.decoding import ALPHABET_SIZE
from corpusgen.models.training.precision import Float32LSTM

SUFFIX_LENGTH = 3
LETTER_CLASS_COUNT = 33

_WORD_WIDTH, _NGRAM_WIDTH, _CHARACTER_WIDTH = 64, 32, 16
_LSTM_WIDTH, _SUFFIX_WIDTH, _HEAD_WIDTH = 128, 96, 192
_MODEL_WIDTH, _FEED_FORWARD_WIDTH, _HEAD_COUNT, _BLOCK_COUNT = 128, 192, 4, 2
_ATTENTION_RADIUS = 64
_DROPOUT = 0.0
# Columns of `word_ids` whose embeddings are summed: word and stem, suffixes, shape and punctuation, tags.
_COLUMN_GROUPS = ((0, 2), (2, 6), (6, 10), (10, None))
_STEM_COLUMN = 1


class NetworkOutput(NamedTuple):
    scores: Tensor
    """A logit for each choice of each candidate."""
    suffix_states: Tensor
    """For each word, a state computed from its stem and its context, but not from its suffix."""
    word_states: Tensor


class TransformerBlock(nn.Module):
    """Pre-norm self-attention, followed by a gated feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(_MODEL_WIDTH), nn.LayerNorm(_MODEL_WIDTH)
        self.attention_input = nn.Linear(_MODEL_WIDTH, 3 * _MODEL_WIDTH, bias=False)
        self.attention_output = nn.Linear(_MODEL_WIDTH, _MODEL_WIDTH, bias=False)
        self.feed_forward_input = nn.Linear(_MODEL_WIDTH, 2 * _FEED_FORWARD_WIDTH, bias=False)
        self.feed_forward_output = nn.Linear(_FEED_FORWARD_WIDTH, _MODEL_WIDTH, bias=False)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        projected = self.attention_input(self.attention_norm(states))
        heads = projected.reshape(len(attention_bias), -1, 3 * _HEAD_COUNT, _MODEL_WIDTH // _HEAD_COUNT).transpose(1, 2)
        query, key, value = heads.split(_HEAD_COUNT, 1)
        attended = functional.scaled_dot_product_attention(query, key, value, attention_bias)
        states = states + self.dropout(self.attention_output(attended.transpose(1, 2).reshape(-1, _MODEL_WIDTH)))
        gate, hidden = self.feed_forward_input(self.feed_forward_norm(states)).split(_FEED_FORWARD_WIDTH, 1)
        output: Tensor = states + self.dropout(self.feed_forward_output(functional.silu(gate) * hidden))
        return output


class ReferenceNetwork(nn.Module):
    """A BiLSTM and transformer blocks over words, and a classifier over candidates."""

    attention_slopes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(sum(features.WORD_SLOT_COUNTS.values()), _WORD_WIDTH)
        self.ngrams = nn.Embedding(features.NGRAM_SLOT_COUNT, _NGRAM_WIDTH)
        self.characters = nn.Embedding(ALPHABET_SIZE, _CHARACTER_WIDTH)
        for table, deviation in ((self.words, 0.05), (self.ngrams, 0.02), (self.characters, 0.3)):
            nn.init.normal_(table.weight, std=deviation)
        input_width = len(_COLUMN_GROUPS) * _WORD_WIDTH + features.WORD_FEATURE_COUNT
        self.word_input = nn.Linear(input_width, _MODEL_WIDTH)
        self.lstm = Float32LSTM(_MODEL_WIDTH, _LSTM_WIDTH, bidirectional=True)
        self.suffix_context = nn.Linear(2 * _LSTM_WIDTH + _WORD_WIDTH, _SUFFIX_WIDTH)
        self.lstm_output = nn.Linear(2 * _LSTM_WIDTH + _SUFFIX_WIDTH, _MODEL_WIDTH)
        self.blocks = nn.ModuleList(TransformerBlock() for _ in range(_BLOCK_COUNT))
        self.output_norm = nn.LayerNorm(_MODEL_WIDTH)
        self.word_context = nn.Linear(_MODEL_WIDTH + _WORD_WIDTH, _HEAD_WIDTH, bias=False)
        window_width = (2 * features.CONTEXT_RADIUS + 1) * _CHARACTER_WIDTH
        self.local_context = nn.Linear(window_width + _NGRAM_WIDTH + features.CANDIDATE_FEATURE_COUNT, _HEAD_WIDTH)
        self.classifier = nn.Sequential(
            nn.ReLU(), nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH // 2), nn.ReLU(), nn.Linear(_HEAD_WIDTH // 2, CLASS_COUNT)
        )
        self.suffix_classifiers = nn.ModuleList(
            nn.Linear(width, SUFFIX_LENGTH * LETTER_CLASS_COUNT) for width in (_SUFFIX_WIDTH, _MODEL_WIDTH)
        )
        self.dropout = nn.Dropout(_DROPOUT)
        # Attention decays linearly with distance, at a different rate in each head and direction.
        slopes = torch.logspace(-0.4, -1.2, _HEAD_COUNT // 2).repeat(2)
        is_leftward = torch.arange(_HEAD_COUNT) < _HEAD_COUNT // 2
        by_direction = torch.stack([torch.where(is_leftward, 1, 3) * slopes, torch.where(is_leftward, 3, 1) * slopes])
        self.register_buffer("attention_slopes", by_direction[:, :, None, None])

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.compute_outputs(*inputs).scores

    def compute_outputs(
        self,
        word_ids: Tensor,
        word_features: Tensor,
        word_indexes: Tensor,
        characters: Tensor,
        ngrams: Tensor,
        candidate_features: Tensor,
        row_indexes: Tensor | None = None,
        is_masked: Tensor | None = None,
    ) -> NetworkOutput:
        """Compute the candidates' logits, and the word states that the auxiliary losses use.

        Args:
            word_ids: Embedding indexes, of shape (sequences, words, columns).
            word_features: Real-valued features, of shape (sequences, words, features).
            word_indexes: Each candidate's word, counted across sequences.
            characters: The characters around each candidate.
            ngrams: Hashes of the letter n-grams around each candidate.
            candidate_features: Real-valued features of each candidate.
            row_indexes: Each word's row, where a sequence holds several. Attention stays within a row.
            is_masked: The words whose identity, suffixes, tags and features are hidden from the word layers.

        Returns:
            The logits and the states, with the words of all sequences along one axis.
        """
        embedded = self.words(word_ids)
        stems = embedded[:, :, _STEM_COLUMN]
        identities, suffixes, shapes, tags = (embedded[:, :, first:last].sum(2) for first, last in _COLUMN_GROUPS)
        if is_masked is not None:
            identities = torch.where(is_masked[:, :, None], stems, identities)
            suffixes, tags, word_features = (part * ~is_masked[:, :, None] for part in (suffixes, tags, word_features))
        inputs = self.word_input(self.dropout(torch.cat([identities, suffixes, shapes, tags, word_features], 2)))
        recurrent = self.dropout(self.lstm(inputs.transpose(0, 1))[0].transpose(0, 1))
        left = functional.pad(recurrent[:, :, :_LSTM_WIDTH], (0, 0, 1, 0))[:, :-1]
        right = functional.pad(recurrent[:, :, _LSTM_WIDTH:], (0, 0, 0, 1))[:, 1:]
        suffix_states = self.suffix_context(torch.cat([left, right, stems], 2)).relu()
        states = (inputs + self.lstm_output(torch.cat([recurrent, suffix_states], 2))).flatten(0, 1).float()
        attention_bias = self._compute_attention_bias(word_ids.shape[1], row_indexes).to(inputs.dtype)
        for block in self.blocks:
            states = block(states, attention_bias)
        states = self.output_norm(states)
        context = self.word_context(torch.cat([states, identities.flatten(0, 1)], 1))
        local = torch.cat([self.characters(characters).flatten(1), self.ngrams(ngrams).sum(1), candidate_features], 1)
        scores = self.classifier(self.local_context(local) + context.index_select(0, word_indexes))
        return NetworkOutput(scores, suffix_states.flatten(0, 1), states)

    def _compute_attention_bias(self, word_count: int, row_indexes: Tensor | None) -> Tensor:
        """Return the additive attention bias, of shape (sequences, heads, words, words)."""
        positions = torch.arange(word_count, device=self.attention_slopes.device).float()
        distance = positions[None, :] - positions[:, None]
        bias = -(self.attention_slopes[0] * (-distance).relu() + self.attention_slopes[1] * distance.relu())
        bias = bias.masked_fill(distance.abs() > _ATTENTION_RADIUS, -1e4)[None]
        if row_indexes is None:
            return bias
        return torch.where(row_indexes[:, None, :, None] == row_indexes[:, None, None, :], bias, -1e4)
