import multiprocessing
import os
import signal
import subprocess
import sys
import time
from itertools import count

import psutil
import pytest

from corpusgen.errors import UserError
from corpusgen.executors.factory import create_executor
from corpusgen.executors.local import ProcessExecutor, SerialExecutor


def get_pid(_):
    return os.getpid()


@pytest.mark.parametrize("create", [SerialExecutor, lambda: ProcessExecutor(2)])
def test_map_ordered_with_bounded_prefetch(create):
    items = count()
    with create() as executor:
        results = executor.map(str, items, description="Counting", long_running=True)
        assert [next(results) for _ in range(30)] == [str(index) for index in range(30)]
        results.close()
    assert next(items) < 40


def test_map_short_job_runs_in_process():
    with ProcessExecutor(2) as executor:
        assert set(executor.map(get_pid, range(20), description="Short")) == {os.getpid()}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the task's process id from /proc")
def test_map_long_job_starts_workers(monkeypatch):
    monkeypatch.setattr("corpusgen.executors.local._WORKER_STARTUP_SECONDS", -1)
    with ProcessExecutor(2) as executor:
        first, *_, last = executor.map(os.readlink, ["/proc/self"] * 8, description="Long")
    assert int(first) == os.getpid() != int(last)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the task's process id from /proc")
def test_restart_workers_runs_short_job_in_new_processes():
    with ProcessExecutor(2) as executor:
        old_pids = {*executor.map(os.readlink, ["/proc/self"] * 4, description="Before", long_running=True)}
        executor.restart_workers()
        new_pids = {*executor.map(os.readlink, ["/proc/self"] * 4, description="After")}
    assert new_pids.isdisjoint({*old_pids, str(os.getpid())})


def test_release_workers_then_restart():
    with ProcessExecutor(2) as executor:
        for _ in range(2):
            assert list(executor.map(abs, [-1, -2], description="Twice", long_running=True)) == [1, 2]
            assert multiprocessing.active_children()
            executor.release_workers()
            assert not multiprocessing.active_children()


def test_map_propagates_task_error():
    with pytest.raises(ValueError, match="'x'"), ProcessExecutor(2) as executor:
        list(executor.map(int, ["1", "x", "3"], description="Parsing", long_running=True))


def test_map_reports_killed_worker():
    with pytest.raises(ChildProcessError, match="worker process was killed"), ProcessExecutor(2) as executor:
        list(executor.map(signal.raise_signal, [signal.SIGKILL] * 2, description="Dying", long_running=True))


def test_workers_exit_with_parent():
    script = """
import time
from corpusgen.executors.local import ProcessExecutor
for _ in ProcessExecutor(2).map(time.sleep, [0, 600, 600], description="Sleeping", long_running=True):
    print(flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(children) >= 2
    for _ in range(600):
        if not (children := list(filter(is_alive, children))):
            break
        time.sleep(0.05)
    assert children == []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_progress_logged_without_terminal(monkeypatch, capsys):
    monkeypatch.setattr("corpusgen.executors.progress._LOG_INTERVAL_SECONDS", -1)
    list(SerialExecutor().map(str, [1, 2], description="[red]Noise"))
    assert capsys.readouterr() == ("", "[red]Noise: 1/2\n[red]Noise: 2/2\n")


def test_create_executor_rejects_workers_with_scheduler():
    with pytest.raises(UserError, match="not both"):
        create_executor(2, "tcp://127.0.0.1:8786")
