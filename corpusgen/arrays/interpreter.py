"""Runs the source of a kernel in Python, with the integer semantics that Numba gives it.

NumPy's scalars overflow at their own width, whereas Numba widens every integer to 64 bits and truncates only when it
stores or casts. Arrays are therefore wrapped so that their elements are read as Python numbers, except for uint64,
whose wraparound the hash functions rely on. Only operations that give Numba's result are provided: any other raises
an exception, after which the caller compiles the kernel.
"""

import dis
import math
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

type _UndoLog = list[tuple[NDArray[Any], Any, Any]]

_ARRAY_FUNCTIONS = (
    *("empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like", "arange"),
    *("concatenate", "flatnonzero", "searchsorted", "sort", "unique"),
)
_ARRAY_METHODS = frozenset({"all", "any", "astype", "copy", "max", "min"})
_INTEGER_TYPES = np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64
_STEPS_PER_CHECK = 2000

_thread_state = threading.local()
_steps_until_check = _STEPS_PER_CHECK


def run_function(function: Callable[..., Any], arguments: tuple[Any, ...], timeout: float) -> Any:
    """Call a function whose globals have passed through `wrap_value`.

    Args:
        function: The kernel's source.
        arguments: Its arguments. If the call fails, every write to them is undone.
        timeout: The limit on the thread's CPU time, in seconds.

    Returns:
        The function's result.

    Raises:
        TimeoutError: The call exceeded `timeout`.
    """
    undo_log: _UndoLog = []
    _thread_state.deadline = time.thread_time() + timeout
    try:
        with np.errstate(all="ignore"):
            return _unwrap_value(function(*(wrap_value(argument, undo_log) for argument in arguments)))
    except Exception:
        for array, index, old_value in reversed(undo_log):
            array[index] = old_value
        raise


def check_operators(code: CodeType) -> None:
    """Raise TypeError if a function uses `~`, which is logical negation for a boolean in Numba but not in Python."""
    if dis.opmap["UNARY_INVERT"] in code.co_code[::2]:
        raise TypeError(f"the interpreter does not support ~ in {code.co_name}; write `not x` or `x ^ -1`")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            check_operators(constant)


def wrap_value(value: Any, undo_log: _UndoLog | None = None) -> Any:
    """Convert an argument or a global of a kernel to its interpreted form. Writes to arrays are added to `undo_log`."""
    if isinstance(value, np.ndarray):
        return _Array(value, undo_log)
    if isinstance(value, np.generic):
        _check_dtype(value.dtype)
        return value if value.dtype == np.uint64 else value.item()
    if isinstance(value, tuple):
        return _map_tuple(partial(wrap_value, undo_log=undo_log), value)
    return _NUMPY if value is np else value


def _unwrap_value(value: Any) -> Any:
    if isinstance(value, _Array):
        return value.array
    if isinstance(value, tuple):
        return _map_tuple(_unwrap_value, value)
    return value.item() if isinstance(value, np.generic) else value


def _map_tuple(function: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(type(values), map(function, values))


def _check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biu" and dtype != np.float64:
        raise TypeError(f"the interpreter does not support {dtype}, whose promotion rules differ in Numba")


def _count_step() -> None:
    global _steps_until_check
    _steps_until_check -= 1
    if _steps_until_check < 0:
        _steps_until_check = _STEPS_PER_CHECK
        if time.thread_time() > _thread_state.deadline:
            raise TimeoutError


class _Array:
    """An array whose elements behave as they do in compiled code."""

    __slots__ = ("_cast", "_undo_log", "array", "shape")

    def __init__(self, array: NDArray[Any], undo_log: _UndoLog | None) -> None:
        _check_dtype(array.dtype)
        self.array, self.shape, self._undo_log = array, array.shape, undo_log
        self._cast = _CASTS[array.dtype]

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        _count_step()
        value = self.array[index.array if type(index) is _Array else _convert_index(index)]
        if type(value) is np.ndarray:
            return _Array(value, self._undo_log)
        return value if type(value) is np.uint64 else value.item()

    def __setitem__(self, index: Any, value: Any) -> None:
        _count_step()
        index = _convert_index(index)
        if self._undo_log is not None:
            self._undo_log.append((self.array, index, self.array[index].copy()))
        self.array[index] = value.array if type(value) is _Array else self._cast(value)

    def __eq__(self, other: object) -> bool:
        raise TypeError("the interpreter does not support array expressions")

    def __getattr__(self, name: str) -> Any:
        if name in _ARRAY_METHODS:
            return partial(_call_numpy, getattr(self.array, name))
        if name in ("dtype", "ndim", "size"):
            return getattr(self.array, name)
        raise AttributeError(f"the interpreter does not support ndarray.{name}")


def _convert_index(index: Any) -> Any:
    # NumPy would interpret a boolean index as a mask.
    if type(index) is tuple:
        return tuple(map(_convert_index, index))
    return index if type(index) is slice else int(index)


def _call_numpy(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    _count_step()
    return wrap_value(function(*_unwrap_value(arguments), **options))


class _IntegerCast:
    """A replacement for a NumPy integer type that truncates instead of raising OverflowError."""

    def __init__(self, integer_type: type[np.integer[Any]]) -> None:
        self.dtype = np.dtype(integer_type)  # NumPy accepts any object with this attribute as a dtype.
        self._minimum, self._mask = np.iinfo(integer_type).min, (1 << 8 * self.dtype.itemsize) - 1
        self._result_type = np.uint64 if integer_type is np.uint64 else int

    def __call__(self, value: Any) -> Any:
        _count_step()
        return self._result_type((int(value) - self._minimum & self._mask) + self._minimum)


_CASTS: dict[np.dtype[Any], Callable[[Any], Any]] = {np.dtype(kind): _IntegerCast(kind) for kind in _INTEGER_TYPES}
_CASTS |= {np.dtype(np.bool_): bool, np.dtype(np.float64): float}

_NUMPY = SimpleNamespace(
    **{name: partial(_call_numpy, getattr(np, name)) for name in _ARRAY_FUNCTIONS},
    **{dtype.name: cast for dtype, cast in _CASTS.items()},
    # Numba calls the C library for these, as `math` does. NumPy has its own versions, which can differ in the last bit.
    **{name: getattr(math, name) for name in ("exp", "log", "log1p", "log2", "log10", "sqrt", "inf", "isnan")},
    floor=lambda value: float(math.floor(value)),
    ceil=lambda value: float(math.ceil(value)),
    bool_=bool,
)
