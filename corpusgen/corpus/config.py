"""The recipe keys that determine the rows of a dataset."""

import math
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, field_serializer, field_validator

from corpusgen.corpus.splits import SPLITS, Split
from corpusgen.filters.quality import QualityFilterConfig
from corpusgen.protect.protection import Protection
from corpusgen.readers.source import Source
from corpusgen.segmentation.sentences import Unit
from corpusgen.transforms.parameters import Share

# Strict validation rejects YAML's `yes` and the string "10".
_PositiveInteger = Annotated[int, Field(ge=1, strict=True)]


class CorpusConfig(BaseModel):
    """The settings that determine the clean rows of a dataset."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    seed: Annotated[int, Field(strict=True)] = 0
    """The random seed of the splits, the traps and all noise."""
    sources: Annotated[tuple[Source, ...], Field(min_length=1)]
    """The sources of the text. A row that occurs in several sources is retained from the first."""
    splits: dict[Split, Share] = {"train": 0.8, "validation": 0.1, "test": 0.1}
    """The fraction of the rows in each split. The fractions must sum to 1."""
    protect: Protection = Field(default_factory=Protection)
    """The spans to protect from noise, or `null` for none."""
    traps: Share = 0.0
    """The fraction of rows into which a protected span is inserted."""
    unit: Unit = "sentence"
    """The unit of text that becomes a row. CoNLL-U sentences and pairs of clean and noisy text are never segmented."""
    gate: QualityFilterConfig | None = Field(default_factory=QualityFilterConfig)
    """The options of the quality filter, or `false` to disable it."""
    limit: _PositiveInteger | None = None
    """Stop reading after this many rows have passed the quality filter. They are divided evenly among the sources."""
    max_rows_per_document: _PositiveInteger | None = None
    """The maximum number of rows per document after the quality filter, so that `limit` covers many documents."""

    @field_validator("gate", mode="before")
    @classmethod
    def _parse_boolean_gate(cls, value: object) -> object:
        if value is None:
            raise ValueError("expected the options of the quality filter, `true` or `false`")
        return ({} if value else None) if isinstance(value, bool) else value

    @field_serializer("gate", mode="wrap")
    def _serialize_gate(self, gate: QualityFilterConfig | None, serialize: SerializerFunctionWrapHandler) -> object:
        return False if gate is None else serialize(gate)

    @field_validator("protect", mode="before")
    @classmethod
    def _parse_null_protection(cls, value: object) -> object:
        return Protection(frozen=(), marks_only=()) if value is None else value

    @field_validator("splits")
    @classmethod
    def _validate_split_fractions(cls, fractions: dict[Split, float]) -> dict[Split, float]:
        if not math.isclose(total := sum(fractions.values()), 1, abs_tol=0.011):
            raise ValueError(f"the shares must add up to 1, not {total:g}")
        return {split: fractions[split] for split in SPLITS if fractions.get(split)}
