"""Conversion between Arrow's UTF-8 buffers and arrays of code points.

Small jobs use Python's codecs. Using them for large ones too would slow the default protected pipeline by 23% and a
100 MB build by 10%, measured in CPU time, because the row offsets then need a separate pass.
"""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Positions, kernel, register_fallback
from corpusgen.arrays.offsets import copy_range, find_positions_outside

# The UTF-8 bytes of each code point below U+0800, and their count. Marked letters occur unpredictably, so a table
# lookup is faster than a branch.
_SHORT_ENCODINGS = np.array(
    [int.from_bytes(encoded := chr(code).encode(), "little") | len(encoded) << 16 for code in range(0x800)], np.uint32
)


@kernel
def decode_utf8(data: Bytes, byte_offsets: Positions) -> tuple[Codes, Positions]:
    """Decode rows of UTF-8.

    Args:
        data: Valid UTF-8.
        byte_offsets: The offsets of the rows in `data`, starting at 0.

    Returns:
        The code points and the offsets of the rows among them.
    """
    codes, offsets = np.empty(len(data), dtype=np.uint32), np.empty(len(byte_offsets), dtype=np.int64)
    lead_positions = find_positions_outside(data, 0, 0xC0, 0, 0xC0)
    read_position = continuation_total = row = 0
    for index in range(len(lead_positions) + 1):
        position = lead_positions[index] if index < len(lead_positions) else len(data)
        copy_range(codes, read_position - continuation_total, data, read_position, position - read_position)
        while row < len(byte_offsets) and byte_offsets[row] <= position:
            offsets[row] = byte_offsets[row] - continuation_total
            row += 1
        if position == len(data):
            break
        lead = int(np.int64(data[position]))
        continuation_count = 1 + (lead >= 0xE0) + (lead >= 0xF0)
        code = (lead & 0x3F >> continuation_count) << 6 | data[position + 1] & 0x3F
        if continuation_count > 1:
            code = code << 6 | data[position + 2] & 0x3F
        if continuation_count > 2:
            code = code << 6 | data[position + 3] & 0x3F
        codes[position - continuation_total] = code
        read_position, continuation_total = position + continuation_count + 1, continuation_total + continuation_count
    return codes[: len(data) - continuation_total], offsets


@kernel
def encode_utf8(codes: Codes, offsets: Positions) -> tuple[Bytes, Positions]:
    """Encode rows as UTF-8.

    Args:
        codes: The code points.
        offsets: The offsets of the rows in `codes`.

    Returns:
        The bytes and the offsets of the rows among them.
    """
    data = np.empty(4 * len(codes) + 1, dtype=np.uint8)
    byte_offsets = np.zeros(len(offsets), dtype=np.int64)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    position = np.uint64(0)
    for row in range(1, len(offsets)):
        for source in range(np.uint64(offsets[row - 1]), np.uint64(offsets[row])):
            code = np.int64(codes[source])
            if code < 0x800:
                entry = _SHORT_ENCODINGS[np.uint64(code)]
                data[position], data[position + one] = entry, entry >> 8
                position += np.uint64(entry >> 16)
            elif code < 0x10000:
                data[position] = 0xE0 | code >> 12
                data[position + one] = 0x80 | code >> 6 & 0x3F
                data[position + two] = 0x80 | code & 0x3F
                position += three
            else:
                data[position] = 0xF0 | code >> 18
                data[position + one] = 0x80 | code >> 12 & 0x3F
                data[position + two] = 0x80 | code >> 6 & 0x3F
                data[position + three] = 0x80 | code & 0x3F
                position += two + two
        byte_offsets[row] = position
    return data[:position].copy(), byte_offsets


@register_fallback(decode_utf8)
def _decode_with_codec(data: Bytes, byte_offsets: Positions) -> tuple[Codes, Positions]:
    codes = np.frombuffer(bytearray(str(data.data, "utf-8"), "utf-32-le"), dtype=np.uint32)
    return codes, byte_offsets - np.flatnonzero(data & 0xC0 == 0x80).searchsorted(byte_offsets)


@register_fallback(encode_utf8)
def _encode_with_codec(codes: Codes, offsets: Positions) -> tuple[Bytes, Positions]:
    data = np.frombuffer(bytearray(str(codes.data, "utf-32-le"), "utf-8"), dtype=np.uint8)
    return data, np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[offsets]
