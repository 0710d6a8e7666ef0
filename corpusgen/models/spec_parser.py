"""The syntax of a model spec: `FORM:TARGET,option=value,...`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.models.options import OPTION_NAMES_BY_FORM, ModelOptions

REFERENCE_MODEL_DIRECTORY = Path(__file__).parent / "reference" / "weights"

_BUILT_IN_NAMES = "echo", "lexicon", "reference"
_TARGET_SYNTAX_BY_PREFIX = {"openai": "MODEL", "hf": "MODEL", "cmd": "COMMAND", "py": "MODULE:NAME"}
_OPTION = re.compile(r"(?s)(.+),\s*([\w-]+|extra(?:\.[\w-]+)+)=(.*)")
# A command may contain commas, so only a known option with a single unquoted word is split from its end.
_COMMAND_OPTION = re.compile(rf"""(?s)(.+),({"|".join(OPTION_NAMES_BY_FORM["cmd"])})=([^\s,'"]*)""")
_MULTI_WORD_OPTION = re.compile(r"""(?s).+,(name|setting|version)=[^\s,'"]+( [^\s,'"|;&<>-][^\s,'"]*)+""")


@dataclass(frozen=True)
class ModelSpec:
    """A parsed model spec."""

    form: str
    """A key of `OPTION_NAMES_BY_FORM`."""
    target: str = field(repr=False)
    """The text after the colon, or the model directory. A command may contain an API key."""
    options: ModelOptions

    @classmethod
    def parse(cls, spec: str | Path, defaults: Mapping[str, object] | None = None) -> Self:
        """Parse a model spec.

        Args:
            spec: A built-in name, a model directory, or an `hf:`, `openai:`, `cmd:` or `py:` spec.
            defaults: Option values that apply if the form accepts the option and `spec` does not set it.

        Returns:
            The parsed spec.

        Raises:
            UserError: The form, an option name or an option value is invalid.
        """
        text, explicit_options = _split_options(str(spec))
        form, target = ("trained", text) if isinstance(spec, Path) and _is_directory(text) else _parse_form(text)
        option_names = OPTION_NAMES_BY_FORM[form]
        if unknown_names := {name.partition(".")[0] for name in explicit_options} - set(option_names):
            raise UserError(f"{form} models: {format_unknown_name_error('setting', min(unknown_names), option_names)}")
        # The default API key belongs to the default endpoint, and must not be sent to another URL.
        inherited_names = set(option_names) - ({"key_env"} if "url" in explicit_options else set())
        if unknown_names := (defaults or {}).keys() - ModelOptions.model_fields.keys():
            raise UserError(format_unknown_name_error("setting", min(unknown_names), ModelOptions.model_fields))
        inherited_options = {name: value for name, value in (defaults or {}).items() if name in inherited_names}
        return cls(form, target, ModelOptions.from_mapping(inherited_options | explicit_options))


def _split_options(text: str) -> tuple[str, dict[str, str]]:
    """Return the spec without its trailing options, and those options."""
    options, is_command = dict[str, str](), text.startswith("cmd:")
    while not _is_directory(text) and (match := (_COMMAND_OPTION if is_command else _OPTION).fullmatch(text)):
        text, name, value = match.groups()
        options.setdefault(name if "." in name else name.replace("-", "_"), value)
    if is_command and (match := _MULTI_WORD_OPTION.fullmatch(text)):
        raise UserError(
            f"after a command, the setting {match[1]} takes a single word; "
            "join the words with _, or quote them if they are arguments of the command"
        )
    return text, options


def _is_directory(text: str) -> bool:
    return bool(text) and Path(text).expanduser().is_dir()


def _parse_form(text: str) -> tuple[str, str]:
    """Return the form and the target of a spec that has no options."""
    prefix, colon, target = text.partition(":")
    if text in _BUILT_IN_NAMES:
        return ("trained", str(REFERENCE_MODEL_DIRECTORY)) if text == "reference" else (text, "")
    if colon and prefix in _TARGET_SYNTAX_BY_PREFIX:
        if not target.strip() or (prefix == "py" and ":" not in target) or (prefix != "cmd" and "://" in target):
            syntax = _TARGET_SYNTAX_BY_PREFIX[prefix] + ",url=URL" * (prefix == "openai")
            raise UserError(f"invalid {prefix}: SPEC; expected {prefix}:{syntax}")
        return prefix, target
    if _is_directory(text):
        return "trained", str(Path(text).expanduser())
    if colon and prefix.isalnum():
        known_prefixes = (f"{prefix_name}:" for prefix_name in _TARGET_SYNTAX_BY_PREFIX)
        raise UserError(format_unknown_name_error("SPEC prefix", f"{prefix}:", known_prefixes))
    if " " in text and not Path(text).exists():
        raise UserError(f"{text.partition(' ')[0]} … is not a directory; prefix a command with cmd:")
    if Path(text).is_file():
        raise UserError(f"{text} is not a directory; pass a script as cmd:COMMAND or py:MODULE:NAME")
    if len(Path(text).parts) > 1 or (text and Path(text).exists()):
        raise UserError(f"{text} is not a directory; expected the output of `corpusgen train`, or hf:MODEL")
    forms = ", ".join(f"{prefix}:{syntax}" for prefix, syntax in _TARGET_SYNTAX_BY_PREFIX.items())
    message = format_unknown_name_error("model", text, _BUILT_IN_NAMES)
    raise UserError(f"{message} (or pass a trained model's directory, {forms})")
