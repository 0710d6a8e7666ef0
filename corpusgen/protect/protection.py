"""`Protection`, the configuration behind a recipe's `protect` key."""

from functools import cached_property
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, StrictStr, model_validator

from corpusgen.arrays.texts import Texts
from corpusgen.errors import format_unknown_name_error
from corpusgen.protect.commands import find_commands
from corpusgen.protect.custom import compile_pattern, find_pattern_matches, find_term_matches
from corpusgen.protect.foreign import find_foreign_phrases
from corpusgen.protect.foreign_letters import find_foreign_letters
from corpusgen.protect.merging import NO_RANGES, NO_SPANS, concatenate_ranges, create_spans, merge_spans
from corpusgen.protect.names import find_names
from corpusgen.protect.technical import TECHNICAL_KINDS, find_technical_ranges
from corpusgen.protect.word_scan import scan_words
from corpusgen.text.spans import Spans

KINDS = (*TECHNICAL_KINDS, "foreign", "name")
MAX_TERM_LENGTH = 200


def _validate_kind(kind: str) -> str:
    if kind not in KINDS:
        raise ValueError(format_unknown_name_error("kind of span", kind, KINDS))
    return kind


def _validate_term(term: str) -> str:
    if not term.strip():
        raise ValueError("a term cannot be empty")
    if len(term) > MAX_TERM_LENGTH:
        raise ValueError(f"a term can have at most {MAX_TERM_LENGTH} characters, got {len(term)}")
    return term


def _validate_pattern(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except (regex.error, RecursionError, OverflowError, MemoryError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


type Kinds = tuple[Annotated[StrictStr, AfterValidator(_validate_kind)], ...]


class Protection(BaseModel):
    """The spans that noise must not modify. A kind named in one list is removed from the other's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    frozen: Kinds = ("url", "email", "path", "code", "foreign")
    """The kinds of span that nothing changes."""
    marks_only: Kinds = ("name",)
    """The kinds of span whose marks may change, but not their base letters."""
    terms: tuple[Annotated[StrictStr, AfterValidator(_validate_term)], ...] = ()
    """Words and phrases to freeze, matched as whole words and case-sensitively."""
    patterns: tuple[Annotated[StrictStr, AfterValidator(_validate_pattern)], ...] = ()
    """Regular expressions, in the syntax of the `regex` package, whose matches are frozen."""

    @model_validator(mode="before")
    @classmethod
    def _resolve_default_kinds(cls, data: Any) -> Any:
        for explicit_key, default_key in (("frozen", "marks_only"), ("marks_only", "frozen")):
            if isinstance(data, dict) and default_key not in data and isinstance(data.get(explicit_key), list | tuple):
                defaults = cls.model_fields[default_key].default
                return data | {default_key: [kind for kind in defaults if kind not in data[explicit_key]]}
        return data

    @model_validator(mode="after")
    def _check_disjoint_kinds(self) -> Self:
        for kind in self.frozen:
            if kind in self.marks_only:
                raise ValueError(f'"{kind}" is listed as both frozen and marks_only; keep one')
        return self

    @cached_property
    def kinds(self) -> dict[str, bool]:
        """A mapping from each enabled kind to whether it is frozen."""
        return dict.fromkeys(self.frozen, True) | dict.fromkeys(self.marks_only, False)

    def find_spans(self, texts: Texts, source_spans: Spans | None = None) -> Spans:
        """Detect the spans of every enabled kind except `name`.

        Args:
            texts: Rows in NFC.
            source_spans: Spans annotated in the source, which are included in the result.

        Returns:
            Sorted, disjoint spans.

        Raises:
            UserError: One of `patterns` timed out.
        """
        kinds = self.kinds
        layers = [] if source_spans is None else [source_spans]
        if not kinds.keys().isdisjoint(TECHNICAL_KINDS):
            for kind, ranges in find_technical_ranges(texts).items():
                if kind in kinds:
                    layers.append(create_spans(ranges, kind, kinds[kind]))
        words = scan_words(texts) if "foreign" in kinds or "code" in kinds else None
        if "foreign" in kinds:
            reserved = merge_spans(texts, layers) if layers else NO_SPANS
            layers = [reserved] if layers else []
            # Frozen spans take precedence, so a frozen foreign range may cover unfrozen spans.
            reserved = reserved.select(reserved.frozen) if layers and kinds["foreign"] else reserved
            ranges = find_foreign_letters(texts, reserved)
            if words:
                ranges = concatenate_ranges(find_foreign_phrases(texts, words, reserved), ranges)
            if ranges is not NO_RANGES:
                layers.append(create_spans(ranges, "foreign", kinds["foreign"]))
        if words and "code" in kinds:
            layers.append(create_spans(find_commands(texts, words), "code", kinds["code"]))
        # The user's layers come first, so a span that a detector also finds has the user's kind.
        layers[:0] = [create_spans(find_pattern_matches(texts, pattern), "pattern", True) for pattern in self.patterns]
        if self.terms:
            layers.insert(0, create_spans(find_term_matches(texts, self.terms), "term", True))
        return merge_spans(texts, layers) if layers else NO_SPANS

    def add_names(self, texts: Texts, spans: Spans) -> Spans:
        """Add the proper names that lie outside existing spans.

        Args:
            texts: Canonical sentences.
            spans: The spans that `find_spans` returned for `texts`.

        Returns:
            `spans` merged with the names, or `spans` itself if the kind `name` is disabled.
        """
        if "name" not in self.kinds:
            return spans
        names = create_spans(find_names(texts, spans), "name", self.kinds["name"])
        return merge_spans(texts, [spans, names]) if len(names) else spans
