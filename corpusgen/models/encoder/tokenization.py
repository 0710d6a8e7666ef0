"""Tokenization into windows, with each candidate mapped to its token by offset, so that nothing is decoded.

Stored models depend on this exact encoding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts
from corpusgen.models.runtimes.batching import build_model_inputs
from corpusgen.models.tagging.decoding import ALPHABET_SIZE, CHARACTER_IDS, iter_windows

CONTEXT_RADIUS = 3
"""The number of characters on each side of a candidate that the head receives."""
_TOKEN_OFFSET_COUNT = 16
FEATURE_COUNT = 2 * CONTEXT_RADIUS + 3
FEATURE_EMBEDDING_COUNT = ALPHABET_SIZE + 2 * _TOKEN_OFFSET_COUNT

_MAX_WINDOW_TOKENS = 256


@dataclass(frozen=True)
class TokenWindow:
    """The tokens of a row, or of one window of a long row."""

    tokens: list[int]
    candidate_indices: Positions
    """The candidates that this window scores, as indices into the caller's positions."""
    token_indices: Positions
    """The index in `tokens` of each candidate's token."""
    features: Positions
    """Each candidate's neighboring characters and offsets in its token, which distinguish a token's candidates."""


class WindowTokenizer:
    """Splits rows into token windows that fit an encoder's context."""

    def __init__(self, tokenizer: Any, config: Any) -> None:
        self.tokenizer = tokenizer
        probe = tokenizer("a")
        text_indices = [index for index, sequence in enumerate(probe.sequence_ids()) if sequence is not None]
        self._prefix, self._suffix = probe["input_ids"][: text_indices[0]], probe["input_ids"][text_indices[-1] + 1 :]
        # RoBERTa-style models reserve their first two positions.
        position_count = getattr(config, "max_position_embeddings", 1 << 30) - 2
        max_length = min(tokenizer.model_max_length, position_count, _MAX_WINDOW_TOKENS)
        self._capacity = max_length - len(self._prefix) - len(self._suffix)

    def create_windows(self, texts: Texts, positions: Positions) -> list[TokenWindow]:
        """Return windows that together score each candidate in `positions` exactly once."""
        encoded = self.tokenizer(
            texts.to_list(), add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        shifts = range(-CONTEXT_RADIUS, CONTEXT_RADIUS + 1)
        neighbors = CHARACTER_IDS[np.column_stack([texts.beside(positions, shift) for shift in shifts])]
        offset_bases = np.array([ALPHABET_SIZE, ALPHABET_SIZE + _TOKEN_OFFSET_COUNT])
        row_bounds, windows = positions.searchsorted(texts.offsets), []
        for row in np.flatnonzero(np.diff(row_bounds)).tolist():
            tokens = encoded["input_ids"][row] or [0]
            start, end = np.array(encoded["offset_mapping"][row] or [(0, 0)]).T
            candidates = np.arange(row_bounds[row], row_bounds[row + 1])
            row_positions = positions[candidates] - texts.offsets[row]
            # A candidate that the tokenizer dropped is assigned to the preceding token.
            token_indices = np.maximum(np.maximum.accumulate(start).searchsorted(row_positions, "right") - 1, 0)
            offsets = np.column_stack([row_positions - start[token_indices], end[token_indices] - 1 - row_positions])
            offset_ids = offsets.clip(0, _TOKEN_OFFSET_COUNT - 1) + offset_bases
            features = np.column_stack([neighbors[candidates], offset_ids]).astype(np.int64)
            margin = 0 if len(tokens) <= self._capacity else self._capacity // 8
            for output, context in iter_windows(0, len(tokens), self._capacity - 2 * margin, margin):
                selected = slice(*token_indices.searchsorted([output.start, output.stop]))
                if selected.start < selected.stop:
                    window_tokens = [*self._prefix, *tokens[context], *self._suffix]
                    window_indices = token_indices[selected] + len(self._prefix) - context.start
                    windows.append(TokenWindow(window_tokens, candidates[selected], window_indices, features[selected]))
        return windows

    def collate_windows(self, windows: Sequence[TokenWindow]) -> tuple[dict[str, torch.Tensor], Positions]:
        """Return the network's inputs for `windows`, and the candidate index of each row of its output."""
        inputs = build_model_inputs([window.tokens for window in windows], self.tokenizer.pad_token_id)
        width = inputs["input_ids"].shape[1]
        token_indices = np.concatenate([window.token_indices + index * width for index, window in enumerate(windows)])
        inputs["token_indices"] = torch.from_numpy(token_indices)
        inputs["features"] = torch.from_numpy(np.concatenate([window.features for window in windows]))
        return inputs, np.concatenate([window.candidate_indices for window in windows])
