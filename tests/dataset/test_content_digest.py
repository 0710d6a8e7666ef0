import hashlib
import pickle
import struct
from itertools import batched, pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import Pipeline
from corpusgen.dataset import content_digest
from corpusgen.dataset.content_digest import ContentHasher, compute_content_digest
from corpusgen.text.schema import ROW_SCHEMA

ROW_COUNT = 40


@pytest.fixture(scope="module")
def rows(sentences):
    texts = [*sentences[: ROW_COUNT - 3], "", "Vezi https://exemplu.ro/știri 🙂", "a"]
    return Pipeline([{"typos": {"cer": 0.02}}, "strip"]).batch(texts).combine_chunks()


def serialize_values(values):
    """Serialize one column of a block as docs/format.md specifies."""
    if not values:
        return b""
    if isinstance(values[0], str):
        return serialize_values([len(value.encode()) for value in values]) + "".join(values).encode()
    if isinstance(values[0], list):
        return serialize_values([*map(len, values)]) + serialize_values([item for value in values for item in value])
    if isinstance(values[0], dict):
        return b"".join(serialize_values([value[key] for value in values]) for key in values[0])
    return struct.pack(f"<{len(values)}i", *values)


@settings(max_examples=40)
@given(block_rows=st.integers(1, 50), cuts=st.sets(st.integers(1, ROW_COUNT - 1), max_size=6))
def test_digest_matches_specification_for_any_shard_boundaries(rows, block_rows, cuts):
    blocks = batched(rows.to_pylist(), block_rows, strict=False)
    expected = hashlib.sha256(b"".join(hashlib.sha256(serialize_values(block)).digest() for block in blocks))
    bounds = list(pairwise([0, *sorted(cuts), ROW_COUNT]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content_digest, "BLOCK_ROWS", block_rows)
        merged = ContentHasher()
        for start, end in bounds:
            shard_hasher = ContentHasher(start)
            shard_hasher.add_rows(rows[start : (start + end) // 2])
            shard_hasher.add_rows(rows[(start + end) // 2 : end])
            merged.merge(pickle.loads(pickle.dumps(shard_hasher)))
        assert merged.compute_digest() == expected.hexdigest()
        assert compute_content_digest(rows[start:end] for start, end in bounds) == expected.hexdigest()


@pytest.mark.parametrize("column", ROW_SCHEMA.names)
def test_digest_depends_on_every_column(rows, column):
    records = rows.to_pylist()
    record = next(record for record in records if record[column] or column == "source")
    record[column] = record[column][1:] or ("x" if column == "source" else [])
    assert compute_content_digest([pa.Table.from_pylist(records, ROW_SCHEMA)]) != compute_content_digest([rows])
