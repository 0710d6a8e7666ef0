"""Row ids: the 128-bit MurmurHash3 (x64, seed 0) of a text's UTF-8, in hexadecimal."""

from binascii import hexlify
from io import BytesIO

import numpy as np
from mmh3 import mmh3_x64_128_digest

from corpusgen.arrays.arrow_input import Strings, extract_utf8
from corpusgen.arrays.kernels import Keys
from corpusgen.arrays.texts import Texts

_ID_LENGTH = 32


def compute_digests(texts: Texts | Strings) -> Keys:
    """Hash each row.

    Args:
        texts: The rows.

    Returns:
        The two 64-bit halves of each hash, with shape (rows, 2).
    """
    return np.frombuffer(bytearray(_hash_rows(texts)), np.uint64).reshape(-1, 2)


def compute_row_ids(texts: Texts) -> Texts:
    """Return the hash of each row as 32 hexadecimal digits."""
    if len(texts.offsets) == 2:
        return Texts.from_string(_hash_rows(texts).hex())
    digits = np.frombuffer(bytearray(hexlify(_hash_rows(texts))), np.uint8)
    return Texts.from_ascii(digits, np.arange(0, len(digits) + 1, _ID_LENGTH))


def compute_keys(texts: Texts | Strings) -> Keys:
    """Return the first 64 bits of each row's hash, which seed the row's random numbers."""
    return np.frombuffer(_hash_rows(texts), np.uint64)[::2].copy()


def _hash_rows(texts: Texts | Strings) -> bytes:
    if isinstance(texts, Texts) and len(texts.offsets) == 2:
        return mmh3_x64_128_digest(texts.joined.encode())
    data, byte_offsets = texts.utf8 if isinstance(texts, Texts) else extract_utf8(texts)
    # Reading consecutive rows from a stream is faster than slicing them.
    return b"".join(map(mmh3_x64_128_digest, map(BytesIO(data.data).read, np.diff(byte_offsets).tolist())))
