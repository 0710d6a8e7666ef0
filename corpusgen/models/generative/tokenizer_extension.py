"""Extension of a base model's tokenizer so that encoding and decoding are lossless."""

import json
import string
import unicodedata
from collections.abc import Iterable
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers

from corpusgen.errors import UserError
from corpusgen.models.generative.input_format import find_lost_character

_REQUIRED_CHARACTERS = string.ascii_letters + string.digits + "ăâîșțĂÂÎȘȚ.,:;!?-()"
# Latin letters, punctuation and mojibake occur in noisy input even if the training text has none.
_COMMON_CHARACTERS = (
    string.printable
    + "".join(map(chr, (*range(0xA0, 0x180), *range(0x1CD, 0x1D1), *range(0x200, 0x21C), *range(0x2009, 0x203B))))
    + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")
)
_EMBEDDING_NOISE_SCALE = 0.3


def extend_tokenizer(network: Any, tokenizer: Any, characters: Iterable[str], base: str) -> Any:
    """Return a tokenizer that is lossless for `characters`, and add embeddings for its new tokens to `network`.

    Raises:
        UserError: The tokenizer of `base` cannot represent a character that Romanian needs.
    """
    serialized = json.loads(tokenizer.backend_tokenizer.to_str()) if tokenizer.is_fast else None
    if serialized and serialized["model"]["type"] == "Unigram":
        text, original_size = "".join(sorted(characters)), len(tokenizer)
        alphabet = {*_REQUIRED_CHARACTERS, *_COMMON_CHARACTERS, *text, *text.upper(), *text.lower()}
        tokenizer = transformers.TokenizersBackend(  # type: ignore[no-untyped-call]
            tokenizer_object=_build_lossless_unigram(serialized, alphabet), **tokenizer.special_tokens_map
        )
        _initialize_new_embeddings(network, tokenizer, original_size)
    if lost := [letter for letter in _REQUIRED_CHARACTERS if find_lost_character(tokenizer, f"a{letter}a {letter}")]:
        raise UserError(
            f"the tokenizer of {base} loses or respaces {' '.join(lost)}, which Romanian needs; choose another --base"
        )
    return tokenizer


def _build_lossless_unigram(serialized: dict[str, Any], alphabet: set[str]) -> Tokenizer:
    """Return a tokenizer with the same ids but without SentencePiece's normalization of `…` and repeated spaces."""
    vocabulary = [(piece.replace("▁", " "), score) for piece, score in serialized["model"]["vocab"]]
    min_score = min(score for _, score in vocabulary)
    added_tokens = sorted(
        (token["id"], token["content"]) for token in serialized["added_tokens"] if token["id"] >= len(vocabulary)
    )
    vocabulary += [(content, min_score) for _, content in added_tokens]
    vocabulary += [(character, min_score) for character in sorted(alphabet - {piece for piece, _ in vocabulary})]
    serialized["model"]["vocab"] = vocabulary
    tokenizer = Tokenizer.from_str(json.dumps(serialized))
    tokenizer.normalizer = normalizers.Prepend(" ")
    # Isolating `<` prevents a literal `</s>` in the text from becoming the end-of-sequence token.
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(" ", "merged_with_next"), pre_tokenizers.Split("<", "isolated")]
    )
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    return tokenizer


@torch.no_grad()
def _initialize_new_embeddings(network: Any, tokenizer: Any, original_size: int) -> None:
    """Initialize each new token near the mean of its related tokens (S and ș for Ș), or else of all tokens."""
    if len(tokenizer) > network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    ids = tokenizer.get_vocab()
    for table in dict.fromkeys([network.get_input_embeddings().weight, network.get_output_embeddings().weight]):
        deviation, mean = torch.std_mean(table[:original_size], dim=0)
        for token in range(original_size, len(tokenizer)):
            character = tokenizer.convert_ids_to_tokens(token)
            variants = (unicodedata.normalize("NFKD", character)[0], character.lower())
            related_ids = [ids[variant] for variant in variants if ids.get(variant, original_size) < original_size]
            center = table[related_ids].mean(0) if related_ids else mean
            table[token] = center + _EMBEDDING_NOISE_SCALE * deviation * torch.randn_like(mean)
