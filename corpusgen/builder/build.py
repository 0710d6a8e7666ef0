"""Building a verified dataset from a recipe."""

import errno
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from corpusgen import __version__
from corpusgen.builder.noise_tasks import NoisePlan, NoiseTask, read_task_results, run_noise_task
from corpusgen.builder.recipe import Recipe, load_recipe
from corpusgen.corpus.preparation import PreparedCorpus, prepare_corpus
from corpusgen.dataset.card_header import format_card_header
from corpusgen.dataset.loading import StoredDataset
from corpusgen.dataset.manifest import CARD_FILENAME, MANIFEST_FILENAME, ConfigEntry, Manifest, Shard
from corpusgen.dataset.named_benchmarks import format_benchmark_label
from corpusgen.dataset.shards import write_shard
from corpusgen.dataset.staging import StagingArea, open_staging_area
from corpusgen.dataset.verification import inspect_dataset
from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor
from corpusgen.executors.factory import create_executor
from corpusgen.report.dataset_card import write_card
from corpusgen.system.files import compute_file_sha256, write_file_atomically
from corpusgen.transforms.statistics import Tally

SHARD_BYTES = 64 << 20
"""The target size of a shard's clean text. The task that reaches it is the shard's last."""

MAX_RETAINED_BYTES = 256 << 20
"""The clean text size above which the results of fast steps are deleted after sharding, to limit disk usage."""


class BuildVerificationError(UserError):
    """The built dataset did not pass `verify`."""


def build(
    recipe: str | Path | Recipe,
    output_directory: str | os.PathLike[str] | None = None,
    *,
    sources: Sequence[str | Path] = (),
    configs: Sequence[str] = (),
    limit: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    baselines: bool = True,
    dropped_path: str | os.PathLike[str] | None = None,
    allow_code: bool = False,
    encoding: str | None = None,
    format: str | None = None,
    text_column: str | None = None,
) -> Manifest:
    """Build a dataset from a recipe, verify it, and install it in a directory.

    The directory is unchanged unless the build succeeds. After a failure, a rerun skips the completed noise tasks.

    Args:
        recipe: A YAML file, or the name of a built-in recipe.
        output_directory: The directory of the dataset. None uses `out/<name>`.
        sources: Files, directories, globs or URLs that replace the recipe's sources.
        configs: The configs or sweeps to build, with the same rows as in a full build. By default, all of them.
        limit: The maximum number of rows, which replaces the recipe's.
        workers: The number of processes. None uses every available core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
        baselines: Whether to score the baselines on the test split.
        dropped_path: A JSON Lines file to which each dropped row and its reason are written.
        allow_code: Whether to run the Python steps that the recipe names. Set it only for a trusted recipe.
        encoding: The encoding of every source, such as `cp1250`. None uses each source's `encoding`.
        format: The file format of every source, such as `csv`. None uses each source's `format`.
        text_column: The text column of every source. None uses each source's `text_column`.

    Returns:
        The manifest of the new dataset.

    Raises:
        UserError: The recipe or a source is invalid, or the directory has files that the build would overwrite.
    """
    for name, values in (("sources", sources), ("configs", configs)):
        if isinstance(values, str | Path):
            raise UserError(f"{name} must be a list, got {str(values)!r}; write [{str(values)!r}]")
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recipe, sources, limit, allow_code=allow_code)
    elif sources or limit is not None:
        raise UserError("sources and limit cannot override a Recipe object; pass them to load_recipe")
    recipe = recipe.select_configs(configs)
    if encoding or format or text_column:
        overrides = {"encoding": encoding, "format": format, "text_column": text_column}
        new_sources = tuple(source.apply_overrides(**overrides) for source in recipe.sources)
        recipe = recipe.model_copy(update={"sources": new_sources})
    directory = get_default_output_directory(recipe.name) if output_directory is None else Path(output_directory)
    plan = NoisePlan.from_pipelines(recipe.create_pipelines())
    if dropped_path is not None:
        _validate_dropped_path(Path(dropped_path), directory)
    try:
        with open_staging_area(directory) as area, create_executor(workers, scheduler) as executor:
            executor.check_shared_directory(area.temporary_directory)
            corpus = prepare_corpus(recipe, area.temporary_directory / "corpus", executor)
            manifest = _stage_shards(recipe, corpus, plan, area, executor)
            manifest = _verify_and_add_digests(manifest, area, executor)
            manifest = manifest.model_copy(update={"notes": [*_compare_digests(recipe, manifest), *manifest.notes]})
            if baselines:
                manifest = _add_baseline_scores(manifest, area, executor)
            write_card(_open_staged_dataset(str(directory), manifest, area))
            card_sha256 = compute_file_sha256(area.staging_directory / CARD_FILENAME)
            manifest = manifest.model_copy(update={"card_sha256": card_sha256})
            write_file_atomically(area.staging_directory / MANIFEST_FILENAME, manifest.to_bytes())
            area.install_dataset(manifest)
            if dropped_path is not None:
                corpus.write_dropped_rows(Path(dropped_path))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"not enough disk space to build {directory}; free some disk space, and run the command again"
        ) from None
    return manifest


def get_default_output_directory(dataset_name: str) -> Path:
    """Return the directory that `build` uses when `output_directory` is None."""
    return Path("out", dataset_name)


def _validate_dropped_path(path: Path, output_directory: Path) -> None:
    if path.resolve().parent == output_directory.resolve():
        if path.name in (CARD_FILENAME, MANIFEST_FILENAME):
            raise UserError(f"{path} is a file of the dataset; choose another file for the dropped rows")
    elif not path.parent.is_dir():
        raise UserError(f"{path.parent} does not exist; create it, or choose another path for the dropped rows")
    if path.is_file():
        with path.open("rb") as file:
            first_line = file.readline(1 << 16)
        if first_line and not (first_line.startswith(b'{"source": ') and b', "reason": ' in first_line):
            raise UserError(f"{path} holds something other than dropped rows; choose another file for them")


def _stage_shards(
    recipe: Recipe, corpus: PreparedCorpus, plan: NoisePlan, area: StagingArea, executor: TaskExecutor
) -> Manifest:
    """Run the noise tasks, write their results as shards, and return the manifest."""
    tasks = list(plan.create_tasks(corpus.split_files, area.work_directory / "noise"))
    pending_tasks = [task for task in tasks if not task.is_complete()]
    if completed_count := len(tasks) - len(pending_tasks):
        logging.getLogger(__name__).warning("Resuming: %d of %d tasks are done.", completed_count, len(tasks))
    long_running = plan.max_task_bytes is not None
    for _ in executor.map(partial(run_noise_task, plan), pending_tasks, description="Noise", long_running=long_running):
        pass
    byte_counts, tallies = zip(*(task.read_statistics() for task in tasks), strict=True)

    shard_tasks = [
        (config, shard_index, group)
        for shard_index, group in _group_tasks_into_shards(tasks, byte_counts)
        for config in plan.pipelines
    ]
    written = executor.map(partial(_write_task_results, area.staging_directory), shard_tasks, description="Writing")
    shards: dict[str, list[Shard]] = {config: [] for config in plan.pipelines}
    deletes_results = not long_running and sum(byte_counts) > MAX_RETAINED_BYTES
    for shard, (config, _, group) in zip(written, shard_tasks, strict=True):
        shards[config].append(shard)
        if deletes_results and config == next(reversed(shards)):
            # Without a task size limit, each task covers a whole split file, so no other shard needs these files.
            for task in group:
                for path in (task.completion_marker, task.input_path, *map(task.get_result_path, plan.pipelines)):
                    path.unlink(missing_ok=True)
    for split_file in corpus.split_files:
        split_file.path.unlink(missing_ok=True)
    configs = {
        config: ConfigEntry(
            sweep=recipe.get_sweep(config),
            prepared=plan.prepared[config],
            noise=reduce(Tally.merge, (tally[config] for tally in tallies), Tally()).report(),
            shards=shards[config],
        )
        for config in plan.pipelines
    }
    return Manifest(
        name=recipe.name,
        description=recipe.description,
        seed=recipe.seed,
        versions={"corpusgen": __version__, "pyarrow": pa.__version__},
        recipe=recipe.to_resolved_dict(),
        corpus=corpus.statistics.model_dump(mode="json"),
        configs=configs,
        notes=corpus.notes,
    )


def _group_tasks_into_shards(
    tasks: Sequence[NoiseTask], byte_counts: Sequence[int]
) -> Iterator[tuple[int, list[NoiseTask]]]:
    """Yield each shard's index within its split, and its tasks."""
    for _, split_tasks in groupby(zip(tasks, byte_counts, strict=True), lambda pair: pair[0].split):
        groups: list[list[NoiseTask]] = []
        shard_bytes = SHARD_BYTES
        for task, byte_count in split_tasks:
            if shard_bytes >= SHARD_BYTES:
                groups.append([])
                shard_bytes = 0
            groups[-1].append(task)
            shard_bytes += byte_count
        yield from enumerate(groups)


def _write_task_results(directory: Path, shard_task: tuple[str, int, list[NoiseTask]]) -> Shard:
    config, shard_index, tasks = shard_task
    return write_shard(directory, config, tasks[0].split, shard_index, read_task_results(tasks, config))


def _open_staged_dataset(location: str, manifest: Manifest, area: StagingArea) -> StoredDataset:
    # `write_shard` has just computed each checksum by reading the finished file.
    shard_paths = {shard.path for config in manifest.configs.values() for shard in config.shards}
    return StoredDataset(location, manifest, area.staging_directory, verified_paths=shard_paths)


def _verify_and_add_digests(manifest: Manifest, area: StagingArea, executor: TaskExecutor) -> Manifest:
    # Only the header is written here: the card's body needs the baseline scores, which need valid rows.
    write_file_atomically(area.staging_directory / CARD_FILENAME, format_card_header(manifest))
    dataset = _open_staged_dataset(manifest.name, manifest, area)
    violations, digests = inspect_dataset(dataset, executor, area.temporary_directory)
    if violations:
        shutil.rmtree(area.work_directory / "noise", ignore_errors=True)
        raise BuildVerificationError(
            f"the built dataset does not pass verify, so {area.output_directory} is unchanged. This is a bug in "
            f"corpusgen or in a custom step: {'; '.join(violations)}"
        )
    configs = {name: entry.model_copy(update={"digests": digests[name]}) for name, entry in manifest.configs.items()}
    return manifest.model_copy(update={"configs": configs})


def _compare_digests(recipe: Recipe, manifest: Manifest) -> Iterator[str]:
    """Yield notes on which configs have the rows that the recipe's `digests` expect."""
    label = format_benchmark_label(recipe.name, recipe.version)
    mismatched = [
        name
        for name, digests in recipe.digests.items()
        if not digests.items() <= manifest.configs[name].digests.items()
    ]
    if matched := [name for name in recipe.digests if name not in mismatched]:
        yield f"The rows match the digests of {label} in: {', '.join(matched)}."
    if mismatched:
        yield (
            f"The rows do NOT match the digests of {label} in: {', '.join(mismatched)}. "
            f"Scores on them are not comparable with scores on {label}."
        )
    for name, entry in manifest.configs.items():
        if recipe.version is not None and entry.engine_label and name not in recipe.digests:
            yield f"{name} has no expected digest, because its rows depend on the OCR engine: {entry.engine_label}."


def _add_baseline_scores(manifest: Manifest, area: StagingArea, executor: TaskExecutor) -> Manifest:
    # The models' libraries are large, and workers import this module too.
    from corpusgen.builder.baselines import score_baselines

    scores, notes = score_baselines(_open_staged_dataset(manifest.name, manifest, area), executor)
    configs = {
        name: config.model_copy(update={"baselines": scores.get(name, {})}) for name, config in manifest.configs.items()
    }
    return manifest.model_copy(update={"configs": configs, "notes": [*manifest.notes, *notes]})
