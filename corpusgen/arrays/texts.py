"""Many strings stored as two flat arrays."""

import unicodedata
from codecs import utf_32_le_decode, utf_32_le_encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from corpusgen.arrays.arrow_input import Strings, create_surrogate_error, extract_utf8
from corpusgen.arrays.arrow_output import build_string_column
from corpusgen.arrays.kernels import Bytes, Codes, Positions
from corpusgen.arrays.offsets import compute_offsets, expand_ranges, find_positions, find_segment_indices
from corpusgen.arrays.unicode import PROPERTIES, UNSTABLE
from corpusgen.arrays.utf8 import decode_utf8, encode_utf8
from corpusgen.errors import UserError

_UNSTABLE = PROPERTIES & UNSTABLE != 0


@dataclass(frozen=True, eq=False)
class Texts:
    """Immutable rows of text. Row `i` is `codes[offsets[i]:offsets[i + 1]]`; a *position* is an index into `codes`."""

    codes: Codes
    offsets: Positions

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Create rows from Python strings.

        Args:
            strings: One string per row.

        Returns:
            The rows.

        Raises:
            UserError: `strings` is a single string, or contains a lone surrogate.
        """
        if isinstance(strings, str):
            raise UserError("expected a list of strings, not one string; put it in a list")
        offsets = np.fromiter(accumulate(map(len, strings), initial=0), np.int64, len(strings) + 1)
        return cls(_encode_codes("".join(strings)), offsets)

    @classmethod
    def from_string(cls, string: str) -> Self:
        """Create a single row. Raises `UserError` if `string` contains a lone surrogate."""
        texts = object.__new__(cls)
        texts.__dict__.update(codes=_encode_codes(string), offsets=np.array((0, len(string)), np.int64), joined=string)
        return texts

    @classmethod
    def from_arrow(cls, strings: Strings) -> Self:
        """Create rows from a column.

        Args:
            strings: A list or column of strings.

        Returns:
            The rows.

        Raises:
            UserError: A value is null or is not a string.
        """
        return cls.from_utf8(*extract_utf8(strings))

    @classmethod
    def from_utf8(cls, data: Bytes, byte_offsets: Positions) -> Self:
        """Create rows from valid UTF-8 and the offsets of the rows in it, which start at 0."""
        texts = cls(*decode_utf8(data, byte_offsets))
        vars(texts)["utf8"] = data, byte_offsets
        return texts

    @classmethod
    def from_ascii(cls, data: Bytes, offsets: Positions) -> Self:
        """Create rows from ASCII bytes and the offsets of the rows in them, which start at 0."""
        texts = cls(data.astype(np.uint32), offsets)
        vars(texts)["utf8"] = data, offsets
        return texts

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> str:
        row = range(len(self.offsets) - 1)[row]
        return self.get_substring(self.offsets[row], self.offsets[row + 1])

    @property
    def lengths(self) -> Positions:
        """The number of code points in each row."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def joined(self) -> str:
        """All rows as one string, without separators."""
        return utf_32_le_decode(self.codes.data)[0]

    @cached_property
    def utf8(self) -> tuple[Bytes, Positions]:
        """The rows as UTF-8, and their byte offsets."""
        return encode_utf8(self.codes, self.offsets)

    def get_substring(self, start: int, end: int) -> str:
        """Return the text from position `start` to the exclusive position `end`."""
        return utf_32_le_decode(self.codes[start:end].data)[0]

    def extract_ranges(self, start: Positions, end: Positions) -> Texts:
        """Return the text of each range from `start` to `end` as a separate row."""
        return Texts(self.codes[expand_ranges(start, end)], compute_offsets(end - start))

    def find_rows(self, positions: Positions) -> Positions:
        """Return the index of the row that contains each of `positions`."""
        return find_segment_indices(self.offsets, positions)

    def beside(self, positions: Positions, shift: int) -> Codes:
        """Return the characters at a fixed distance from some positions.

        Args:
            positions: Indices into `codes`.
            shift: The distance, negative for preceding characters.

        Returns:
            One code point per position, or 0 where the shifted position is outside its row.
        """
        rows, shifted = self.find_rows(positions), positions + shift
        is_in_row = (self.offsets[rows] <= shifted) & (shifted < self.offsets[rows + 1])
        return self.codes.take(shifted, mode="clip") * is_in_row

    def to_list(self) -> list[str]:
        """Return the rows as Python strings."""
        joined = self.get_substring(0, len(self.codes))
        return [joined[start:end] for start, end in pairwise(self.offsets.tolist())]

    def to_arrow(self) -> pa.StringArray:
        """Return the rows as an Arrow column."""
        return self._arrow

    @cached_property
    def _arrow(self) -> pa.StringArray:
        return build_string_column(*self.utf8)

    def normalize_nfc(self) -> Texts:
        """Return the rows in Unicode NFC, or `self` if they already are."""
        if not len(unstable_positions := find_positions(self.codes, _UNSTABLE)):
            return self
        changed = {
            row: unicodedata.normalize("NFC", text)
            for row in np.unique(self.find_rows(unstable_positions)).tolist()
            if not unicodedata.is_normalized("NFC", text := self[row])
        }
        if not changed:
            return self
        rows, normalized, lengths = np.array([*changed]), Texts.from_strings([*changed.values()]), self.lengths
        lengths[rows] = normalized.lengths
        segments = np.split(self.codes, np.column_stack((self.offsets[rows], self.offsets[rows + 1])).ravel())
        segments[1::2] = np.split(normalized.codes, normalized.offsets[1:-1])
        return Texts(np.concatenate(segments), compute_offsets(lengths))


def _encode_codes(string: str) -> Codes:
    try:
        return np.frombuffer(bytearray(utf_32_le_encode(string)[0]), np.uint32)
    except UnicodeEncodeError as error:
        raise create_surrogate_error(error) from None
