import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.corpus_fixtures", "tests.endpoint_standin", "tests.fake_hub", "tests.small_builds"]

ROOT = Path(__file__).parent.parent

# Some tests import onnxruntime before the package has disabled its telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each session has an empty CORPUSGEN_CACHE, but shares compiled kernels with the others. They are keyed by their code.
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".pytest_cache" / "kernels"))

# Hypothesis deadlines are disabled because the first example of a test may compile kernels.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The directory of real Romanian text, which is not part of the project."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("no real text in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def sentences():
    """The sentences of the bundled corpus."""
    files = sorted((ROOT / "fixtures" / "corpus").glob("*.jsonl"))
    return [json.loads(line)["text"] for file in files for line in file.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="session")
def cases():
    """A function that reads a JSONL file in `fixtures/cases`."""
    return lambda name: [json.loads(line) for line in (ROOT / "fixtures" / "cases" / name).read_bytes().splitlines()]


@pytest.fixture(scope="session", autouse=True)
def _temporary_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["compiled", "uncompiled"])
def kernel_mode(request):
    """Runs a test once with compiled kernels and once with interpreted ones."""
    from corpusgen.arrays.kernels import set_kernel_mode

    set_kernel_mode(request.param)
    yield request.param
    set_kernel_mode("auto")


@pytest.fixture(scope="session")
def corpusgen():
    """A function that runs the command line in a subprocess."""

    def run_command(*arguments, **options):
        command = [sys.executable, "-m", "corpusgen", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)

    return run_command
