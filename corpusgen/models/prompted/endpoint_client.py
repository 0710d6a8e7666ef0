"""HTTP requests to an OpenAI-compatible endpoint: credentials, retries and error messages."""

import re
from collections.abc import Mapping
from typing import Any

import openai
from pydantic import ValidationError

from corpusgen.errors import UserError
from corpusgen.models.options import ModelOptions
from corpusgen.models.prompted.chat_completion import ChatCompletion, Rejection, classify_rejection
from corpusgen.models.prompted.endpoint_config import EndpointConfig
from corpusgen.system.redaction import redact_secrets

_LOOPBACK_HOST = re.compile(r"localhost|::1|127\.[\d.]+")
_GENERIC_HEADERS = {
    *("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"),
    "x-stainless-raw-response",  # The `openai` client reads this header back from its own request.
}
_STATUS_HINTS = {429: "; lower the concurrency, or run again later", 404: "; check the model and the URL's /v1"}
_SERVER_ERROR_EXTENSION = "corpusgen_fault"


class EndpointClient:
    """Sends chat requests. A server error is retried and then raised as `UserError`, so it is never scored."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name, self._options = name, options
        self.config = EndpointConfig.from_options(options)
        self._reports_finish_reason = False
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False,
            # Text for a loopback server must not be sent to the environment's proxy.
            trust_env=not _LOOPBACK_HOST.fullmatch(self.config.url.hostname or ""),
            event_hooks={"request": [self._set_headers], "response": [self._set_error_status]},
        )
        self._client = openai.OpenAI(
            base_url=self.config.base_url,
            default_query=self.config.query,
            api_key="replaced in _set_headers",
            timeout=openai.Timeout(options.timeout, connect=min(10, options.timeout)),
            max_retries=options.retries,
            http_client=http_client,
        )

    def send_request(
        self, model: str, messages: Any, fields: Mapping[str, object], expected_rejections: set[Rejection]
    ) -> ChatCompletion | Rejection:
        """Request a chat completion.

        Args:
            model: The model's name on the server.
            messages: The chat messages.
            fields: The other fields of the request body.
            expected_rejections: The rejections that the caller handles.

        Returns:
            The completion, or the rejection if it is one of `expected_rejections`.

        Raises:
            UserError: The request failed for any other cause.
        """
        try:
            completions = self._client.chat.completions.with_raw_response
            response = completions.create(model=model, messages=messages, extra_body=fields)
        except openai.APITimeoutError:
            problem = f"timed out, with timeout={self._options.timeout:g} and retries={self._options.retries}"
        except openai.APIConnectionError as error:
            problem = f"cannot be reached ({self._quote_message(error.__cause__)}); check the URL"
        except openai.APIStatusError as error:
            rejection = classify_rejection(error.status_code, error.response.text)
            if rejection and rejection in expected_rejections:
                return rejection
            problem = error.response.extensions.get(_SERVER_ERROR_EXTENSION) or self._describe_status(error.response)
        else:
            return ChatCompletion.model_validate_json(response.text)
        raise UserError(f"{self._name}: the endpoint {self.config} {problem}")

    def close(self) -> None:
        """Close the HTTP connections."""
        self._client.close()

    def _set_headers(self, request: Any) -> None:
        """Set the credentials, and remove the headers that the client adds from `OPENAI_` variables for any host."""
        for header in list(request.headers):
            if header == "authorization" or not (self.config.is_default_origin or header in _GENERIC_HEADERS):
                del request.headers[header]
        if self.config.authorization:
            request.headers["authorization"] = self.config.authorization

    def _set_error_status(self, response: Any) -> None:
        """Set an error status on a successful response whose body has an error, so that the client's retries apply."""
        if not response.is_success:
            return
        response.read()
        try:
            completion = ChatCompletion.model_validate_json(response.text)
        except ValidationError:
            completion = ChatCompletion()
        if error := completion.embedded_error:
            code = error.get("code") if isinstance(error, dict) else None
            response.status_code = code if code in range(400, 600) else 502
            if response.status_code not in (401, 403):
                response.extensions[_SERVER_ERROR_EXTENSION] = f"reported an error: {self._quote_message(error)}"
        elif server_error := self._find_server_error(completion):
            response.status_code, response.extensions[_SERVER_ERROR_EXTENSION] = 502, server_error

    def _find_server_error(self, completion: ChatCompletion) -> str:
        """Return a description of the server error in `completion`, or an empty string."""
        self._reports_finish_reason |= bool(completion.finish_reason)
        # Minimal servers never send a finish reason. From any other server, its absence means an interruption.
        if completion.failure or completion.is_complete or (completion.text and not self._reports_finish_reason):
            return ""
        if not completion.choices:
            return "sent a response that is not a chat completion; check the URL, or run again"
        reason = self._quote_message(completion.finish_reason) or "none"
        return f"sent an incomplete response (finish_reason: {reason}), with retries={self._options.retries}; run again"

    def _describe_status(self, response: Any) -> str:
        status = response.status_code
        if 300 <= status < 400:
            return f"redirects ({status}), and redirects are not followed; set the final URL"
        if status in (401, 403):
            # The body is omitted, because it often quotes part of the key.
            problem = "rejected the API key" if self.config.authorization else "requires an API key"
            return f"{problem} ({status}); name the variable that holds a valid one, with key_env=VARIABLE"
        return f"returned status {status}: {self._quote_message(response.text)}{_STATUS_HINTS.get(status, '')}"

    def _quote_message(self, message: object) -> str:
        return " ".join(redact_secrets(str(message), self.config.secrets).split())[:300]
