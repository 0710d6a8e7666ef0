"""A pretrained encoder with a head that scores each candidate from its token's hidden state."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.labels.classes import CLASS_COUNT
from corpusgen.models.encoder.tokenization import FEATURE_COUNT, FEATURE_EMBEDDING_COUNT, WindowTokenizer
from corpusgen.models.runtimes.batching import batch_indices_by_length
from corpusgen.models.runtimes.pretrained_loading import load_complete_network, open_pretrained
from corpusgen.models.tagging.decoding import CandidateScores

HEAD_FILE = "head.safetensors"

_FEATURE_SIZE, _HIDDEN_SIZE = 24, 384
_INFERENCE_BATCH_TOKENS = 1024


class TaggingHead(nn.Module):
    """The classifier on top of the encoder. The attribute names are the keys of `head.safetensors`."""

    def __init__(self, state_size: int) -> None:
        super().__init__()
        self.context = nn.Linear(state_size, _HIDDEN_SIZE, bias=False)
        self.clues = nn.Sequential(
            nn.Embedding(FEATURE_EMBEDDING_COUNT, _FEATURE_SIZE),
            nn.Flatten(),
            nn.Linear(FEATURE_COUNT * _FEATURE_SIZE, _HIDDEN_SIZE),
        )
        self.choice = nn.Sequential(
            nn.GELU(), nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE // 2), nn.GELU(), nn.Linear(_HIDDEN_SIZE // 2, CLASS_COUNT)
        )

    def forward(self, states: Tensor, token_indices: Tensor, features: Tensor) -> Any:
        return self.choice(self.context(states.flatten(0, 1)).index_select(0, token_indices) + self.clues(features))


class EncoderNetwork(nn.Module):
    """The encoder in a directory or on the Hub, in float32, with a randomly initialized head."""

    def __init__(self, source: str | Path) -> None:
        super().__init__()
        with open_pretrained(source, "an encoder") as (name, options):
            config = transformers.AutoConfig.from_pretrained(name, **options)
            is_decoder_only = (
                type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
                and type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING
            )
            if config.is_encoder_decoder or is_decoder_only:
                raise UserError(f"{source} generates text; train it as the kind generative, or choose an encoder")
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
            if not tokenizer.is_fast:
                raise UserError(f"the tokenizer of {source} returns no offsets; choose a base with a tokenizer.json")
            self.encoder = load_complete_network(transformers.AutoModel, name, dtype=torch.float32, **options)
        self.head = TaggingHead(config.hidden_size)
        self.window_tokenizer = WindowTokenizer(tokenizer, config)

    def forward(self, token_indices: Tensor, features: Tensor, **tokens: Tensor) -> Any:
        return self.head(self.encoder(**tokens).last_hidden_state, token_indices, features)

    def load_head(self, directory: Path) -> None:
        """Load the head's weights from a model directory."""
        self.head.load_state_dict(load_file(directory / HEAD_FILE))

    def iter_batches(
        self, texts: Texts, positions: Positions, max_tokens: int
    ) -> Iterator[tuple[dict[str, Tensor], Positions]]:
        """Yield the inputs of each batch, with the indices into `positions` of the candidates that it scores."""
        windows = self.window_tokenizer.create_windows(texts, positions)
        for indices in batch_indices_by_length([len(window.tokens) for window in windows], max_tokens):
            yield self.window_tokenizer.collate_windows([windows[index] for index in indices])

    @torch.no_grad()
    def compute_scores(self, texts: Texts, positions: Positions) -> CandidateScores:
        """Return the scores of the candidates at `positions`."""
        scores = np.empty((len(positions), CLASS_COUNT), np.float32)
        for inputs, candidates in self.iter_batches(texts, positions, _INFERENCE_BATCH_TOKENS):
            device_inputs = {name: tensor.to(self.encoder.device) for name, tensor in inputs.items()}
            scores[candidates] = self(**device_inputs).numpy(force=True)
        return scores
