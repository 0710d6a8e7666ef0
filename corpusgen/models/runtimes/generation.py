"""Batched greedy generation with a local transformers model, causal or sequence-to-sequence."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import torch
import transformers

from corpusgen.errors import UserError
from corpusgen.models.restorer import Prediction, Track, Traits
from corpusgen.models.runtimes.pretrained_loading import get_network_traits, load_complete_network, open_pretrained

type TokenIds = list[int]

_MAX_BATCH_ROWS = 16
_MAX_BATCH_TOKENS = 1 << 14
# Other generation settings, such as a repetition penalty or a forced last token, would alter text or hide truncation.
_RETAINED_SETTINGS = "bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "forced_bos_token_id"


def load_generative_model(source: str | Path) -> tuple[Any, Any]:
    """Load a generative model on the GPU in its stored precision, or on the CPU in float32.

    Args:
        source: A directory, or a Hub id with an optional `@revision`. None of its code is run.

    Returns:
        The network and its tokenizer.

    Raises:
        UserError: `source` is not a generative transformers model, or its checkpoint is incomplete.
    """
    has_gpu = torch.cuda.is_available()
    with open_pretrained(source, "a transformers model that generates text") as (name, options):
        config = transformers.AutoConfig.from_pretrained(name, **options)
        model_class: Any = (
            transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        )
        network = load_complete_network(model_class, name, dtype="auto" if has_gpu else torch.float32, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    return network.to("cuda" if has_gpu else "cpu").eval(), tokenizer


class GreedyGenerator:
    """Greedy decoder. It replaces the network's `generation_config` with one that has only the special tokens."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        settings = {name: getattr(network.generation_config, name, None) for name in _RETAINED_SETTINGS}
        configured_eos = settings["eos_token_id"]
        eos_ids = [*(configured_eos if isinstance(configured_eos, list) else [configured_eos]), tokenizer.eos_token_id]
        self._eos_ids = [token for token in dict.fromkeys(eos_ids) if token is not None]
        if not self._eos_ids:
            raise UserError(f"{network.name_or_path} has no end-of-sequence token, so every response would be cut off")
        self._pad_id = self._eos_ids[0] if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        settings |= {"eos_token_id": self._eos_ids, "pad_token_id": self._pad_id}
        network.generation_config = transformers.GenerationConfig(**settings)  # type: ignore[no-untyped-call]
        self.is_causal = not network.config.is_encoder_decoder
        self.context_length = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 1 << 30
        self._prefix: TokenIds = []
        self._prefix_cache: Any = None

    @classmethod
    def from_pretrained(cls, source: str | Path) -> Self:
        """Load the model in a directory or on the Hub."""
        return cls(*load_generative_model(source))

    def get_traits(self, track: Track = "restore") -> Traits:
        """Return the traits of a restorer that uses this generator on `track`."""
        return replace(get_network_traits(self.network), track=track, generative=True)

    @torch.inference_mode()
    def cache_common_prefix(self, left: TokenIds, right: TokenIds) -> None:
        """Cache the attention state of two prompts' common prefix, for later prompts that start with it."""
        common_pairs = takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False))
        prefix = [token for token, _ in common_pairs][:-1]  # The last token may merge with the following text.
        if self.is_causal and 0 < len(prefix) < self.context_length:
            cache = self.network(self._create_tensor([prefix]), use_cache=True).get("cache")
            # Padding is inserted after the prefix, which only full attention can mask.
            if {type(layer) for layer in getattr(cache, "layers", ())} == {transformers.DynamicLayer}:
                self._prefix, self._prefix_cache = prefix, cache

    def generate(self, prompts: Sequence[TokenIds], limits: Sequence[int]) -> list[Prediction]:
        """Return the decoded response to each prompt. A response that reaches its token limit is a failed row."""
        capacities = [self.context_length - len(prompt) * self.is_causal for prompt in prompts]
        limits = [*map(min, limits, capacities, strict=True)]
        predictions = [Prediction(None, "too long for the model", len(prompt), 0) for prompt in prompts]
        valid_rows = [row for row, prompt in enumerate(prompts) if len(prompt) < self.context_length]
        for rows in self._iter_batches(sorted(valid_rows, key=lambda row: len(prompts[row])), prompts, limits):
            outputs = self._generate_batch([prompts[row] for row in rows], [limits[row] for row in rows])
            for row, tokens in zip(rows, outputs, strict=True):
                predictions[row] = self._decode_response(len(prompts[row]), tokens[: limits[row]])
        return predictions

    def _iter_batches(self, rows: list[int], prompts: Sequence[TokenIds], limits: Sequence[int]) -> Iterator[list[int]]:
        """Yield batches of `rows`, sorted by length, in which the longest prompt and limit fit the context together."""
        batch: list[int] = []
        for row in rows:
            width = len(prompts[row]) + max(limits[other] for other in (*batch, row))
            exceeds_context = self.is_causal and width > self.context_length
            if batch and (exceeds_context or len(batch) == _MAX_BATCH_ROWS or width * len(batch) > _MAX_BATCH_TOKENS):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    @torch.inference_mode()
    def _generate_batch(self, prompts: list[TokenIds], limits: list[int]) -> list[TokenIds]:
        width, padding_index, options = max(map(len, prompts)), len(self._prefix), {}
        if self._prefix and all(len(p) > padding_index and p[:padding_index] == self._prefix for p in prompts):
            options["cache"] = copy.deepcopy(self._prefix_cache)
            options["cache"].batch_repeat_interleave(len(prompts))
        else:
            padding_index = 0 if self.is_causal else width

        def pad_tokens(tokens: TokenIds, padding_value: int) -> TokenIds:
            return [*tokens[:padding_index], *[padding_value] * (width - len(tokens)), *tokens[padding_index:]]

        start = width if self.is_causal else 1
        max_lengths, eos_ids = self._create_tensor(limits) + start, self._create_tensor(self._eos_ids)

        def is_generation_finished(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            is_finished = (max_lengths <= tokens.shape[1]) | torch.isin(tokens[:, start:], eos_ids).any(1)
            # When few rows are unfinished, it is cheaper to continue them in a smaller batch.
            return is_finished | (self.is_causal & (4 * (~is_finished).sum() <= len(prompts)))

        generated = self.network.generate(
            input_ids=self._create_tensor([pad_tokens(prompt, self._pad_id) for prompt in prompts]),
            attention_mask=self._create_tensor([pad_tokens([1] * len(prompt), 0) for prompt in prompts]),
            max_new_tokens=max(limits),
            stopping_criteria=[is_generation_finished],
            use_cache=True,
            **options,
        )
        outputs: list[TokenIds] = generated[:, start:].tolist()
        step_count = len(outputs[0])
        unfinished_rows = [
            row for row, tokens in enumerate(outputs) if step_count < limits[row] and not {*tokens} & {*self._eos_ids}
        ]
        if unfinished_rows:
            continuations = self._generate_batch(
                [prompts[row] + outputs[row] for row in unfinished_rows],
                [limits[row] - step_count for row in unfinished_rows],
            )
            for row, tokens in zip(unfinished_rows, continuations, strict=True):
                outputs[row] += tokens
        return outputs

    def _decode_response(self, prompt_tokens: int, tokens: TokenIds) -> Prediction:
        end = next((index for index, token in enumerate(tokens) if token in self._eos_ids), None)
        if end is None:
            return Prediction(None, "cut off", prompt_tokens, len(tokens))
        text = self.tokenizer.decode(tokens[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return Prediction(text, "", prompt_tokens, end + 1)

    def _create_tensor(self, values: object) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.network.device)
