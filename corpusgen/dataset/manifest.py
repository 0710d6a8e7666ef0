"""The schema of `manifest.json`, which lists a dataset's files and records how they were built.

Every later release must read what is written here, so these models hold plain JSON and no internal types.
"""

import hashlib
import json
import operator
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from corpusgen.errors import UserError

FORMAT_VERSION = 2
MANIFEST_FILENAME = "manifest.json"
CARD_FILENAME = "README.md"

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_PositiveInt = Annotated[int, Field(ge=1, le=1 << 40, strict=True)]
# A config name becomes a directory name, and a manifest is untrusted input.
_ConfigName = Annotated[str, Field(pattern=r"^\w[\w.+-]{0,199}$")]


class CorruptDatasetError(UserError):
    """A dataset file is missing or does not match the manifest."""


class _ManifestModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Shard(_ManifestModel):
    """The manifest entry of one Parquet file."""

    path: str
    split: Annotated[str, Field(pattern="^(train|validation|test)$")]
    rows: _PositiveInt
    bytes: _PositiveInt
    sha256: Sha256


class Sweep(_ManifestModel):
    """The position of a config in a family of configs that differ only in one noise rate."""

    family: str
    level: float
    """The requested rate."""
    position: str
    """The `position` of the swept step in the config's `noise`."""
    baseline: str | None
    """The config with the same steps except the swept one, if the dataset has one."""


class ConfigEntry(_ManifestModel):
    """The manifest entry of one config."""

    prepared: list[dict[str, Any]]
    """The external dependencies of each step, such as the versions of Tesseract and its language data."""
    noise: list[dict[str, Any]]
    """The requested and the realized rate of each step."""
    baselines: dict[str, dict[str, Any]] = {}
    """Each baseline's scores on the test split."""
    shards: Annotated[list[Shard], Field(min_length=1)]
    # Format version 1 has neither of these keys, and its manifests must serialize to the bytes that were read.
    digests: dict[str, Sha256] = Field(default={}, exclude_if=operator.not_)
    """The content digest of each split."""
    sweep: Sweep | None = Field(default=None, exclude_if=operator.not_)

    @property
    def realized_noise(self) -> float | None:
        """The realized rate of the swept step, or None if the config is not part of a sweep."""
        position = self.sweep.position if self.sweep else None
        return next((step["realised"] for step in self.noise if step["position"] == position), None)

    @property
    def engine_label(self) -> str | None:
        """The OCR engine that recognized the rows, as in `tesseract-5.3.0`, or None if no step ran one."""
        versions = (step["tesseract"] for step in self.prepared if "tesseract" in step and not step.get("simulated"))
        return next((f"tesseract-{version}" for version in versions), None)

    @property
    def row_counts(self) -> dict[str, int]:
        """The row count of each non-empty split."""
        return {split: sum(shard.rows for shard in shards) for split, shards in self.shards_by_split.items()}

    @property
    def shards_by_split(self) -> dict[str, list[Shard]]:
        """The shards of each non-empty split, in row order."""
        shards_by_split: dict[str, list[Shard]] = {}
        for shard in self.shards:
            shards_by_split.setdefault(shard.split, []).append(shard)
        return shards_by_split


class Manifest(_ManifestModel):
    """The contents of `manifest.json`."""

    format: Literal["corpusgen"] = "corpusgen"
    format_version: _PositiveInt = FORMAT_VERSION
    name: str
    description: str = ""
    seed: int
    versions: dict[str, str]
    recipe: dict[str, Any]
    corpus: dict[str, Any]
    """The sources with their licenses and digests, and the count of dropped rows by reason."""
    configs: Annotated[dict[_ConfigName, ConfigEntry], Field(min_length=1)]
    """The entry of each config. The first config is the default."""
    notes: list[str] = []
    """Messages that explain omissions, such as an empty split or a skipped baseline."""
    card_sha256: Sha256 | None = None
    """The checksum of the generated card, used to detect manual edits."""

    @model_validator(mode="after")
    def _validate_shard_paths(self) -> Self:
        for name, config in self.configs.items():
            for shard in config.shards:
                if not re.fullmatch(rf"{re.escape(name)}/{shard.split}-[0-9a-z-]+\.parquet", shard.path):
                    raise ValueError(f"shard path {shard.path!r} is not of the form {name}/{shard.split}-*.parquet")
        if len({shard.path for shard in self.shards}) < len(self.shards):
            raise ValueError("a shard path is listed twice")
        return self

    @classmethod
    def from_bytes(cls, content: bytes, location: str) -> Self:
        """Parse and validate a manifest.

        Args:
            content: The bytes of `manifest.json`.
            location: The name of the file in error messages.

        Returns:
            The validated manifest.

        Raises:
            CorruptDatasetError: `content` is not valid JSON or does not match the schema.
            UserError: `content` is not a corpusgen manifest, or has a newer format version.
        """
        try:
            fields = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise CorruptDatasetError(f"{location} is not valid JSON: {error}") from None
        if not isinstance(fields, dict) or fields.get("format") != "corpusgen":
            raise UserError(f"{location} is not the manifest of a corpusgen dataset")
        if isinstance(version := fields.get("format_version"), int) and version > FORMAT_VERSION:
            raise UserError(
                f"{location} has format version {version}, and this corpusgen reads up to {FORMAT_VERSION}; "
                "upgrade corpusgen"
            )
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first_error = error.errors()[0]
            key_path = ".".join(map(str, first_error["loc"]))
            prefix = f"{key_path}: " if key_path else ""
            raise CorruptDatasetError(f"{location} is corrupt: {prefix}{first_error['msg']}") from None

    def to_bytes(self) -> bytes:
        """Serialize the manifest as indented UTF-8 JSON."""
        return self.model_dump_json(indent=2).encode() + b"\n"

    @property
    def shards(self) -> list[Shard]:
        """The shards of every config."""
        return [shard for config in self.configs.values() for shard in config.shards]

    @property
    def split_sizes(self) -> str:
        """The row counts that all configs share, formatted as in "800 train, 100 test"."""
        row_counts = next(iter(self.configs.values())).row_counts
        return ", ".join(f"{row_count:,} {split}" for split, row_count in row_counts.items())

    @property
    def file_paths(self) -> list[str]:
        """The path of every file, relative to the dataset directory. The manifest is last."""
        return [*(shard.path for shard in self.shards), CARD_FILENAME, MANIFEST_FILENAME]

    @property
    def digest(self) -> str:
        """The SHA-256 of the output of `sha256sum` for the shards, in manifest order."""
        return hashlib.sha256("".join(f"{shard.sha256}  {shard.path}\n" for shard in self.shards).encode()).hexdigest()
