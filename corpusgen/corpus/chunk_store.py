"""The temporary files that hold each chunk's rows between passes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa

from corpusgen.system.files import replace_atomically


def write_table(path: Path, table: pa.Table) -> None:
    """Write `table` to an Arrow IPC file, atomically, because a cluster may run a task twice concurrently."""
    with replace_atomically(path) as temporary_path, pa.ipc.new_file(str(temporary_path), table.schema) as writer:
        writer.write(table)


def read_table(path: Path) -> pa.Table:
    """Read the Arrow IPC file at `path`."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


@dataclass(frozen=True)
class ChunkStore:
    """The location of each chunk's files. A `dropped` file replaces the `rows` file once the splits are written."""

    directory: Path

    def get_path(self, chunk_name: str, kind: Literal["rows", "trigrams", "malformed", "dropped"]) -> Path:
        """Return the path of one of a chunk's files."""
        return self.directory / f"{chunk_name}.{kind}"
