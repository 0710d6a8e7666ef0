"""The default worker count under the limits of a container, read from a fake /sys/fs/cgroup."""

import os
from types import SimpleNamespace

import psutil
import pytest

from corpusgen.errors import UserError
from corpusgen.executors.factory import create_executor, get_default_worker_count
from corpusgen.system import limits

VERSION_1 = "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/docker/abc\n"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (None, {}, 64),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64),
        ("0::/\n", {"cpu.max": "150000 100000"}, 2),
        ("0::/pod/job\n", {"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        ("0::/\n", {"memory.max": 4 << 30}, 5),
        ("0::/\n", {"memory.max": 256 << 20}, 1),
        (VERSION_1, {"cpu,cpuacct/cpu.cfs_quota_us": 300000, "cpu,cpuacct/cpu.cfs_period_us": 100000}, 3),
        (VERSION_1, {"cpu,cpuacct/cpu.cfs_quota_us": -1, "cpu,cpuacct/cpu.cfs_period_us": 100000}, 64),
        (VERSION_1, {"memory/docker/abc/memory.limit_in_bytes": 4 << 30}, 5),
    ],
)
def test_default_worker_count_follows_cgroup(tmp_path, monkeypatch, membership, files, expected):
    for name, content in (files | {"membership": membership} if membership else files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=256 << 30))
    assert get_default_worker_count() == expected


def test_create_executor_rejects_zero_workers():
    with pytest.raises(UserError, match="at least 1"):
        create_executor(0)
