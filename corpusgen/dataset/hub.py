"""Requests to the Hugging Face Hub: retries of transient failures, and conversion of errors to `UserError`."""

import json
import re
import time
from collections.abc import Callable, Iterator

import httpx2
from huggingface_hub import errors

from corpusgen.errors import UserError

RETRY_DELAYS_SECONDS = (1.0, 4.0)
"""The delay before each retry. The client retries file transfers itself, but not commits."""

CONNECTION_ERRORS = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError)
_LOGIN_HINT = "log in with `hf auth login`, or set HF_TOKEN"


class HubNotFoundError(UserError):
    """The Hub reported that a repository or a file does not exist."""


def validate_hub_id(repo_id: str) -> None:
    """Raise `UserError` unless `repo_id` has the form `owner/name`."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo_id, re.ASCII):
        raise UserError(f'"{repo_id}" is not a Hub id; expected the form owner/name')


def call_hub_with_retries[R](repo_id: str, request: Callable[[], R]) -> R:
    """Call a function that sends Hub requests, and retry it after a transient failure.

    Args:
        repo_id: The repository to name in error messages.
        request: An idempotent function.

    Returns:
        The result of `request`.

    Raises:
        UserError: The Hub rejected the request, or every attempt failed.
    """
    delays = iter(RETRY_DELAYS_SECONDS)
    while True:
        try:
            return request()
        except Exception as error:
            causes = list(_iter_causes(error))
            if any(map(_is_transient, causes)) and (delay := next(delays, None)) is not None:
                time.sleep(delay)
                continue
            for cause in causes:
                if user_error := _convert_hub_error(cause, repo_id):
                    raise user_error from None
            raise


def _iter_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error` and its chain of causes. The client wraps errors from its threads and its cache."""
    while error is not None:
        yield error
        error = error.__cause__


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    # The client parses some responses before it checks their status, so a gateway's HTML page is a JSON error.
    return isinstance(error, (*CONNECTION_ERRORS, json.JSONDecodeError))


def _convert_hub_error(error: BaseException, repo_id: str) -> UserError | None:
    """Return a `UserError` for a client error, whose own message may contain a signed URL or a malformed token."""
    match error:
        case errors.RemoteEntryNotFoundError():
            return HubNotFoundError(f"{repo_id} on the Hub lacks a requested file")
        case errors.RevisionNotFoundError():
            return UserError(f"{repo_id} on the Hub has no such revision; pass a branch, a tag or a commit")
        case errors.GatedRepoError():
            return UserError(f"{repo_id} is gated; request access on its page, and {_LOGIN_HINT}")
        case errors.RepositoryNotFoundError():
            return HubNotFoundError(f"the Hub has no dataset {repo_id}; if it is private, {_LOGIN_HINT}")
        case errors.HfHubHTTPError(response=httpx2.Response(status_code=401 | 403)):
            return UserError(
                f"the Hub denied access to {repo_id}: the token is missing, invalid or lacks permission; {_LOGIN_HINT}"
            )
        case errors.HfHubHTTPError(response=httpx2.Response(status_code=412)):
            return UserError(f"a concurrent commit changed {repo_id}; review it, and run the command again")
        case errors.HfHubHTTPError(response=httpx2.Response(status_code=429)):
            return UserError(f"the Hub's rate limit was exceeded for {repo_id}; try again in a few minutes")
        case errors.HfHubHTTPError():
            return UserError(
                f"the Hub returned HTTP {error.response.status_code} for {repo_id}: {error.server_message}"
            )
        case errors.OfflineModeIsEnabled():
            return UserError(f"{repo_id} needs the Hub, but HF_HUB_OFFLINE is set")
        case errors.LocalEntryNotFoundError(__cause__=None):
            return UserError(f"{repo_id} is not in the cache, and the Hub is unreachable")
        case errors.HFValidationError():
            return UserError(f"{repo_id} is not a valid Hub id: {error}")
        case httpx2.LocalProtocolError() | UnicodeEncodeError(encoding="ascii"):
            return UserError(f"the token has characters that are invalid in an HTTP header; {_LOGIN_HINT}")
        case json.JSONDecodeError():
            return UserError(f"the Hub sent a response that is not JSON for {repo_id}; try again in a few minutes")
        case httpx2.TransportError():
            return UserError(f"the connection to the Hub failed for {repo_id} ({type(error).__name__}); try again")
    return None
