"""The input format of a fine-tuned model, for training and inference. Stored models depend on this exact format."""

from itertools import zip_longest
from typing import Any

import regex

from corpusgen.models.runtimes.generation import TokenIds

MAX_SEGMENT_LENGTH = 300

_SEGMENT = regex.compile(
    r".{1,N}\Z|.{1,N}[.!?]\s|.{1,N}[,;:]\s|.{1,N}\s|.{1,N}(?!\p{M})|.{N}".replace("N", str(MAX_SEGMENT_LENGTH)),
    regex.DOTALL,
)
_PROMPT_SUFFIX = "\n=\n"


def split_into_segments(row: str) -> list[str]:
    """Split a long row after a sentence, or else after a clause or a word. The segments concatenate to `row`."""
    return _SEGMENT.findall(row)


def encode_text(tokenizer: Any, text: str) -> TokenIds:
    """Return the tokens of `text`, without special tokens."""
    return list(tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


def encode_prompt(network: Any, tokenizer: Any, text: str) -> TokenIds:
    """Return the tokens of the prompt for `text`. A causal model's prompt ends with a separator."""
    prompt = text if network.config.is_encoder_decoder else text + _PROMPT_SUFFIX
    return list(tokenizer.encode(prompt, split_special_tokens=True))


def find_lost_character(tokenizer: Any, text: str) -> str:
    """Return a description of the first character that tokenization does not round-trip, or an empty string."""
    tokens = encode_text(tokenizer, text)
    decoded = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    character = next((expected or actual for expected, actual in zip_longest(text, decoded) if expected != actual), "")
    return character and f"{character!r} (U+{ord(character):04X})"
