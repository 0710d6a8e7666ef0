"""Peak memory of a process tree."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def get_peak_memory_bytes(pid: int) -> int:
    """Return the peak resident memory of a running process and its descendants.

    Args:
        pid: The id of the root process.

    Returns:
        The sum in bytes. Outside Linux, this is the current resident memory.
    """
    total = 0
    with suppress(psutil.Error):
        for process in (root := psutil.Process(pid), *root.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                total += _read_peak_rss(process.pid) if sys.platform == "linux" else process.memory_info().rss
    return total


def _read_peak_rss(pid: int) -> int:
    # getrusage is unsuitable: a child process inherits its parent's ru_maxrss.
    match = re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes())
    return 1024 * int(match[1]) if match else 0
