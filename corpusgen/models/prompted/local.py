"""The `hf:` restorer: a prompted transformers model that runs in this process."""

from dataclasses import replace
from pathlib import Path

from transformers.utils.hub import cached_file

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.models.options import ModelOptions
from corpusgen.models.prompted.prompts import Prompt
from corpusgen.models.prompted.reasoning import REASONING_TOKENS, remove_reasoning
from corpusgen.models.restorer import BaseRestorer, Prediction, RestorerOutput, postprocess_prediction
from corpusgen.models.runtimes.generation import GreedyGenerator, TokenIds
from corpusgen.system.fingerprints import compute_file_fingerprints


class LocalRestorer(BaseRestorer):
    """Prompts a model from a directory or the Hub, with greedy decoding."""

    def __init__(self, name: str, model: str, options: ModelOptions, prompt: Prompt) -> None:
        self.name, self._prompt, self._max_tokens = name, prompt, options.max_tokens
        directory = Path(model).expanduser()
        self._generator = GreedyGenerator.from_pretrained(directory if directory.is_dir() else model)
        self._tokenizer = self._generator.tokenizer
        if self._generator.is_causal and not self._tokenizer.chat_template:
            raise UserError(f"{model} has no chat template, so it cannot be prompted; use an instruction-tuned model")
        template = str(self._tokenizer.chat_template)
        always_reasons = "</think>" in template and "enable_thinking" not in template
        self._extra_tokens = 16 + REASONING_TOKENS * always_reasons
        self.traits = self._generator.get_traits(options.track)
        weights_fingerprint = compute_file_fingerprints([directory]) if directory.is_dir() else _get_commit_hash(model)
        self.identity = weights_fingerprint, prompt, options.max_tokens, self.traits.precision
        self._generator.cache_common_prefix(self._encode_prompt("a"), self._encode_prompt("b"))

    def predict(self, texts: Texts) -> RestorerOutput:
        """Generate a response for each row that is not blank."""
        rows = texts.to_list()
        nonblank_rows = [row for row in rows if row.strip()]
        # Marks split words into more tokens.
        limits = [
            self._max_tokens or 2 * len(self._tokenizer.encode(row)) + self._extra_tokens for row in nonblank_rows
        ]
        responses = iter(self._generator.generate([*map(self._encode_prompt, nonblank_rows)], limits))
        predictions = [
            _extract_response_text(row, next(responses)) if row.strip() else Prediction(row, "", 0, 0) for row in rows
        ]
        return RestorerOutput.from_predictions(texts, predictions)

    def _encode_prompt(self, row: str) -> TokenIds:
        messages = self._prompt.build_messages(row)
        if self._tokenizer.chat_template:
            options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": False}
            return list(self._tokenizer.apply_chat_template(messages, **options))
        return list(self._tokenizer.encode("\n\n".join(message["content"] for message in messages)))


def _extract_response_text(row: str, response: Prediction) -> Prediction:
    return postprocess_prediction(row, replace(response, text=response.text and remove_reasoning(row, response.text)))


def _get_commit_hash(model: str) -> str:
    """Return the commit of a Hub model, which is the name of its snapshot directory in the cache."""
    name, _, revision = model.partition("@")
    return Path(cached_file(name, "config.json", revision=revision or "main") or "").parent.name
