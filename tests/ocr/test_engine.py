import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
from PIL import ImageOps

from corpusgen import UserError
from corpusgen.ocr import engine as engine_module
from corpusgen.ocr.engine import OcrEngineError, find_engine, get_install_command
from corpusgen.ocr.fonts import load_bundled_font

TEXTS = ["Fata vine acasă.", "Peste drum e o grădină mare.", "Mâine plecăm"]


@pytest.fixture(scope="module")
def images():
    return [ImageOps.invert(load_bundled_font("DejaVuSans").render_line(text, 26)) for text in TEXTS]


@pytest.fixture
def faulty_engine_factory(tmp_path, monkeypatch):
    """A factory for a Tesseract wrapper script that fails its first `failure_count` calls and logs each PID."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    calls, script, engine = tmp_path / "calls", tmp_path / "faulty_engine_factory", find_engine()

    def create_engine(fault, failure_count):
        script.write_text(
            f'#!/bin/sh\nreal() {{ "{engine.executable}" "$@"; }}\necho $$ >> "{calls}"\n'
            f'if [ "$(wc -l < "{calls}")" -le {failure_count} ]; then {fault}; else real "$@"; fi\n'
        )
        script.chmod(0o755)
        return replace(engine, executable=str(script))

    yield create_engine
    assert not any(psutil.pid_exists(int(process)) for process in calls.read_text().split())
    assert not list(temporary.iterdir())


FAULTS = {
    "killed by signal 9": "kill -9 $$",
    "status 3 .out of memory": "echo out of memory >&2; exit 3",
    "returned 2 pages for 3 images": """real "$@" | awk '$2 != 2'""",
    "pages that do not match": """real "$@" | sort -s -r -n -k2,2""",
}


def test_recognize_images_keeps_order_with_blank_image(images):
    blank = images[0].point(lambda _: 255)
    first, _, *others = find_engine().recognize_images([images[0], blank, *images[1:]])
    assert [first, *others] == TEXTS


def test_alphabet_matches_language_data():
    alphabet = find_engine().alphabet
    assert alphabet.issuperset("ăâîșț ȘȚ„”09")
    assert alphabet.isdisjoint("@#ü…\t")


@pytest.mark.parametrize("fault", FAULTS.values())
def test_transient_failure_is_retried(faulty_engine_factory, images, fault):
    assert faulty_engine_factory(fault, failure_count=1).recognize_images(images) == TEXTS


@pytest.mark.parametrize(("message", "fault"), FAULTS.items())
def test_persistent_failure_names_cause(faulty_engine_factory, images, message, fault):
    with pytest.raises(OcrEngineError, match=f"Tesseract .* failed 3 times .*{message}"):
        faulty_engine_factory(fault, failure_count=3).recognize_images(images)


def test_hung_engine_times_out(faulty_engine_factory, images, monkeypatch):
    engine = faulty_engine_factory("exec sleep 600", failure_count=3)
    monkeypatch.setattr(engine_module, "TIMEOUT_SECONDS", 0.04)
    with pytest.raises(OcrEngineError, match=r"failed 3 times .* timed out"):
        engine.recognize_images(images)


def test_slow_engine_gets_longer_timeout_on_retry(faulty_engine_factory, images, monkeypatch):
    engine = faulty_engine_factory('sleep 0.8; real "$@"', failure_count=3)
    monkeypatch.setattr(engine_module, "TIMEOUT_SECONDS", 0.5)
    assert engine.recognize_images(images) == TEXTS


def test_thread_limit_applies_to_child_only(faulty_engine_factory, images, monkeypatch):
    monkeypatch.delenv("OMP_THREAD_LIMIT", raising=False)
    with pytest.raises(OcrEngineError, match="threads=1"):
        faulty_engine_factory('echo "threads=$OMP_THREAD_LIMIT" >&2; exit 1', failure_count=3).recognize_images(images)
    assert "OMP_THREAD_LIMIT" not in os.environ


@pytest.mark.parametrize("signal", [2, 9])
def test_terminated_caller_leaks_no_process_or_file(tmp_path, signal):
    # Processing all of these pages would exceed the CPU time limit asserted below.
    code = (
        "import signal; signal.signal(2, signal.default_int_handler)\n"
        "from PIL import Image; from corpusgen.ocr.engine import find_engine\n"
        "find_engine().recognize_images([Image.new('1', (2000, 12), 1)] * 1000)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", code], env=environment, stderr=subprocess.DEVNULL) as caller:
        engines = []
        while not engines:
            assert caller.poll() is None
            time.sleep(0.05)
            with suppress(psutil.NoSuchProcess):
                engines = [child for child in caller.children() if child.cpu_times().user > 0.5]
        caller.send_signal(signal)
    with suppress(psutil.NoSuchProcess):
        while engines[0].status() != psutil.STATUS_ZOMBIE:
            assert engines[0].cpu_times().user < 5
            time.sleep(0.05)
    assert not list(tmp_path.iterdir())


def test_missing_tesseract_error_includes_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="not installed") as error:
        find_engine()
    assert get_install_command() in str(error.value)


def test_missing_or_corrupt_language_data_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(UserError, match=r"ron\.traineddata is missing"):
        find_engine()
    (tmp_path / "ron.traineddata").write_text("<html>Not found</html>" * 20)
    with pytest.raises(UserError, match=r"ron\.traineddata is corrupt"):
        find_engine()


def test_tesseract_4_is_rejected(tmp_path, monkeypatch):
    (tmp_path / "tesseract").write_text(f"#!{shutil.which('sh')}\necho tesseract 4.1.1\n")
    (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="not Tesseract 5"):
        find_engine()


@pytest.mark.parametrize(
    ("system", "release", "manager"),
    [
        ("Linux", {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "apt-get"),
        ("Linux", {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf"),
        ("Darwin", {}, "brew"),
        ("Windows", {}, "conda"),
    ],
)
def test_install_command_matches_operating_system(monkeypatch, system, release, manager):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    assert manager in get_install_command()
