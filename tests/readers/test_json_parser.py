"""JSON Lines are parsed as `json.loads` parses each line."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen.readers.json_parser import parse_json_block
from corpusgen.readers.lines import Malformed

FRAGMENTS = ['{"text": "țară"}', '"a"', "[1]", "1", "null", "{", "]", ",", "x", " ", "\t", "\r", "\u00a0", "\x0c"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join).filter(str.strip))
def test_parse_json_block_matches_json_loads(line):
    try:
        expected = json.loads(line)
    except json.JSONDecodeError as error:
        expected = Malformed(f"not JSON ({error.msg}, column {error.colno})")
    assert parse_json_block(7, f"{line}\n") == [(7, expected)]


def test_parse_json_block_names_byte_order_mark():
    [_, (line_number, value)] = parse_json_block(1, '"a"\n\ufeff"b"\n')
    assert line_number == 2
    assert "byte order mark" in value.problem
