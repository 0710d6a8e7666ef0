"""The channel file format: for each source n-gram, its occurrence and confusion counts by context."""

import json
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, StringConstraints, ValidationError

from corpusgen.errors import UserError

FORMAT_VERSION: Final = 1
MAX_SOURCE_LENGTH, MAX_OUTPUT_LENGTH = 3, 4
CHARACTER_CLASSES = "_aA0."
"""The classes of an adjacent character: space or row boundary, lowercase letter, uppercase letter, digit, other."""

type Context = Annotated[str, StringConstraints(pattern=f"^[{CHARACTER_CLASSES}]{{2}}$")]
"""The classes of the preceding and following characters."""
type Ngram = Annotated[str, StringConstraints(pattern=r"^[\S ]*$", max_length=MAX_OUTPUT_LENGTH)]


class _ChannelFileModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class NgramCounts(_ChannelFileModel):
    """The counts of one source n-gram."""

    seen: dict[Context, NonNegativeInt]
    """The number of occurrences in each context."""
    read_as: dict[Ngram, dict[Context, NonNegativeInt]]
    """The number of confusions with each output n-gram in each context."""


class ChannelCounts(_ChannelFileModel):
    """The contents of a channel file."""

    format: Literal[1] = FORMAT_VERSION
    origin: str = ""
    """The provenance and credit of the training pairs."""
    characters: NonNegativeInt
    cer: Annotated[float, Field(ge=0)]
    """The character error rate of the training pairs."""
    clumping: Annotated[float, Field(ge=0, le=20)]
    """The exponent of the uniform random number that weights each word's error probability."""
    cedillas: dict[Literal["ș", "ț", "Ș", "Ț"], Annotated[float, Field(ge=0, le=1)]]
    """The fraction of each letter's occurrences that are output with a cedilla."""
    sources: Annotated[
        dict[Annotated[Ngram, StringConstraints(min_length=1, max_length=MAX_SOURCE_LENGTH)], NgramCounts],
        Field(min_length=1),
    ]

    @classmethod
    def from_json(cls, data: bytes, file_name: Path | str) -> Self:
        """Parse a channel file.

        Args:
            data: The file's contents, in UTF-8 with or without a BOM.
            file_name: The name to use in error messages.

        Returns:
            The validated counts.

        Raises:
            UserError: `data` is invalid or has a newer format version.
        """
        try:
            return cls.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            detail = min(error.errors(), key=lambda detail: detail["loc"] != ("format",))
        if detail["loc"] == ("format",) and isinstance(detail["input"], int):
            raise UserError(
                f"{file_name} has format {detail['input']!r}; this corpusgen reads {FORMAT_VERSION}, so upgrade it"
            )
        location = "/".join(map(str, detail["loc"])) or "top level"
        raise UserError(
            f"{file_name} is not a channel ({location}: {detail['msg']}); create one with corpusgen fit-channel"
        )

    def to_json(self) -> str:
        """Serialize the counts as JSON, with one source n-gram per line."""
        header = self.model_dump_json(exclude={"sources"}).removesuffix("}")
        lines = (
            f"{json.dumps(ngram, ensure_ascii=False)}:{counts.model_dump_json()}"
            for ngram, counts in self.sources.items()
        )
        return header + ',"sources":{\n' + ",\n".join(lines) + "\n}}\n"
