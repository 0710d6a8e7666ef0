"""Resumable noise tasks. Each applies every config to a range of rows, and stores the result under a content key."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.arrow_input import coerce_string_column, split_into_chunks
from corpusgen.builder.fingerprint import compute_noise_fingerprint, hash_json
from corpusgen.corpus.chunk_store import read_table
from corpusgen.errors import UserError
from corpusgen.system.files import replace_atomically, write_file_atomically
from corpusgen.text.batch import Batch
from corpusgen.text.schema import ROW_SCHEMA
from corpusgen.text.serialization import build_table
from corpusgen.transforms.order_validation import iterate_transforms
from corpusgen.transforms.pipeline import Pipeline
from corpusgen.transforms.statistics import Tally

# A worker that only generates noise should not import the readers and the quality filter.
if TYPE_CHECKING:
    from corpusgen.corpus.preparation import SplitFile

_RESULT_SCHEMA = pa.schema(map(ROW_SCHEMA.field, ("input", "target", "edits", "protected")))
"""The columns that a task stores. The other columns are read from its split file."""
_WRITE_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


@dataclass(frozen=True)
class NoisePlan:
    """The pipelines of a recipe, with a fingerprint of their parameters, code and dependencies."""

    pipelines: Mapping[str, Pipeline]
    prepared: Mapping[str, list[dict[str, Any]]]
    fingerprint: str

    @classmethod
    def from_pipelines(cls, pipelines: Mapping[str, Pipeline]) -> Self:
        """Create the plan. Raise `UserError` if a step lacks an external dependency, such as Tesseract."""
        prepared = {config: pipeline.prepare() for config, pipeline in pipelines.items()}
        return cls(pipelines, prepared, compute_noise_fingerprint(pipelines, prepared))

    @property
    def max_task_bytes(self) -> int | None:
        """The smallest task size limit that a step declares, or None if no step has one."""
        steps = (step for pipeline in self.pipelines.values() for _, step in iterate_transforms(pipeline.steps))
        return min((step.max_task_bytes for step in steps if step.max_task_bytes), default=None)

    def create_tasks(self, split_files: Sequence[SplitFile], result_directory: Path) -> Iterator[NoiseTask]:
        """Yield tasks that cover the rows of `split_files` in order."""
        for split_file in split_files:
            row_ranges = [slice(0, split_file.row_count)]
            if max_bytes := self.max_task_bytes:
                clean = coerce_string_column(read_table(split_file.path)["clean"])
                row_ranges = list(split_into_chunks(clean, max_bytes))
            for row_range in row_ranges:
                key = hash_json(self.fingerprint, split_file.digest, row_range.start, row_range.stop)
                yield NoiseTask(split_file.split, split_file.path, row_range, result_directory / key[:2] / key[2:32])


@dataclass(frozen=True)
class NoiseTask:
    """A range of rows of a split file, and the path prefix of its results."""

    split: str
    input_path: Path
    row_range: slice
    result_prefix: Path

    @property
    def completion_marker(self) -> Path:
        """The file that is written last, and holds the task's statistics."""
        return self.result_prefix.with_name(f"{self.result_prefix.name}.json")

    def get_result_path(self, config: str) -> Path:
        """Return the Arrow file that holds the noisy columns of `config`."""
        return self.result_prefix.with_name(f"{self.result_prefix.name}.{config}.arrow")

    def is_complete(self) -> bool:
        """Return whether the completion marker is readable, and every result file has the size that it records."""
        try:
            file_sizes = json.loads(self.completion_marker.read_bytes())["file_sizes"]
            return all(self.get_result_path(config).stat().st_size == size for config, size in file_sizes.items())
        except FileNotFoundError, ValueError:
            return False

    def read_statistics(self) -> tuple[int, dict[str, Tally]]:
        """Return the size of the clean text in bytes, and the tally of each config."""
        marker = json.loads(self.completion_marker.read_bytes())
        return marker["clean_bytes"], {config: Tally.from_report(report) for config, report in marker["noise"].items()}


def read_task_results(tasks: Sequence[NoiseTask], config: str) -> Iterator[pa.Table]:
    """Yield the complete rows of `config` for each of `tasks`, one record batch at a time.

    Raises:
        UserError: A result file is corrupt. The next build repeats its task.
    """
    for input_path, file_tasks in groupby(tasks, lambda task: task.input_path):
        file_rows = read_table(input_path)
        for task in file_tasks:
            try:
                results = read_table(task.get_result_path(config))
                results.validate(full=True)
            except pa.ArrowException, OSError:
                task.completion_marker.unlink(missing_ok=True)
                raise UserError(
                    f"the work file {task.get_result_path(config)} is corrupt; run the command again"
                ) from None
            inputs = file_rows[task.row_range]
            columns = [(results if name in _RESULT_SCHEMA.names else inputs)[name] for name in ROW_SCHEMA.names]
            for batch in pa.Table.from_arrays(columns, schema=ROW_SCHEMA).to_batches():
                yield pa.Table.from_batches([batch])


def run_noise_task(plan: NoisePlan, task: NoiseTask) -> None:
    """Apply every pipeline of `plan` to the rows of `task`, and store the results.

    Raises:
        UserError: This process has other code or dependencies than the one that created `plan`.
    """
    if NoisePlan.from_pipelines(plan.pipelines).fingerprint != plan.fingerprint:
        raise UserError(
            "a worker has different code, libraries, Tesseract or step files than the main process, so its noise "
            "would differ; install the same versions everywhere, and run the command again"
        )
    rows = read_table(task.input_path)[task.row_range]
    clean = coerce_string_column(rows["clean"])
    tallies = {config: Tally() for config in plan.pipelines}
    task.result_prefix.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        writers = {}
        for config in plan.pipelines:
            temporary_path = stack.enter_context(replace_atomically(task.get_result_path(config)))
            file = stack.enter_context(pa.OSFile(str(temporary_path), "wb"))
            writers[config] = stack.enter_context(pa.ipc.new_file(file, _RESULT_SCHEMA, options=_WRITE_OPTIONS))
        for chunk_range in split_into_chunks(clean):
            batch = Batch.from_table(rows[chunk_range])
            prefix_cache: dict[str, tuple[Batch, Tally]] = {}
            for config, pipeline in plan.pipelines.items():
                noisy_batch = pipeline.apply_steps(batch, tallies[config], prefix_cache)
                writers[config].write(build_table(noisy_batch).select(_RESULT_SCHEMA.names))
    marker = {
        "clean_bytes": pc.sum(pc.binary_length(clean)).as_py(),
        "noise": {config: tally.report() for config, tally in tallies.items()},
        "file_sizes": {config: task.get_result_path(config).stat().st_size for config in plan.pipelines},
    }
    write_file_atomically(task.completion_marker, json.dumps(marker))
