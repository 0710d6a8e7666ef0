"""The `openai:` restorer: a prompted model behind an OpenAI-compatible endpoint."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.models.options import ModelOptions
from corpusgen.models.prompted.chat_completion import ChatCompletion, Rejection, TokenUsage
from corpusgen.models.prompted.endpoint_client import EndpointClient
from corpusgen.models.prompted.prompts import Prompt
from corpusgen.models.prompted.reasoning import REASONING_TOKENS, remove_reasoning
from corpusgen.models.restorer import BaseRestorer, Prediction, RestorerOutput, Traits, postprocess_prediction

_PROBE_TOKENS = 2048
_FAILURE_BY_REJECTION = {
    Rejection.MODERATION: "refused",
    Rejection.OUTPUT_LIMIT_REACHED: "cut off",
    Rejection.TOO_MANY_TOKENS: "too long for the model",
}


class _Response(NamedTuple):
    prediction: Prediction
    has_reasoning: bool


class EndpointRestorer(BaseRestorer):
    """Sends one request for each row. A model's failure is a failed row, and a server error is a `UserError`.

    It detects from the first responses which request fields the server accepts, and whether the model reasons.
    """

    def __init__(self, name: str, model: str, options: ModelOptions, prompt: Prompt) -> None:
        self.name, self._model, self._options, self._prompt = name, model, options, prompt
        self._client = EndpointClient(name, options)
        config = self._client.config
        self.traits = Traits(options.track, True, f"{config}, {options.concurrency} request(s) at a time")
        request_settings = options.temperature, options.max_tokens, options.request_fields
        self.identity = config.base_url, config.query, model, prompt, *request_settings
        self._unsupported_fields: set[Rejection] = set()
        self._is_reasoning_model = self._has_probed_reasoning = False
        self._probe_lock = threading.Lock()

    @property
    def notes(self) -> list[str]:
        """Notes on the adjustments to the request fields so far, for the report."""
        if Rejection.UNSUPPORTED_TEMPERATURE in self._unsupported_fields:
            return ["rejects temperature 0, so it ran at the server's default temperature, and its scores may vary"]
        return []

    def predict(self, texts: Texts) -> RestorerOutput:
        predictions = {index: row for completed in self.iter_predictions(texts) for index, row in completed.items()}
        return RestorerOutput.from_predictions(texts, [predictions[index] for index in range(len(texts))])

    def iter_predictions(self, texts: Texts) -> Iterator[dict[int, Prediction]]:
        """Yield each row as it completes. After an error no request starts, but those in progress are still yielded."""
        rows, errors = texts.to_list(), list[UserError]()
        executor = ThreadPoolExecutor(self._options.concurrency)

        def run_request(index: int) -> dict[int, Prediction]:
            try:
                return {} if errors else {index: self._predict_row(rows[index])}
            except UserError as error:
                errors.append(error)
                return {}

        try:
            for future in as_completed([executor.submit(run_request, index) for index in range(len(rows))]):
                if completed := future.result():
                    yield completed
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
        if errors:
            raise errors[0]

    def close(self) -> None:
        self._client.close()

    def _predict_row(self, row: str) -> Prediction:
        if not row.strip():
            return Prediction(row, "", 0, 0)
        if self._options.max_tokens:
            return self._request_row(row, self._options.max_tokens).prediction
        # No tokenizer needs more than one token for each byte, and a mark adds one byte.
        text_tokens = 2 * len(row.encode()) + 32
        if not self._is_reasoning_model:
            prediction, has_reasoning = self._request_row(row, text_tokens)
            self._is_reasoning_model |= has_reasoning
            if prediction.failure != "cut off" or not self._detect_reasoning(row, text_tokens):
                return prediction
        return self._request_row(row, text_tokens + REASONING_TOKENS).prediction

    def _detect_reasoning(self, truncated_row: str, text_tokens: int) -> bool:
        """Return whether the model reasons. Truncated reasoning may resemble a response, so one row is probed.

        Raising the limit of every truncated row would make a model that repeats itself many times more expensive.
        """
        with self._probe_lock:
            if not (self._is_reasoning_model or self._has_probed_reasoning):
                has_reasoning = self._request_row(truncated_row, text_tokens + _PROBE_TOKENS).has_reasoning
                self._is_reasoning_model |= has_reasoning
                self._has_probed_reasoning = True
        return self._is_reasoning_model

    def _request_row(self, row: str, max_tokens: int | None) -> _Response:
        fields, expected_rejections = self._build_fields(max_tokens)
        result = self._client.send_request(self._model, self._prompt.build_messages(row), fields, expected_rejections)
        if isinstance(result, ChatCompletion):
            return _interpret_completion(row, result)
        if result not in _FAILURE_BY_REJECTION:
            self._unsupported_fields.add(result)
            return self._request_row(row, max_tokens)
        if result is Rejection.TOO_MANY_TOKENS and max_tokens:
            # The limit may be what exceeds the context. Without one, the server stops at the end of the context.
            return self._request_row(row, None)
        return _Response(
            Prediction(None, _FAILURE_BY_REJECTION[result], 0, 0), result is Rejection.OUTPUT_LIMIT_REACHED
        )

    def _build_fields(self, max_tokens: int | None) -> tuple[dict[str, object], set[Rejection]]:
        """Return the request fields, and the rejections of that request that can be handled."""
        options = self._options
        fields, rejections = options.request_fields, set(_FAILURE_BY_REJECTION)
        # Some servers silently ignore `max_completion_tokens`, but those that lack `max_tokens` reject it.
        if max_tokens and Rejection.UNSUPPORTED_MAX_TOKENS in self._unsupported_fields:
            fields["max_completion_tokens"] = max_tokens
        elif max_tokens:
            fields["max_tokens"] = max_tokens
            rejections.add(Rejection.UNSUPPORTED_MAX_TOKENS)
        if options.temperature is None and Rejection.UNSUPPORTED_TEMPERATURE not in self._unsupported_fields:
            fields["temperature"] = 0
            rejections.add(Rejection.UNSUPPORTED_TEMPERATURE)
        elif isinstance(options.temperature, float):
            fields["temperature"] = options.temperature
        return fields, rejections


def _interpret_completion(row: str, completion: ChatCompletion) -> _Response:
    usage, response_text = completion.usage or TokenUsage(), remove_reasoning(row, completion.text)
    text = None if completion.failure else response_text
    prediction = Prediction(text, completion.failure, usage.prompt_tokens, usage.response_tokens)
    # If the limit was reached with no visible text, hidden reasoning consumed it.
    has_hidden_reasoning = completion.failure == "cut off" and not response_text.strip()
    has_reasoning = completion.has_reasoning or response_text != completion.text or has_hidden_reasoning
    return _Response(postprocess_prediction(row, prediction), has_reasoning)
