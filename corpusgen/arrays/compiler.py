"""Compilation of kernels with Numba, and their disk cache.

Numba invalidates a cached function only when the function's own source file changes, which misses the kernels and
constants that it uses from other files. Each kernel is therefore presented to Numba as the content of an empty file in
a directory that is named after a digest of the kernel's transitive dependencies. Numba caches the machine code next to
that file, or under `NUMBA_CACHE_DIR` if that is set.
"""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from corpusgen.arrays.kernels import Kernel
from corpusgen.system.cache import get_cache_directory

_NUMBA_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def is_cached(kernel: Kernel) -> bool:
    """Return whether a process has compiled this version of `kernel` before, without importing Numba."""
    try:
        return _get_marker_path(kernel).exists()
    except OSError:
        return False


@cache
def compile_kernel(kernel: Kernel) -> Callable[..., Any]:
    """Return the Numba dispatcher of `kernel`, which uses the disk cache if that is writable."""
    if not is_cached(kernel):
        _report_compilation()
    function = kernel.bind_function(_convert_global)
    # Numba raises RuntimeError if it finds no writable directory.
    with suppress(OSError, RuntimeError):
        marker_path = _get_marker_path(kernel)
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()
        function.__code__ = function.__code__.replace(co_filename=str(marker_path), co_firstlineno=1)
        return _create_dispatcher(kernel, function, cache=True)
    return _create_dispatcher(kernel, kernel.bind_function(_convert_global))


def recover_from_cache_error(kernel: Kernel, error: Exception) -> Callable[..., Any] | None:
    """Delete the cache entry of a kernel if it may have caused an error.

    Args:
        kernel: The kernel whose call failed.
        error: The exception that the call raised.

    Returns:
        A dispatcher that does not use the cache, or None if the error has another cause. Compilation errors get one
        too, so that they are reported with the real file name and line.
    """
    statistics = getattr(kernel.run, "stats", None)
    if statistics is None or statistics.cache_path is None:
        return None
    from numba.core.errors import NumbaError

    if not isinstance(error, EOFError | pickle.UnpicklingError | OSError | NumbaError):
        return None
    shutil.rmtree(statistics.cache_path, ignore_errors=True)
    return _create_dispatcher(kernel, kernel.bind_function(_convert_global))


def _create_dispatcher(kernel: Kernel, function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    import numba

    dispatcher: Callable[..., Any] = numba.njit(_nrt=kernel.allocates, **_NUMBA_OPTIONS, **options)(function)
    return dispatcher


def _convert_global(value: object) -> object:
    return _compile_callee(value) if isinstance(value, Kernel) else value


@cache
def _compile_callee(kernel: Kernel) -> Callable[..., Any]:
    # A callee is linked into the machine code of its caller, so it needs no cache entry or Python entry point.
    return _create_dispatcher(kernel, kernel.bind_function(_convert_global), no_cpython_wrapper=True)


@cache
def _report_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling kernels for this machine. This takes some seconds, and the result is cached.", file=sys.stderr)


def _get_marker_path(kernel: Kernel) -> Path:
    numba_directory = os.environ.get("NUMBA_CACHE_DIR")
    root = Path(numba_directory, "corpusgen") if numba_directory else get_cache_directory("kernels")
    return root.absolute() / f"{kernel.function.__name__.lstrip('_')}-{_compute_digest(kernel)}" / "kernel.py"


@cache
def _compute_digest(kernel: Kernel) -> str:
    function = kernel.function
    identity = sys.implementation.cache_tag, function.__module__, function.__name__, _NUMBA_OPTIONS, kernel.allocates
    content = function.__code__, function.__defaults__, tuple(kernel.referenced_globals.items())
    return hashlib.sha256(f"{identity}{_describe_value(content)}".encode()).hexdigest()[:24]


def _describe_value(value: object) -> str:
    """Return a string that changes whenever the machine code for `value` could, and that contains no file path."""
    match value:
        case Kernel():
            return _compute_digest(value)
        case CodeType():
            parts = value.co_argcount, value.co_code, value.co_exceptiontable, value.co_names, value.co_consts
            return _describe_value(parts)
        case ModuleType():
            return value.__name__
        case np.ndarray():
            return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        case tuple():
            return f"({','.join(map(_describe_value, value))})"
        case _:
            return repr(value)
