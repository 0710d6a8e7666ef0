"""Kernels give the same results uncompiled and compiled, and their disk cache is never stale."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import Pipeline
from corpusgen.arrays import kernels
from corpusgen.arrays.distance import compute_edit_distances
from corpusgen.arrays.kernels import inner_kernel, kernel, set_kernel_mode
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, IS_UPPERCASE, LOWER
from corpusgen.arrays.utf8 import decode_utf8, encode_utf8
from corpusgen.arrays.words import build_letter_table, compute_word_keys, hash_words
from corpusgen.text.invariants import find_row_violations
from tests.conftest import ROOT

LETTERS = build_letter_table(LOWER)
FRAGMENTS = [
    *("țară", "Ștefan Popa", "şi", "când sunt", "ÎNTR-O ZI", "the last of the", "www.a.ro/ș", "`x`", "a@b.ro", "f(x)"),
    *(" ", " ", " ", ", ", ". ", "q\u0301", "s\u0327", "\r\n", "\u00ad", "👨‍👩‍👧", "İ", "ã", "12", "я"),
]
ROWS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), max_size=4)


@pytest.fixture(autouse=True)
def _default_mode():
    yield
    set_kernel_mode("auto")


def run_in_both_modes(function):
    set_kernel_mode("compiled")
    compiled = function()
    set_kernel_mode("uncompiled")
    return compiled, function()


@pytest.fixture(scope="module")
def pipeline():
    steps = ["old_orthography", {"typos": {"cer": 0.2}}, "casing", "partial_strip", "substitutes", "ocr_channel"]
    pipeline = Pipeline(steps)
    pipeline(" ".join(FRAGMENTS))  # Loads the word lists, which would be slow to index in the interpreter.
    return pipeline


@settings(max_examples=40)
@given(ROWS, st.integers(0, 2**64))
def test_pipeline_equal_in_both_modes(pipeline, rows, seed):
    def run_pipeline():
        table = pipeline.batch(rows, seed=seed)
        distances = compute_edit_distances(Texts.from_arrow(table["input"]), Texts.from_arrow(table["clean"]))
        return table.to_pylist(), distances.tolist(), find_row_violations(table)

    compiled, uncompiled = run_in_both_modes(run_pipeline)
    assert compiled == uncompiled


@given(ROWS | st.lists(st.text()))
def test_fallbacks_match_kernels(rows):
    set_kernel_mode("compiled")
    texts = Texts.from_strings(rows)
    for function, arguments in (
        (find_positions, (texts.codes, IS_UPPERCASE)),
        (encode_utf8, (texts.codes, texts.offsets)),
        (decode_utf8, texts.utf8),
        (hash_words, (texts.codes, texts.offsets, LETTERS)),
        (compute_word_keys, (texts.codes, texts.offsets[:-1], texts.offsets[1:], FOLDED)),
    ):
        results = function(*arguments), kernels._kernels[function].fallback(*arguments)
        expected, actual = (result if isinstance(result, tuple) else (result,) for result in results)
        for expected_array, actual_array in zip(expected, actual, strict=True):
            np.testing.assert_array_equal(actual_array, expected_array, strict=True)


@kernel
def overflow_integers(small, large):
    stored = np.empty(2, dtype=np.uint8)
    stored[0], stored[1] = small[0] * 300, -small[1] - 1
    product = large[0] * np.uint64(0x9E3779B97F4A7C15) - large[1]
    return stored[0], stored[1], small[0] + small[1], small[0] << 20, product, np.int64(product), np.int32(product)


@given(st.tuples(*[st.integers(0, 255)] * 2), st.tuples(*[st.integers(0, 2**64 - 1)] * 2))
def test_integer_overflow_equal_in_both_modes(small, large):
    arguments = np.array(small, np.uint8), np.array(large, np.uint64)
    compiled, uncompiled = run_in_both_modes(lambda: overflow_integers(*arguments))
    assert compiled == uncompiled


@inner_kernel
def increment_values(values, divisor):
    for index in range(len(values)):
        values[index:][0] += 1
    return 1.0 / divisor


@pytest.mark.parametrize(("size", "divisor", "expected"), [(1_000_000, 2.0, 0.5), (3, 0.0, np.inf)])
def test_abandoned_interpretation_undoes_writes(monkeypatch, size, divisor, expected):
    monkeypatch.setattr(kernels, "_uncompiled_seconds", 0.0)
    monkeypatch.setattr(kernels, "_LOAD_SECONDS", 0.01)
    monkeypatch.setattr(kernels, "_COMPILE_SECONDS", 0.02)
    values = np.zeros(size, dtype=np.int64)
    assert increment_values(values, divisor) == expected
    assert (values == 1).all()


def run_script(script, directory=ROOT, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {name: str(value) for name, value in variables.items()}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_first_row_does_not_import_numba():
    script = """
import sys, corpusgen, corpusgen.arrays.kernels as kernels
kernels._LOAD_SECONDS = 10  # The result must not depend on the machine's speed.
kernels._COMPILE_SECONDS = 20
corpusgen.Pipeline(["typos", "casing", "strip"])("Ştefan a scris „the end of the world” pe www.a.ro și în app.py.")
print("numba" in sys.modules)
"""
    assert run_script(script) == "False"


OUTER_MODULE = """
from corpusgen.arrays.kernels import kernel
from inner import get_value

@kernel
def call_inner():
    return get_value()
"""
INNER_MODULE = """
from corpusgen.arrays.kernels import kernel
VALUE = {}

@kernel
def get_value():
    return VALUE
"""
CALL_SCRIPT = """
from corpusgen.arrays import kernels
from outer import call_inner
kernels.set_kernel_mode("compiled")
print(call_inner(), "hit" if kernels._kernels[call_inner].run.stats.cache_hits else "miss")
"""


@pytest.fixture
def kernel_package(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER_MODULE)
    (tmp_path / "inner.py").write_text(INNER_MODULE.format(1))
    return tmp_path


def test_cache_invalidated_only_by_dependency_changes(kernel_package):
    def call_kernel():
        return run_script(CALL_SCRIPT, kernel_package, CORPUSGEN_CACHE=kernel_package / "cache")

    assert call_kernel() == "1 miss"
    (kernel_package / "outer.py").write_text(f"UNRELATED = 0\n{OUTER_MODULE}")
    assert call_kernel() == "1 hit"
    (kernel_package / "inner.py").write_text(INNER_MODULE.format(2))
    assert call_kernel() == "2 miss"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_cache_truncated_file_recompiled(kernel_package, suffix):
    numba_directory = kernel_package / "numba"
    run_script(CALL_SCRIPT, kernel_package, NUMBA_CACHE_DIR=numba_directory)
    [path] = numba_directory.rglob(f"*.{suffix}")
    os.truncate(path, path.stat().st_size // 2)
    assert run_script(CALL_SCRIPT, kernel_package, NUMBA_CACHE_DIR=numba_directory) == "1 miss"
    assert not path.exists()


def test_cache_unwritable_still_runs(kernel_package):
    # No user, not even root, can create a directory inside a regular file.
    unwritable = kernel_package / "outer.py" / "cache"
    script = f"import tempfile; tempfile.tempdir = {str(unwritable)!r}\n{CALL_SCRIPT}"
    assert run_script(script, kernel_package, CORPUSGEN_CACHE=unwritable) == "1 miss"
