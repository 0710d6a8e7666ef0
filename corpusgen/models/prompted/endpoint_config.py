"""The URL of an endpoint, and the credentials that may be sent to it."""

import base64
import os
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from corpusgen.errors import UserError
from corpusgen.models.options import ModelOptions

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, repr=False)
class EndpointConfig:
    """A validated endpoint URL and the value of its `Authorization` header."""

    url: SplitResult
    authorization: str | None
    is_default_origin: bool
    """Whether this is the origin that the `OPENAI_` environment variables apply to."""

    @classmethod
    def from_options(cls, options: ModelOptions) -> Self:
        """Resolve the URL and the credentials from `options` and the environment.

        Raises:
            UserError: The URL is missing or invalid, or the API key is missing or malformed.
        """
        default_url = os.environ.get("OPENAI_BASE_URL")
        if not (url_text := options.url or default_url):
            raise UserError("an openai: model has no endpoint URL; set url=URL in its SPEC, --url or OPENAI_BASE_URL")
        url = _parse_url(url_text)
        is_default_origin = _get_origin(url) == _get_origin(_parse_url(default_url or "https://api.openai.com"))
        api_key = ""
        if options.key_env or is_default_origin:
            api_key = os.environ.get(options.key_env or "OPENAI_API_KEY", "").strip()
        if options.key_env and not api_key:
            raise UserError("key_env must name the environment variable that holds the API key, but it is not set")
        if not (api_key.isascii() and api_key.isprintable()):
            raise UserError("the API key contains a non-ASCII or control character; set its variable again")
        if url.username is not None and not options.key_env:
            credentials = unquote(f"{url.username}:{url.password or ''}")
            return cls(url, f"Basic {base64.b64encode(credentials.encode()).decode()}", is_default_origin)
        return cls(url, f"Bearer {api_key}" if api_key else None, is_default_origin)

    def __str__(self) -> str:
        """Return the scheme, host and port. Any other part of the URL may contain an API key."""
        return f"{self.url.scheme}://{self.url.netloc.rpartition('@')[2]}"

    @property
    def base_url(self) -> str:
        """The URL without credentials, query or `/chat/completions`."""
        return f"{self}{self.url.path.rstrip('/').removesuffix('/chat/completions')}"

    @property
    def query(self) -> dict[str, str]:
        """The query parameters of the URL."""
        return dict(parse_qsl(self.url.query, keep_blank_values=True))

    @property
    def secrets(self) -> list[str]:
        """The strings to redact from server messages, because they may be credentials."""
        parts = [self.url.username, self.url.password, self.url.query, *self.query.values()]
        parts.append((self.authorization or "").partition(" ")[2])
        parts += [segment for segment in self.url.path.split("/") if len(segment) > 7]
        return [variant for part in parts if part for variant in (part, unquote(part))]


def _parse_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        has_origin = parts.scheme in _DEFAULT_PORTS and parts.hostname and _get_origin(parts)
        if has_origin and "@" not in parts.path + parts.fragment:
            return parts
    except ValueError:
        pass
    raise UserError("invalid endpoint URL; expected one like http://localhost:8000/v1 or https://host/v1")


def _get_origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or _DEFAULT_PORTS[url.scheme]
