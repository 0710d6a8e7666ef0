"""Fault injection: builds that are killed, interrupted, out of disk space or on a failing cluster.

Every build starts with an empty cache, in a directory that holds a previous dataset. After the fault that dataset must
still load, and a rerun must produce the same bytes as a build without faults.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import corpusgen
from benchmarks.timing import measure_time
from corpusgen.resources import CORPUS_DIRECTORY

KILL_COUNT = 20
CONFIGS = {"scanned": [{"ocr": {"cer": 0.1, "p": 0.2}}], "hurried": [{"typos": {"cer": 0.03}}, "strip"]}


def read_directory_files(directory: Path) -> dict[str, bytes]:
    return {
        file.relative_to(directory).as_posix(): file.read_bytes() for file in directory.rglob("*") if file.is_file()
    }


def write_recipe(file: Path, **keys: object) -> Path:
    file.write_text(json.dumps({"sources": [str(CORPUS_DIRECTORY)], "configs": CONFIGS} | keys), encoding="utf-8")
    return file


class BuildTrial:
    """Runs builds of one recipe into one directory, with a private cache."""

    def __init__(
        self, directory: Path, recipe: Path | str, previous: Path | None = None, baselines: bool = True
    ) -> None:
        self.directory, self.output_directory = directory, directory / "out"
        self.arguments = [recipe, "--out", self.output_directory, *["--no-baseline"] * (not baselines)]
        directory.mkdir(parents=True)
        if previous is not None:
            shutil.copytree(previous, self.output_directory)

    def start_build(self, *options: str, max_file_bytes: int | None = None) -> psutil.Popen:
        def configure_child_process() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if max_file_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

        return psutil.Popen(
            [sys.executable, "-m", "corpusgen", "build", *self.arguments, *(options or ["--workers=2"])],
            env=os.environ | {"CORPUSGEN_CACHE": str(self.directory / "cache")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=configure_child_process,
        )

    def run_build(self, *options: str) -> dict[str, bytes]:
        build = self.start_build(*options)
        errors = build.communicate()[1]
        assert build.returncode == 0, errors
        return read_directory_files(self.output_directory)

    def count_completed_tasks(self) -> int:
        return len(list(self.directory.glob(".out.corpusgen-work/noise/*/*.json")))


def wait_until(condition: Callable[[], bool], build: psutil.Popen) -> None:
    while not condition() and build.poll() is None:
        time.sleep(0.02)


def measure_cpu_seconds(build: psutil.Process) -> float:
    """Return the CPU time of a running process and its descendants, including those that have exited."""
    total = 0.0
    with suppress(psutil.NoSuchProcess):
        for process in (build, *build.children(recursive=True)):
            total += sum(process.cpu_times()[:4])
    return total


def kill_process(build: psutil.Popen) -> None:
    """Kill only the parent process. Its workers must exit without a signal."""
    with suppress(psutil.NoSuchProcess):
        build.kill()


def send_interrupt(build: psutil.Popen) -> None:
    os.killpg(build.pid, signal.SIGINT)


def kill_one_worker(build: psutil.Popen) -> None:
    next(child for child in build.children() if "--multiprocessing-fork" in child.cmdline()).kill()


@contextmanager
def start_dask_cluster(directory: Path) -> Iterator[tuple[str, list[psutil.Popen]]]:
    """Start a scheduler and two workers on 127.0.0.1, and yield the scheduler address and the workers."""
    directory.mkdir()
    scheduler_file = directory / "scheduler.json"
    loopback = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={scheduler_file}",
    ]
    worker = ["worker", "--nthreads=1", "--no-nanny", f"--local-directory={directory}"]
    with ExitStack() as stack:
        processes = []
        for index, role in enumerate((["scheduler", "--port=0"], worker, worker)):
            log = stack.enter_context((directory / f"{index}.log").open("w"))
            environment = os.environ | {"CORPUSGEN_CACHE": str(directory / f"cache-{index}")}
            processes.append(
                psutil.Popen([sys.executable, "-m", "dask", *role, *loopback], stderr=log, env=environment)
            )
            stack.callback(processes[-1].wait)
            stack.callback(kill_process, processes[-1])
        for index, process in enumerate(processes[1:], 1):
            wait_until(lambda log=directory / f"{index}.log": "Registered to" in log.read_text(), process)
        sockets = (connection for process in processes for connection in process.net_connections())
        assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {"127.0.0.1"}
        yield json.loads(scheduler_file.read_bytes())["address"], processes[1:]


def build_on_cluster(trial: BuildTrial, address: str, worker_to_kill: psutil.Popen | None = None) -> dict[str, bytes]:
    build = trial.start_build(f"--scheduler={address}")
    if worker_to_kill is not None:
        # A worker with a child is in the middle of a task: the child is Tesseract.
        wait_until(lambda: trial.count_completed_tasks() > 0 and bool(worker_to_kill.children()), build)
        assert build.poll() is None, "the build ended before a worker could be killed"
        worker_to_kill.kill()
    errors = build.communicate()[1]
    assert build.returncode == 0, errors
    return read_directory_files(trial.output_directory)


def measure_fault_recovery(root: Path) -> None:
    import datasets

    datasets.disable_progress_bars()
    recipe = write_recipe(root / "recipe.yaml", limit=500)
    previous = BuildTrial(
        root / "earlier", write_recipe(root / "old.yaml", configs={"hurried": ["casing"], "removed": []})
    )
    old_files = previous.run_build()
    BuildTrial(root / "warm", recipe).run_build()
    control = BuildTrial(root / "plain", recipe)
    total_cpu_seconds = measure_time(control.run_build).cpu
    new_files = read_directory_files(control.output_directory)

    def load_test_rows(directory: Path) -> list[dict[str, object]]:
        rows = datasets.load_dataset(
            str(directory), "hurried", split="test", cache_dir=str(directory.parent / "datasets")
        )
        assert (
            rows.to_list()
            == corpusgen.load(directory, "hurried", "test", cache_dir=str(directory.parent / "corpusgen")).to_list()
        )
        return rows.to_list()

    versions = {
        "old": (old_files, load_test_rows(previous.output_directory)),
        "new": (new_files, load_test_rows(control.output_directory)),
    }

    def run_fault_trial(
        name: str, fault: Callable[[psutil.Popen], None], fraction: float, max_file_bytes: int | None = None
    ) -> int:
        trial = BuildTrial(root / name, recipe, previous.output_directory)
        build = trial.start_build(max_file_bytes=max_file_bytes)
        wait_until(lambda: measure_cpu_seconds(build) >= fraction * total_cpu_seconds, build)
        fault(build)
        # The pipe closes only when every worker has exited too.
        errors = build.communicate(timeout=120)[1]
        actual = read_directory_files(trial.output_directory), load_test_rows(trial.output_directory)
        remaining = next((version for version, expected in versions.items() if actual == expected), "CORRUPT")
        rerun = "identical" if trial.run_build() == new_files else "DIFFERENT"
        traceback = ", TRACEBACK" * ("Traceback" in errors)
        print(
            f"{name:<28} status {build.returncode:>3}{traceback}; left the {remaining} dataset; rerun {rerun}",
            flush=True,
        )
        return build.returncode

    generator, kill_count = random.Random(0), 0
    while kill_count < KILL_COUNT:  # a build that ends first does not count
        fraction = generator.random()
        kill_count += (
            run_fault_trial(f"kill {kill_count + 1} at {fraction:.2%}", kill_process, fraction) == -signal.SIGKILL
        )
    run_fault_trial("Ctrl-C", send_interrupt, 0.6)
    run_fault_trial("killed worker", kill_one_worker, 0.6)
    for size in (4_000, 40_000):
        run_fault_trial(f"no file over {size} bytes", lambda build: None, 0, size)
    is_identical = BuildTrial(root / "one", recipe).run_build("--workers=1") == new_files
    print(f"{'one worker':<28} {'identical' if is_identical else 'DIFFERENT'}")
    for name, kill_one in (("Dask", False), ("Dask, one worker killed", True)):
        with start_dask_cluster(root / f"{name} cluster") as (address, workers):
            is_identical = (
                build_on_cluster(BuildTrial(root / name, recipe), address, workers[0] if kill_one else None)
                == new_files
            )
        print(f"{name:<28} {'identical' if is_identical else 'DIFFERENT'}", flush=True)


def measure_resume_cost(root: Path) -> None:
    control, trial = BuildTrial(root / "whole", "ocr_heavy"), BuildTrial(root / "resumed", "ocr_heavy")
    full_timing = measure_time(control.run_build)
    build = trial.start_build()
    wait_until(lambda: measure_cpu_seconds(build) >= 0.8 * full_timing.cpu, build)
    kill_process(build)
    build.communicate()
    rerun = measure_time(trial.run_build)
    is_identical = read_directory_files(trial.output_directory) == read_directory_files(control.output_directory)
    print(
        f"ocr_heavy, killed at 80% of {full_timing.cpu:.0f} CPU-seconds: the rerun takes "
        f"{rerun.cpu / full_timing.cpu:.0%} of the CPU time and {rerun.wall / full_timing.wall:.0%} of the wall time, "
        f"and is {'identical' if is_identical else 'DIFFERENT'}"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        measure_fault_recovery(Path(temporary_directory))
        measure_resume_cost(Path(temporary_directory))
