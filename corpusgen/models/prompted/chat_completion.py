"""Interpretation of the responses of OpenAI-compatible servers, which differ in how they report failures."""

import re
from enum import Enum, auto
from typing import Any

from pydantic import BaseModel

_SUCCESS_REASONS = {"stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete"}
_FAILURE_BY_FINISH_REASON = {
    **dict.fromkeys(("length", "model_length", "max_tokens", "repetition"), "cut off"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation", "sensitive"), "refused"),
    **dict.fromkeys(("tool_calls", "function_call", "function_call_filter"), "tool call"),
}


class _ContentBlock(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_ContentBlock] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class TokenUsage(BaseModel):
    """The token counts that the server reports for one request."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None

    @property
    def response_tokens(self) -> int | None:
        """The generated tokens, reasoning included. Gemini counts reasoning only in `total_tokens`."""
        if self.prompt_tokens is None or self.completion_tokens is None:
            return self.completion_tokens
        return max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)


class ChatCompletion(BaseModel):
    """The body of a response with status 200. The `openai` client does not validate it."""

    choices: list[_Choice] | None = None
    usage: TokenUsage | None = None
    error: Any = None

    @property
    def embedded_error(self) -> Any:
        """The error object that OpenRouter sends with status 200 if generation fails, or None."""
        return self.error or self._choice.error

    @property
    def finish_reason(self) -> str:
        """The finish reason in lowercase, without a suffix such as Gemini's `: PROHIBITED_CONTENT`. It may be empty."""
        return (self._choice.finish_reason or "").partition(":")[0].strip().lower()

    @property
    def failure(self) -> str:
        """The reason why the model failed on this row, or an empty string."""
        if self._message.refusal or any(block.type == "refusal" for block in self._blocks):
            return "refused"
        return _FAILURE_BY_FINISH_REASON.get(self.finish_reason, "")

    @property
    def is_complete(self) -> bool:
        """Whether the server reports that the model ended its response normally."""
        return self.finish_reason in _SUCCESS_REASONS and self._choice.message is not None

    @property
    def text(self) -> str:
        """The text content, without any reasoning blocks."""
        if isinstance(self._message.content, str):
            return self._message.content
        return "".join(block.text or "" for block in self._blocks if block.type in ("text", "output_text"))

    @property
    def has_reasoning(self) -> bool:
        """Whether the response or its token counts show reasoning outside `text`."""
        usage, message = self.usage or TokenUsage(), self._message
        return bool(
            message.reasoning
            or message.reasoning_content
            or any(block.type in ("thinking", "reasoning") for block in self._blocks)
            or (usage.completion_tokens_details and usage.completion_tokens_details.reasoning_tokens)
            or usage.response_tokens != usage.completion_tokens
        )

    @property
    def _choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()

    @property
    def _message(self) -> _Message:
        return self._choice.message or _Message()

    @property
    def _blocks(self) -> list[_ContentBlock]:
        return self._message.content if isinstance(self._message.content, list) else []


class Rejection(Enum):
    """A cause of a rejected request that concerns one row or one request field, and not the endpoint as a whole."""

    MODERATION = auto()
    OUTPUT_LIMIT_REACHED = auto()
    TOO_MANY_TOKENS = auto()
    UNSUPPORTED_MAX_TOKENS = auto()
    UNSUPPORTED_TEMPERATURE = auto()


# These are searched in order, in the body of a response with status 400 or 422.
_REJECTION_PATTERNS = {
    Rejection.MODERATION: r"content.(filter|policy|management)|prohibited_content|invalid_prompt|data_?inspection",
    Rejection.OUTPUT_LIMIT_REACHED: r"output limit was reached",
    Rejection.TOO_MANY_TOKENS: (
        r"context.(length|size|window)|max_model_len|maximum model length|prompt is too long|maximum number of tokens"
        r"|max_(completion_|new_)?tokens.*(too large|at most|less than|greater than|must be <|range)"
    ),
    Rejection.UNSUPPORTED_MAX_TOKENS: r"max_tokens.*max_completion_tokens|unsupported.parameter.*max_tokens",
    Rejection.UNSUPPORTED_TEMPERATURE: r"temperature",
}
# Status 403 usually concerns the API key or the account, so only OpenRouter's wording counts as moderation.
_MODERATION_PATTERN_403 = r"requires moderation|input was flagged|flagged_input"


def classify_rejection(status: int, body: str) -> Rejection | None:
    """Return the cause of an error response, or None if it is an error of the endpoint or its configuration."""
    if status == 403 and re.search(_MODERATION_PATTERN_403, body, re.IGNORECASE):
        return Rejection.MODERATION
    if status not in (400, 422):
        return None
    flags = re.IGNORECASE | re.DOTALL
    return next((cause for cause, pattern in _REJECTION_PATTERNS.items() if re.search(pattern, body, flags)), None)
