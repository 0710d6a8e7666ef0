import hashlib
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusgen.dataset.loading import open_dataset
from corpusgen.dataset.verification import find_violations, inspect_dataset
from corpusgen.deduplication.partitioned import PartitionedDuplicateFinder, compute_row_hashes
from corpusgen.executors.local import SerialExecutor
from corpusgen.text.schema import ROW_SCHEMA

SHARD_SCHEMA = ROW_SCHEMA.append(pa.field("split", pa.string()))


def find_shard(directory, config="hurried", split="test"):
    return next((directory / config).glob(f"{split}-*.parquet"))


def edit_manifest(directory, apply_change):
    manifest = json.loads((directory / "manifest.json").read_bytes())
    apply_change(manifest)
    (directory / "manifest.json").write_text(json.dumps(manifest))


def update_checksum(directory, file, **entry):
    """Update the manifest's size and checksum of a modified `file`, as a buggy build would."""
    content = file.read_bytes()
    entry |= {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    def apply_change(manifest):
        next(s for s in manifest["configs"][file.parent.name]["shards"] if s["path"].endswith(file.name)).update(entry)

    edit_manifest(directory, apply_change)


def rewrite_shard(directory, apply_change, configs=("hurried",), split="test"):
    for config in configs:
        file = find_shard(directory, config, split)
        changed = apply_change(pq.read_table(file).to_pylist())
        pq.write_table(changed if isinstance(changed, pa.Table) else pa.Table.from_pylist(changed, SHARD_SCHEMA), file)
        update_checksum(directory, file, rows=len(changed))


def override_first_row(**values):
    return lambda directory: rewrite_shard(directory, lambda rows: [rows[0] | values, *rows[1:]])


def insert_leaked_row(derive_fields):
    """Return a function that prepends a row, derived from a long train row, to every config's test split."""

    def corrupt_dataset(directory):
        train = max(
            pq.read_table(find_shard(directory, split="train")).to_pylist(), key=lambda row: len(row["clean"].split())
        )
        row = {"id": "new", "doc_id": "new", "source": "new", "clean": "Un rând nou.", "edits": [], "protected": []}
        row |= {"split": "test"} | derive_fields(train)
        row["input"] = row["target"] = row["clean"]
        rewrite_shard(directory, lambda rows: [row, *rows], ("stripped", "hurried"))

    return corrupt_dataset


def flip_bit(directory):
    content = bytearray(find_shard(directory).read_bytes())
    content[len(content) // 2] ^= 1
    find_shard(directory).write_bytes(content)


def write_invalid_parquet(directory):
    find_shard(directory).write_bytes(b"PAR1 and then nothing")
    update_checksum(directory, find_shard(directory))


def set_invalid_utf8(rows):
    table = pa.Table.from_pylist(rows, SHARD_SCHEMA)
    return table.set_column(3, "input", pa.array([b"\xf0"] * len(rows)).view(pa.string()))


def replace_in_file(file, old, new):
    file.write_bytes(file.read_bytes().replace(old, new))


def override_shard_path(path):
    return lambda directory: edit_manifest(directory, lambda m: m["configs"]["hurried"]["shards"][0].update(path=path))


SPAN = {"start": 0, "end": 4, "kind": "url", "frozen": True}
EDIT = {"start": 0, "end": 2**31 - 1, "clean_start": -5, "clean_end": 1, "step": "typos"}
STRIPPED_ROW = {"input": "fata", "target": "fața", "clean": "fața", "edits": [], "protected": []}

CORRUPTIONS = {
    "does not match its checksum": flip_bit,
    ".parquet is missing": lambda directory: find_shard(directory).unlink(),
    "the manifest does not list it": lambda directory: (directory / "hurried" / "test-00001.parquet").write_bytes(b""),
    "is not readable Parquet": write_invalid_parquet,
    "UTF8": lambda directory: rewrite_shard(directory, set_invalid_utf8),
    "does not have the schema": lambda f: rewrite_shard(f, lambda rows: pa.Table.from_pylist(rows)),
    "but the manifest lists 7": lambda directory: update_checksum(directory, find_shard(directory), rows=7),
    "README.md is missing": lambda directory: (directory / "README.md").unlink(),
    "README.md does not start with": lambda directory: (directory / "README.md").write_text("# Mine"),
    "do not match the manifest": lambda directory: replace_in_file(
        directory / "README.md", b"split: test", b"split: dev"
    ),
    "manifest.json is not valid JSON": lambda directory: (directory / "manifest.json").write_text('{"format": "corp'),
    "manifest.json is corrupt: configs": lambda directory: edit_manifest(
        directory, lambda manifest: manifest.pop("configs")
    ),
    "shards.0.rows: Input should be less": lambda directory: update_checksum(
        directory, find_shard(directory, "stripped", "train"), rows=2**70
    ),
    "is not of the form hurried/train-": override_shard_path("hurried/../../train-00000.parquet"),
    'has a row whose split is not "test"': override_first_row(split="train"),
    "test rows of hurried do not match their digest": lambda directory: rewrite_shard(
        directory, lambda rows: [row | {"input": row["target"]} for row in rows]
    ),
    "row 0: a value is missing": override_first_row(clean=None),
    "row 0: input and target differ in length": override_first_row(input="x"),
    "row 0: input and target differ in more than": override_first_row(**STRIPPED_ROW | {"input": "fota"}),
    "row 0: the edits are not": override_first_row(edits=[EDIT]),
    "row 0: the protected spans are not": override_first_row(protected=[SPAN | {"end": 10**9}]),
    "row 0: a frozen span is not the same": override_first_row(**STRIPPED_ROW | {"protected": [SPAN]}),
    "the order of id, doc_id": lambda directory: rewrite_shard(directory, lambda rows: rows[::-1], split="train"),
    "the order of clean": override_first_row(**STRIPPED_ROW),
    "or in the row counts of their shards": lambda directory: rewrite_shard(directory, lambda rows: rows[1:]),
    "test row 1 has the id of test row 0": lambda f: rewrite_shard(
        f, lambda rows: rows[:1] + rows, ("stripped", "hurried")
    ),
    "test row 0 has the id of train row": insert_leaked_row(lambda train: {"id": train["id"]}),
    "test row 0 is from the document of train row": insert_leaked_row(lambda train: {"doc_id": train["doc_id"]}),
    "test row 0 has the clean text of train row": insert_leaked_row(lambda train: {"clean": train["clean"]}),
    "is a near-duplicate of test row 0": insert_leaked_row(
        lambda train: {"clean": "Așadar, " + train["clean"].upper()}
    ),
}


def test_verify_accepts_valid_dataset(small_dataset, in_process_cli):
    (small_dataset / "predictions.parquet").write_bytes(b"the user's own")
    with (small_dataset / "README.md").open("a") as card:
        card.write("\n## Citation\n")
    result = in_process_cli("verify", small_dataset)
    assert (result.returncode, result.stderr) == (0, "")
    assert open_dataset(small_dataset).digest in result.stdout


def test_verify_accepts_inserted_row_without_leak(small_dataset):
    insert_leaked_row(lambda train: {})(small_dataset)
    assert inspect_dataset(open_dataset(small_dataset), SerialExecutor())[0] == []


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_verify_reports_corruption_with_status_1(small_dataset, in_process_cli, message):
    CORRUPTIONS[message](small_dataset)
    result = in_process_cli("verify", small_dataset, "--workers", 1)
    assert result.returncode == 1
    assert message in result.stdout


def test_verify_survives_random_corruption(small_dataset):
    file, generator = find_shard(small_dataset, "stripped"), random.Random(1)
    rows = pq.read_table(file)
    pq.write_table(rows, file, compression="none")
    original, detected_count = file.read_bytes(), 0
    for _ in range(60):
        content = bytearray(original)
        for _ in range(3):
            content[generator.randrange(len(content))] = generator.randrange(256)
        file.write_bytes(content)
        update_checksum(small_dataset, file)
        if find_violations(open_dataset(small_dataset)):
            detected_count += 1
        else:  # The corruption affected only the Parquet statistics.
            assert pq.read_table(file) == rows
    assert detected_count > 40


def test_duplicate_finder_across_partition_files(tmp_path, monkeypatch):
    monkeypatch.setattr("corpusgen.deduplication.partitioned.MAX_ROWS_IN_MEMORY", 50)
    words = [str(number) for number in np.random.default_rng(0).integers(300, size=400)]
    finder = PartitionedDuplicateFinder(tmp_path / "spill", len(words))
    for first in range(0, len(words), 64):
        finder.add_hashes(compute_row_hashes(pa.chunked_array([words[first : first + 64]]), first))
    pairs = {
        pair
        for later, earlier in finder.find_duplicate_pairs()
        for pair in zip(later.tolist(), earlier.tolist(), strict=True)
    }
    last, expected = {}, set()
    for row, word in enumerate(words):
        expected |= {(row, last[word])} if word in last else set()
        last[word] = row
    assert len(list((tmp_path / "spill").iterdir())) == 9
    assert pairs == expected
