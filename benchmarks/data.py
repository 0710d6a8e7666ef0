"""Real Romanian text for benchmarks. It is in `../shared/data` and is not part of the project."""

import json
from pathlib import Path
from typing import Any

import fsspec

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


def read_records(name: str) -> list[dict[str, Any]]:
    """Read the records of the JSONL file `name`, relative to `DATA_DIRECTORY`."""
    with fsspec.open(DATA_DIRECTORY / name, "rb", compression="infer") as lines:
        return [json.loads(line) for line in lines]


def read_texts(name: str) -> list[str]:
    """Read the `text` field of each record of the JSONL file `name`."""
    return [record["text"] for record in read_records(name)]
