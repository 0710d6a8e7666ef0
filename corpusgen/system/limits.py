"""The CPUs and memory that this process may use, including the limits of a Linux container (cgroup v1 or v2)."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def count_usable_cpus() -> int:
    """Return the number of CPUs in the process's affinity mask, reduced to its CPU quota rounded up."""
    counts = [os.process_cpu_count() or 1]
    for directory in _list_cgroup_directories("cpu"):
        match _read_integers(directory / "cpu.max") or _read_integers(
            directory / "cpu.cfs_quota_us", directory / "cpu.cfs_period_us"
        ):
            case [quota, period] if quota > 0:
                counts.append(math.ceil(quota / period))
    return min(counts)


def get_memory_limit_bytes() -> int:
    """Return the size of physical memory, reduced to the process's memory limit."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for directory in _list_cgroup_directories("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _read_integers(directory / name)
    return min(limits)


def _list_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the process's cgroup and its ancestors, whose limits also apply.

    A container may mount its own cgroup as the root, in which case only that last directory exists.
    """
    with suppress(OSError):
        for line in _CGROUP_MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_CGROUP_ROOT / controllers / ancestor for ancestor in (group, *group.parents))


def _read_integers(*paths: Path) -> list[int]:
    """Return the integers in some files, or none if a file is missing or contains `max`, which means no limit."""
    try:
        return [int(field) for path in paths for field in path.read_text().split()]
    except OSError, ValueError:
        return []
