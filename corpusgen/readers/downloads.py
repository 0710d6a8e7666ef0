"""Downloading of pinned files into the cache, and the options for streaming unpinned ones."""

import logging
import os
import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from corpusgen.errors import UserError
from corpusgen.readers.files import split_extensions
from corpusgen.readers.source import get_file_name
from corpusgen.system.cache import get_cache_directory
from corpusgen.system.files import compute_file_sha256, replace_atomically

MIRROR_VARIABLE = "CORPUSGEN_MIRROR"
RETRY_COUNT = 2
CONNECT_TIMEOUT_SECONDS = 30
READ_TIMEOUT_SECONDS = 120
"""The maximum wait for the next bytes. A transfer that makes progress has no time limit."""

_HTTP_PREFIXES = ("http://", "https://")
_RETRYABLE_CLIENT_STATUSES = (408, 429)


class _PermanentHttpError(Exception):
    """An HTTP status that a retry cannot change. pooch retries only `ValueError` and the errors of requests."""


def create_http_options() -> dict[str, Any]:
    """Return the fsspec options that use the environment's proxy and remove aiohttp's five-minute total timeout."""
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT_SECONDS, sock_read=READ_TIMEOUT_SECONDS)
    return {"client_kwargs": {"timeout": timeout, "trust_env": True}}


def fetch_pinned_file(location: str, sha256: str) -> Path:
    """Return a local file with a verified checksum, downloading it unless the cache has it.

    Args:
        location: A local path, or an HTTP URL. `CORPUSGEN_MIRROR` replaces the scheme and host of a URL.
        sha256: The expected SHA-256, in hexadecimal.

    Returns:
        The local path, or a path in the cache with the extensions of the URL.

    Raises:
        UserError: The file is missing, cannot be downloaded, or has another checksum.
    """
    sha256, name = sha256.lower(), get_file_name(location)
    if "://" not in location:
        return _verify_local_file(Path(location).expanduser(), sha256)
    if not location.startswith(_HTTP_PREFIXES):
        raise UserError(f"{name}: `sha256` goes with a local file or an http:// or https:// URL")
    cached_path = get_cache_directory("sources") / ".".join(filter(None, (sha256, *split_extensions(name)[1:])))
    if cached_path.is_file() and compute_file_sha256(cached_path) == sha256:
        return cached_path
    mirror, url_path = os.environ.get(MIRROR_VARIABLE), urlsplit(location).path
    if not mirror:
        _download_file(location, cached_path, sha256, name)
    elif mirror.startswith(_HTTP_PREFIXES):
        _download_file(mirror.rstrip("/") + url_path, cached_path, sha256, f"{name} from {MIRROR_VARIABLE}")
    else:
        directory = Path(unquote(urlsplit(mirror).path) if mirror.startswith("file://") else mirror).expanduser()
        mirrored_path = directory / unquote(url_path).lstrip("/")
        if not mirrored_path.is_file():
            raise UserError(
                f"{mirrored_path}: no such file; {MIRROR_VARIABLE} must contain the path of each pinned URL"
            )
        with replace_atomically(cached_path) as temporary_path:
            shutil.copyfile(_verify_local_file(mirrored_path, sha256), temporary_path)
    return cached_path


def _verify_local_file(path: Path, sha256: str) -> Path:
    if not path.is_file():
        raise UserError(f"{path}: no such file; `sha256` goes with one file")
    try:
        actual_sha256 = compute_file_sha256(path)
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror})") from None
    if actual_sha256 != sha256:
        raise UserError(f"{path}: its SHA-256 is {actual_sha256}, not {sha256}; the file is corrupt or has changed")
    return path


def _download_file(url: str, path: Path, sha256: str, display_name: str) -> None:
    """Download `url` to `path` with pooch. No message contains `url`, which may have credentials."""
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    timeout = CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS
    http_downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 16, timeout=timeout)

    def attempt_download(url: str, output_path: str, registry: object) -> None:
        try:
            http_downloader(url, output_path, registry)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 500
            if status < 500 and status not in _RETRYABLE_CLIENT_STATUSES:
                raise _PermanentHttpError(status) from None
            raise

    print(f"Downloading {display_name!r}", file=sys.stderr)
    registry = pooch.Pooch(path.parent, "", {path.name: sha256}, {path.name: url}, retry_if_failed=RETRY_COUNT)
    attempts = f"{RETRY_COUNT + 1} attempts"
    try:
        registry.fetch(path.name, downloader=attempt_download)
    except _PermanentHttpError as error:
        raise UserError(f"{display_name}: cannot be downloaded (HTTP status {error}); check the URL") from None
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP status {error.response.status_code}"
        raise UserError(
            f"{display_name}: cannot be downloaded in {attempts} ({cause}); check the connection and the proxy, or set "
            f"{MIRROR_VARIABLE} to a URL or a directory that has the file"
        ) from None
    except ValueError:
        raise UserError(
            f"{display_name}: the SHA-256 of the download is not {sha256}, in {attempts}; the remote file is corrupt "
            "or has changed"
        ) from None
    except OSError as error:
        raise UserError(f"{display_name}: cannot be written to {path.parent} ({error.strerror})") from None
