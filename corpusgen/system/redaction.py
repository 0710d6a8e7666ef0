"""Removal of secrets from the output of servers and external programs."""

import os
import re
from collections.abc import Iterable

_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


def redact_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """Replace secrets in a text with `***`.

    Args:
        text: The text to redact.
        secrets: Values to remove, in addition to those of environment variables whose names contain KEY, TOKEN, SECRET
            or PASSWORD.

    Returns:
        The redacted text.
    """
    environment_secrets = (
        value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name) and len(value) >= 8
    )
    for secret in sorted({*secrets, *environment_secrets} - {""}, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
