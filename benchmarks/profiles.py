"""Profile the headline benchmarks: `python -m benchmarks.profiles [TOPIC]...`.

For each case, it prints the time by package and by function. cProfile overstates short Python calls.
"""

import os

# Numba reads this when it is imported. Without it, a kernel's time is attributed to its caller.
os.environ["NUMBA_ENABLE_SYS_MONITORING"] = "1"

import cProfile
import pstats
import re
import sys
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import HEADLINE_TOPICS, Work
from benchmarks.timing import Subprocess
from corpusgen.arrays.kernels import set_kernel_mode

_TOP_COUNT = 12


def collect_profile(work: Work, directory: Path) -> pstats.Stats:
    """Run a workload once to fill its caches, and then again under cProfile."""
    work.measure_time()
    if not isinstance(work, Subprocess):
        with cProfile.Profile() as profiler:
            work.work()
        return pstats.Stats(profiler)
    arguments = list(work.arguments)
    if arguments[0] == "-c":
        (directory / "script.py").write_text(arguments[1], encoding="utf-8")
        arguments[:2] = [directory / "script.py"]
    replace(work, arguments=["-m", "cProfile", "-o", directory / "profile", *arguments]).measure_time()
    return pstats.Stats(str(directory / "profile"))


def get_package_name(file: str) -> str:
    if file == "~":
        return "C functions"
    if file.endswith("kernel.py"):  # The file name of every cached kernel.
        return "kernels"
    match = re.search(r".*/corpusgen/(\w+)", file) or re.search(r"site-packages/(\w+)", file)
    return match[1] if match else "standard library"


def print_profile(feature: str, statistics: pstats.Stats) -> None:
    by_package, by_function, cumulative = Counter[str](), Counter[str](), Counter[str]()
    for (file, _, name), (_, _, self_seconds, cumulative_seconds, _) in statistics.stats.items():
        label = name if file == "~" else f"{Path(file).stem}.{name}"
        by_package[get_package_name(file)] += self_seconds
        by_function[label] += self_seconds
        if "/corpusgen/" in file or name == "_find_and_load":
            cumulative["imports" if name == "_find_and_load" else label] += cumulative_seconds
    print(f"\n{feature}: {statistics.total_calls:,} calls")
    for title, seconds in (("Packages", by_package), ("Self time", by_function), ("Cumulative time", cumulative)):
        fractions = (f"{name} {value / statistics.total_tt:.0%}" for name, value in seconds.most_common(_TOP_COUNT))
        print(f"  {title}: {', '.join(fractions)}", flush=True)


def main(topics: list[str]) -> None:
    set_kernel_mode("compiled")
    for topic in topics or HEADLINE_TOPICS:
        with TemporaryDirectory() as directory:
            for case in import_module(f"benchmarks.speed.{topic}").create_cases(Path(directory)):
                if case.is_headline:
                    print_profile(case.feature, collect_profile(case.work(1), Path(directory)))


if __name__ == "__main__":
    main(sys.argv[1:])
