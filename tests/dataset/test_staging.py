import errno
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from benchmarks.quality.faults import read_directory_files
from corpusgen.builder import build as builder
from corpusgen.builder import fingerprint, noise_tasks
from corpusgen.dataset.card_header import validate_card_header
from corpusgen.dataset.loading import open_dataset
from corpusgen.dataset.staging import StagingArea, open_staging_area
from corpusgen.errors import UserError
from corpusgen.transforms import Strip
from tests.small_builds import build_small_dataset

OTHER_RECIPE = {"configs": {"hurried": ["casing"]}, "limit": 200}


@pytest.fixture(scope="module")
def other_files(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("other") / "out"
    build_small_dataset(output_directory, **OTHER_RECIPE)
    return read_directory_files(output_directory)


def test_rebuild_replaces_only_dataset_files(small_dataset, other_files):
    shard = next(small_dataset.glob("hurried/test-*"))
    user_files = {"notes.txt": b"1", "stripped/mine.parquet": b"2", f"backup/{shard.name}": shard.read_bytes()}
    (small_dataset / "backup").mkdir()
    for path, content in user_files.items():
        (small_dataset / path).write_bytes(content)
    build_small_dataset(small_dataset, **OTHER_RECIPE)
    assert read_directory_files(small_dataset) == other_files | user_files


@pytest.mark.parametrize("foreign_name", ["thesis.tex", "README.md", "manifest.json"])
def test_build_rejects_foreign_directory(tmp_path, foreign_name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / foreign_name).write_text("{}")
    with pytest.raises(UserError, match="choose another --out"):
        build_small_dataset(tmp_path / "out")
    assert read_directory_files(tmp_path / "out") == {foreign_name: b"{}"}


@pytest.mark.parametrize(("path", "message"), [("README.md", "has been edited"), ("new", "conflicts with")])
def test_build_never_overwrites_user_file(small_dataset, path, message):
    with (small_dataset / path).open("a") as file:
        file.write("mine")
    before = read_directory_files(small_dataset)
    with pytest.raises(UserError, match=message):
        build_small_dataset(small_dataset, configs={"new": []})
    assert read_directory_files(small_dataset) == before


def test_build_into_symlinked_mount_point(tmp_path, other_files, monkeypatch):
    (tmp_path / "volume").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "volume")
    monkeypatch.setattr(Path, "is_mount", lambda path: path.name == "volume")
    build_small_dataset(tmp_path / "link", **OTHER_RECIPE)
    assert read_directory_files(tmp_path / "volume") == other_files
    assert (tmp_path / "link").is_symlink()


def test_concurrent_build_is_rejected(small_dataset):
    (small_dataset.parent / "link").symlink_to(small_dataset)
    with open_staging_area(small_dataset) as area:
        for _ in range(2):
            with pytest.raises(UserError, match="another build is writing"):
                build_small_dataset(small_dataset.parent / "link")
        assert area.staging_directory.is_dir()


class SimulatedCrash(BaseException):
    pass


def test_install_crash_keeps_valid_dataset_and_recovers(small_dataset, tmp_path, other_files, monkeypatch):
    build_small_dataset(tmp_path / "new", **OTHER_RECIPE)
    manifest = open_dataset(tmp_path / "new").manifest
    versions = [open_dataset(directory).read("hurried", "test") for directory in (small_dataset, tmp_path / "new")]

    for crash_index in count():
        output_directory, moves = shutil.copytree(small_dataset, tmp_path / str(crash_index)), count()

        def wrap_with_crash(method, crash_index=crash_index, moves=moves, output_directory=output_directory):
            def call_or_crash(path, *arguments, **options):
                if output_directory in (arguments[0] if arguments else path).parents and next(moves) == crash_index:
                    raise SimulatedCrash
                return method(path, *arguments, **options)

            return call_or_crash

        try:
            with monkeypatch.context() as patch, open_staging_area(output_directory) as area:
                shutil.copytree(tmp_path / "new", area.staging_directory, dirs_exist_ok=True)
                patch.setattr(Path, "replace", wrap_with_crash(Path.replace))
                patch.setattr(Path, "unlink", wrap_with_crash(Path.unlink))
                area.install_dataset(manifest)
            break
        except SimulatedCrash:
            assert open_dataset(output_directory).read("hurried", "test") in versions
            card = (output_directory / "README.md").read_text(encoding="utf-8").splitlines()
            assert all((output_directory / line.split()[-1]).exists() for line in card if line.endswith(".parquet"))
        with open_staging_area(output_directory):
            assert read_directory_files(output_directory) == other_files
    assert crash_index == 3 + 2 + 6
    validate_card_header(output_directory / "README.md", manifest)


def build_with_install_failure(monkeypatch, output_directory, **keys):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="free some disk space"):  # noqa: PT012
        patch.setattr(StagingArea, "install_dataset", raise_disk_full)
        build_small_dataset(output_directory, **keys)


@pytest.fixture
def executed_tasks(monkeypatch):
    tasks = []
    monkeypatch.setattr(builder, "run_noise_task", lambda *task: tasks.append(noise_tasks.run_noise_task(*task)))
    return tasks


def test_resume_skips_completed_tasks(small_dataset, other_files, monkeypatch, executed_tasks):
    before = read_directory_files(small_dataset)
    build_with_install_failure(monkeypatch, small_dataset, **OTHER_RECIPE)
    assert (read_directory_files(small_dataset), len(executed_tasks)) == (before, 3)
    build_small_dataset(small_dataset, **OTHER_RECIPE)
    assert (read_directory_files(small_dataset), len(executed_tasks)) == (other_files, 3)
    assert not any(small_dataset.parent.glob(".*"))


@pytest.mark.parametrize(
    "change", [{"seed": 9}, {"configs": {"hurried": [{"casing": {"rate": 0.9}}]}}, {"protect": None}, {"limit": 190}]
)
def test_resume_ignores_results_of_other_recipe(tmp_path, other_files, monkeypatch, change):
    build_with_install_failure(monkeypatch, tmp_path / "out", **OTHER_RECIPE | change)
    assert not (tmp_path / "out").exists()
    build_small_dataset(tmp_path / "out", **OTHER_RECIPE)
    assert read_directory_files(tmp_path / "out") == other_files


def test_resume_ignores_results_of_edited_source(tmp_path, monkeypatch):
    keys = {"sources": ["text.txt"], "splits": {"test": 1}}
    (tmp_path / "text.txt").write_text("Fata își spală fața în râu.", encoding="utf-8")
    build_with_install_failure(monkeypatch, tmp_path / "out", **keys)
    (tmp_path / "text.txt").write_text("Tata își spală fața în râu.", encoding="utf-8")
    build_small_dataset(tmp_path / "out", **keys)
    assert open_dataset(tmp_path / "out").read("stripped", "test")["input"].to_pylist() == [
        "Tata isi spala fata in rau."
    ]


@pytest.mark.parametrize(("owner", "name"), [(fingerprint, "_hash_installation"), (Strip, "prepare")])
def test_resume_ignores_results_of_other_code_or_engine(tmp_path, monkeypatch, executed_tasks, owner, name):
    build_with_install_failure(monkeypatch, tmp_path / "out")
    monkeypatch.setattr(owner, name, lambda *_: {"version": 2})
    build_small_dataset(tmp_path / "out")
    assert len(executed_tasks) == 6


def test_build_rejects_worker_with_other_engine(tmp_path, monkeypatch):
    versions = count()
    monkeypatch.setattr(Strip, "prepare", lambda step: {"version": next(versions)})
    with pytest.raises(UserError, match="a worker has different code"):
        build_small_dataset(tmp_path / "out")


def test_fingerprint_covers_subpackages_but_not_bytecode(tmp_path):
    for path in ("ocr/channel/model.py", "ocr/__pycache__/engine.pyc"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text("old")
    original = fingerprint.hash_noise_packages(tmp_path)
    (tmp_path / "ocr/__pycache__/engine.pyc").write_text("new")
    assert fingerprint.hash_noise_packages(tmp_path) == original
    (tmp_path / "ocr/channel/model.py").write_text("new")
    assert fingerprint.hash_noise_packages(tmp_path) != original


@pytest.mark.parametrize("pattern", ["noise/*/*.json", "noise/*/*.arrow"])
@pytest.mark.parametrize("retained_bytes", [0, 20])
def test_resume_repeats_task_with_truncated_work_file(
    tmp_path, other_files, monkeypatch, executed_tasks, pattern, retained_bytes
):
    build_with_install_failure(monkeypatch, tmp_path / "out", **OTHER_RECIPE)
    task_count = len(executed_tasks)
    os.truncate(next(tmp_path.glob(f".out.corpusgen-work/{pattern}")), retained_bytes)
    (tmp_path / ".out.corpusgen-work" / "moves.json").write_text('{"stage": ')
    build_small_dataset(tmp_path / "out", **OTHER_RECIPE)
    assert (read_directory_files(tmp_path / "out"), len(executed_tasks)) == (other_files, task_count + 1)


def test_resume_recovers_from_overwritten_work_file(tmp_path, other_files, monkeypatch):
    build_with_install_failure(monkeypatch, tmp_path / "out", **OTHER_RECIPE)
    path = next(tmp_path.glob(".out.corpusgen-work/noise/*/*.arrow"))
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(UserError, match="is corrupt; run the command again"):
        build_small_dataset(tmp_path / "out", **OTHER_RECIPE)
    build_small_dataset(tmp_path / "out", **OTHER_RECIPE)
    assert read_directory_files(tmp_path / "out") == other_files


def test_large_build_deletes_noise_results_before_verification(tmp_path, other_files, monkeypatch):
    monkeypatch.setattr(builder, "MAX_RETAINED_BYTES", 1000)
    build_with_install_failure(monkeypatch, tmp_path / "out", **OTHER_RECIPE)
    assert not any(tmp_path.glob(".out.corpusgen-work/noise"))
    build_small_dataset(tmp_path / "out", **OTHER_RECIPE)
    assert read_directory_files(tmp_path / "out") == other_files
