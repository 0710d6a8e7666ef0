"""Time and memory measurement of function calls and subprocesses."""

import ctypes
import gc
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

# A child inherits its parent's peak memory, so commands are started from a minimal launcher process.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float


def get_cpu_seconds() -> float:
    """Return the user and system time of all threads and of terminated child processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_time(work: Callable[[], object]) -> Timing:
    cpu, wall = get_cpu_seconds(), time.perf_counter()
    work()
    return Timing(get_cpu_seconds() - cpu, time.perf_counter() - wall)


@dataclass
class Call:
    """A function call in this process. `amount` is its input size, in the unit of its case."""

    work: Callable[[], object]
    amount: float

    def measure_time(self) -> Timing:
        return measure_time(self.work)

    def measure_memory(self) -> int:
        """Return the increase in peak resident memory during one call, in bytes. Linux only."""
        gc.collect()
        pa.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _read_peak_rss()
        self.work()
        return _read_peak_rss() - before


@dataclass
class CachedCall(Call):
    """A slow peer that several cases share. It is timed once and the result is reused."""

    _timing: Timing | None = None

    def measure_time(self) -> Timing:
        self._timing = self._timing or super().measure_time()
        return self._timing


@dataclass
class Subprocess:
    """A Python subprocess with `arguments`. `setup` runs, untimed, before each measurement."""

    arguments: Sequence[object]
    amount: float
    environment: Mapping[str, str] = field(default_factory=dict)
    setup: Callable[[], object] = lambda: None
    _memory: int = 0

    def measure_time(self) -> Timing:
        self.setup()
        wall = time.perf_counter()
        command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, self.arguments)]
        result = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{self.arguments} failed: {result.stderr}")
        cpu, memory = result.stdout.split()
        self._memory = int(memory)
        return Timing(float(cpu), time.perf_counter() - wall)

    def measure_memory(self) -> int:
        """Return the peak resident memory of the largest process in the last run, in bytes."""
        return self._memory


def _read_peak_rss() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
