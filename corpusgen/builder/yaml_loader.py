"""Strict YAML parsing that records the line number of every key."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from corpusgen.errors import UserError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000
"""The maximum number of values after aliases are expanded."""

type KeyPath = tuple[str | int, ...]

# The scalars of YAML 1.2. PyYAML implements 1.1, where `no` is false, `013` is 11 and `1e-2` is a string.
_KEYWORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER_PATTERN = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT_PATTERN = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


@dataclass(frozen=True, slots=True)
class YamlDocument:
    """A parsed YAML value with the line number of each key path."""

    value: object
    line_numbers: dict[KeyPath, int]

    def get_line_number(self, key_path: KeyPath) -> int:
        """Return the line of the deepest key of `key_path`, skipping components that the file does not contain."""
        prefix: KeyPath = ()
        for key in key_path:
            if (*prefix, key) in self.line_numbers:
                prefix = (*prefix, key)
        return self.line_numbers.get(prefix, 1)


def load_yaml(path: Path) -> YamlDocument:
    """Parse a file that holds one YAML document. Every key is a string.

    Raises:
        UserError: The file is invalid YAML, has a tag or a duplicate key, or exceeds a size limit.
    """
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{path}: larger than {MAX_BYTES >> 20} MB, the limit for a recipe")
    try:
        _check_depth(path, content)
        root = yaml.compose(content, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if re.search(rb"(?m)^ *\t", content) else ""
        raise UserError(f"{path}:{line_number}: not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise UserError(f"{path}: not UTF-8 text; save the recipe as UTF-8") from None
    line_numbers: dict[KeyPath, int] = {}
    return YamlDocument(None if root is None else _convert_node(path, root, (), line_numbers), line_numbers)


def _check_depth(path: Path, content: bytes) -> None:
    """Reject deep nesting before `yaml.compose`, which recurses in C and could overflow the stack."""
    depth = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise UserError(f"{path}:{event.start_mark.line + 1}: nested more than {MAX_DEPTH} deep")


def _convert_node(path: Path, node: yaml.Node, key_path: KeyPath, line_numbers: dict[KeyPath, int]) -> object:
    def create_error(invalid_node: yaml.Node, message: str) -> UserError:
        return UserError(f"{path}:{invalid_node.start_mark.line + 1}: {message}")

    line_numbers.setdefault(key_path, node.start_mark.line + 1)
    if len(key_path) > MAX_DEPTH:
        raise create_error(node, f"nested more than {MAX_DEPTH} deep")
    if len(line_numbers) > MAX_VALUES:
        raise create_error(node, f"more than {MAX_VALUES:,} values, the limit for a recipe")
    if not node.tag.endswith((":str", ":seq", ":map")):
        raise create_error(node, f"a recipe cannot contain YAML tags, got {node.tag}")
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _parse_scalar(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_convert_node(path, item, (*key_path, index), line_numbers) for index, item in enumerate(node.value)]
    mapping: dict[str, object] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise create_error(key, "a key must be a string")
        if key.value in mapping:
            first_line = line_numbers[*key_path, key.value]
            raise create_error(key, f'duplicate key "{key.value}"; the first is on line {first_line}')
        # A key whose nested lines are commented out must not be read as `null`, which disables a feature.
        if not key_path and item.value == "" and not item.style:
            raise create_error(key, f'"{key.value}" has no value; set one, or remove the key')
        line_numbers[*key_path, key.value] = key.start_mark.line + 1
        mapping[key.value] = _convert_node(path, item, (*key_path, key.value), line_numbers)
    return mapping


def _parse_scalar(text: str) -> object:
    if text.lower() in _KEYWORDS:
        return _KEYWORDS[text.lower()]
    if _INTEGER_PATTERN.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT_PATTERN.fullmatch(text) else text
