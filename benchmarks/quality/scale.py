"""Time, memory and disk use of a build: `python -m benchmarks.quality.scale [MEGABYTES or PATH...]`.

A number generates that much text from a seed, by recombining real sentences. The default is 100 1000.
"""

import shutil
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.compute as pc

from benchmarks.prose import write_synthetic_corpus
from benchmarks.quality.faults import BuildTrial, write_recipe
from benchmarks.timing import get_cpu_seconds
from corpusgen.dataset.loading import open_dataset
from corpusgen.readers.registry import resolve_sources
from corpusgen.readers.source import Source

CONFIGS = {"hurried": [{"typos": {"cer": 0.03}}, "strip"]}


@dataclass
class BuildCost:
    """The resource usage of one build, in seconds and bytes."""

    text: int
    rows: int = 0
    wall: float = 0
    cpu: float = 0
    main_cpu: float = 0
    """The CPU time of the main process, which more workers cannot reduce."""
    memory: int = 0
    """The peak of the resident memory of all processes together."""
    main_memory: int = 0
    disk: int = 0
    """The peak size of the temporary directory."""
    output: int = 0


def measure_build(directory: Path, source: str, *options: str) -> BuildCost:
    """Build `source`, a size in megabytes or a path, in `directory`, and delete the result."""
    trial = BuildTrial(directory, directory / "recipe.yaml")
    path = Path(source).absolute() if Path(source).exists() else directory / "text.jsonl"
    write_recipe(directory / "recipe.yaml", sources=[str(path)], configs=CONFIGS)
    if not path.exists():
        write_synthetic_corpus(path, float(source))
    (resolved,) = resolve_sources([Source(path=str(path))])
    cost = BuildCost(
        sum(pc.sum(pc.binary_length(block.table["text"])).as_py() or 0 for block in resolved.read_records())
    )
    cpu, wall = get_cpu_seconds(), time.perf_counter()
    build = trial.start_build(*options)
    sampling = 0.0
    while build.poll() is None:
        before = time.process_time()
        with suppress(psutil.NoSuchProcess, FileNotFoundError):
            sizes = [process.memory_info().rss for process in (build, *build.children())]
            cost.memory, cost.main_memory = max(cost.memory, sum(sizes)), max(cost.main_memory, sizes[0])
            cost.main_cpu = sum(build.cpu_times()[:2])
            if time.perf_counter() % 0.5 < 0.1:
                cost.disk = max(cost.disk, _measure_directory_bytes(directory / ".out.corpusgen-work"))
        sampling += time.process_time() - before
        time.sleep(0.1)
    cost.cpu, cost.wall = get_cpu_seconds() - cpu - sampling, time.perf_counter() - wall
    assert build.returncode == 0, build.communicate()[1]
    cost.output, cost.rows = (
        _measure_directory_bytes(trial.output_directory),
        sum(shard.rows for shard in open_dataset(trial.output_directory).manifest.shards),
    )
    shutil.rmtree(directory)
    return cost


def _measure_directory_bytes(directory: Path) -> int:
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())


if __name__ == "__main__":
    costs = []
    with TemporaryDirectory() as temporary_directory:
        measure_build(Path(temporary_directory, "compiling"), "10")
        for source in sys.argv[1:] or ("100", "1000"):
            costs.append(cost := measure_build(Path(temporary_directory, "build"), source))
            print(
                f"{cost.text / 1e6:,.0f} MB, {cost.rows:,} rows: {cost.wall:.0f} s, {cost.cpu:.0f} CPU-seconds "
                f"({cost.main_cpu:.0f} in the main process); peak memory {cost.memory / 1e6:,.0f} MB "
                f"({cost.main_memory / 1e6:,.0f}); work directory {cost.disk / 1e6:,.0f} MB; "
                f"output {cost.output / 1e6:,.0f} MB",
                flush=True,
            )
    small, large = costs[0], costs[-1]
    print(
        f"{large.text / small.text:.1f}x the text takes {large.wall / small.wall:.1f}x the elapsed time and "
        f"{large.cpu / small.cpu:.1f}x the CPU time"
    )
