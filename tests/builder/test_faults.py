"""Fast versions of `benchmarks.quality.faults`, with real processes, signals, Tesseract and Dask."""

import socket

import pytest

from benchmarks.quality import faults
from benchmarks.quality.faults import BuildTrial, read_directory_files
from corpusgen.errors import UserError
from corpusgen.executors.cluster import DaskExecutor


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    # OCR on few rows keeps the tasks many and cheap.
    configs = {"scanned": [{"ocr": {"cer": 0.05, "p": 0.03}}], "hurried": ["typos", "strip"]}
    return faults.write_recipe(tmp_path_factory.mktemp("recipe") / "recipe.yaml", configs=configs, limit=None)


@pytest.fixture(scope="module")
def expected_files(recipe):
    return BuildTrial(recipe.parent / "undisturbed", recipe, baselines=False).run_build("--workers=1")


def test_build_faults_keep_old_output_and_resume_to_same_bytes(tmp_path, small_dataset, recipe, expected_files):
    trial = BuildTrial(tmp_path / "trial", recipe, small_dataset, baselines=False)
    build = trial.start_build(max_file_bytes=4000)
    assert "free some disk space" in build.communicate()[1]
    assert (build.returncode, read_directory_files(trial.output_directory)) == (2, read_directory_files(small_dataset))

    for fault, status in [(faults.send_interrupt, 130), (faults.kill_one_worker, 2), (faults.kill_process, -9)]:
        completed_count = trial.count_completed_tasks()
        build = trial.start_build()
        faults.wait_until(
            lambda completed_count=completed_count: trial.count_completed_tasks() > completed_count, build
        )
        fault(build)
        assert "Traceback" not in build.communicate(timeout=60)[1]
        assert (build.returncode, read_directory_files(trial.output_directory)) == (
            status,
            read_directory_files(small_dataset),
        )
    assert trial.run_build() == expected_files


def test_cluster_build_needs_shared_storage_and_survives_worker_loss(tmp_path, recipe, expected_files):
    with faults.start_dask_cluster(tmp_path / "dask") as (address, workers):
        with (
            DaskExecutor(address) as cluster,
            pytest.raises(UserError, match=r"worker tcp://127\.0\.0\.1:\d+ cannot access"),
        ):
            cluster.check_shared_directory(tmp_path / "elsewhere")
        assert (
            faults.build_on_cluster(BuildTrial(tmp_path / "trial", recipe, baselines=False), address, workers[0])
            == expected_files
        )


def test_dask_executor_reports_unreachable_scheduler():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="cannot connect to a Dask scheduler"):
            DaskExecutor(f"tcp://127.0.0.1:{unused.getsockname()[1]}", timeout=0.2)
