"""The array types of a batch, and the decorators that turn loops over them into kernels.

A kernel is a Python function that Numba can compile. It runs uncompiled until the process has spent about as much time
in kernels as it takes to load Numba, so that a small job never imports the compiler.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from types import CodeType, FunctionType
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays import interpreter

type Codes = NDArray[np.uint32]
type Positions = NDArray[np.int64]
type Keys = NDArray[np.uint64]
type Bytes = NDArray[np.uint8]
type Mask = NDArray[np.bool_]
type Floats = NDArray[np.float64]

type KernelMode = Literal["auto", "compiled", "uncompiled"]

_LOAD_SECONDS = 0.4
"""The cumulative time in uncompiled kernels after which cached kernels are loaded from disk."""
_COMPILE_SECONDS = 1.0
"""The cumulative time in uncompiled kernels after which uncached kernels are compiled."""

# glibc returns freed memory to the system until one large block has been freed. Without this untouched allocation,
# the arrays of every chunk would be paged in again, which takes a quarter of the run time.
np.empty(30 << 20, dtype=np.uint8)

_kernels: dict[Callable[..., Any], Kernel] = {}
_mode: KernelMode = "auto"
_uncompiled_seconds = 0.0
_prefers_fallbacks = False


class Kernel:
    """One kernel's source, and the form in which it currently runs."""

    def __init__(self, function: FunctionType, *, allocates: bool) -> None:
        self.function = function
        self.allocates = allocates
        self.fallback: Callable[..., Any] | None = None
        self.run: Callable[..., Any] = self._select_and_run

    @cached_property
    def referenced_globals(self) -> dict[str, Any]:
        """The module-level values that the function uses, with each kernel as its `Kernel`."""
        namespace = self.function.__globals__
        values = {name: namespace[name] for name in _list_names(self.function.__code__) if name in namespace}
        return {name: _kernels.get(value, value) if callable(value) else value for name, value in values.items()}

    def bind_function(self, convert_global: Callable[[Any], Any]) -> FunctionType:
        """Return a copy of the function in which every global is replaced with the result of `convert_global`."""
        namespace = {name: convert_global(value) for name, value in self.referenced_globals.items()}
        namespace["__name__"] = self.function.__module__
        return FunctionType(self.function.__code__, namespace, argdefs=self.function.__defaults__)

    @cached_property
    def _interpreted(self) -> FunctionType:
        interpreter.check_operators(self.function.__code__)
        return self.bind_function(
            lambda value: value._interpreted if isinstance(value, Kernel) else interpreter.wrap_value(value)
        )

    @cached_property
    def _is_cached(self) -> bool:
        from corpusgen.arrays.compiler import is_cached

        return is_cached(self)

    def _select_and_run(self, *arguments: Any) -> Any:
        global _uncompiled_seconds
        if _mode == "uncompiled":
            return interpreter.run_function(self._interpreted, arguments, timeout=float("inf"))
        if _mode == "auto" and _prefers_fallbacks and self.fallback is not None:
            return self.fallback(*arguments)
        while _mode == "auto":
            can_load = _uncompiled_seconds >= _LOAD_SECONDS
            if _uncompiled_seconds >= _COMPILE_SECONDS or (can_load and self._is_cached):
                break
            start, timeout = time.thread_time(), (_COMPILE_SECONDS if can_load else _LOAD_SECONDS) - _uncompiled_seconds
            try:
                if self.fallback is not None:
                    return self.fallback(*arguments)
                return interpreter.run_function(self._interpreted, arguments, timeout)
            except TimeoutError:
                continue
            except Exception:
                # The interpreter supports a subset of Numba. A real error is raised again by the compiled kernel.
                break
            finally:
                _uncompiled_seconds += time.thread_time() - start
        from corpusgen.arrays.compiler import compile_kernel

        _uncompiled_seconds = max(_uncompiled_seconds, _LOAD_SECONDS)
        self.run = compile_kernel(self)
        return self.run(*arguments)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Declare a kernel. When compiled, it does not check indices and it releases the GIL.

    A kernel is a module-level function that takes positional arguments, and refers to other kernels and to constants by
    unqualified names. Large tables must be arguments, because Numba cannot cache a function with a large global array.

    Args:
        function: The source of the kernel.

    Returns:
        A function with the same signature. Its `__wrapped__` attribute is `function`.
    """
    return _register_kernel(function, allocates=True)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """Declare a kernel that allocates no array. It omits the reference counting that dominates a short call."""
    return _register_kernel(function, allocates=False)


def register_fallback[F: Callable[..., Any]](kernel_function: F) -> Callable[[F], F]:
    """Declare a vectorized NumPy function to run instead of a kernel while that is uncompiled.

    This is for kernels that a small job calls with a large input, such as a word list to index.

    Args:
        kernel_function: The kernel.

    Returns:
        A decorator for a function with the same parameters and results.
    """

    def set_fallback(function: F) -> F:
        _kernels[kernel_function].fallback = function
        return function

    return set_fallback


@contextmanager
def prefer_fallbacks() -> Iterator[None]:
    """Run uncompiled kernels as their fallbacks, without counting that time towards compilation.

    This is for building a table once: its cost does not predict how much work the rest of the process has.
    """
    global _prefers_fallbacks
    previous, _prefers_fallbacks = _prefers_fallbacks, True
    try:
        yield
    finally:
        _prefers_fallbacks = previous


def set_kernel_mode(mode: KernelMode) -> None:
    """Select how kernels run in this process. Results are the same in every mode.

    Args:
        mode: `auto` is the default. `compiled` is for timing a steady state. `uncompiled` is for tests and debuggers:
            it interprets every kernel's source, without fallbacks, and raises the errors that `auto` recovers from.
    """
    global _mode
    _mode = mode
    for instance in _kernels.values():
        instance.run = instance._select_and_run


def _register_kernel[F: Callable[..., Any]](function: F, *, allocates: bool) -> F:
    instance = Kernel(cast("FunctionType", function), allocates=allocates)

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        try:
            return instance.run(*arguments)
        except Exception as error:
            from corpusgen.arrays.compiler import recover_from_cache_error

            if (uncached := recover_from_cache_error(instance, error)) is None:
                raise
        instance.run = uncached
        return uncached(*arguments)

    _kernels[call_kernel] = instance
    return cast("F", call_kernel)


def _list_names(code: CodeType) -> list[str]:
    nested = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _list_names(constant))
    return [*code.co_names, *nested]
