"""Measurement of latency, throughput, load time and memory, from real calls that never repeat a row."""

import hashlib
import platform
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from corpusgen.evaluation.response_cache import ResponseCache
from corpusgen.evaluation.worker_client import WorkerClient
from corpusgen.scoring.inputs.predictions import Latency

_MAX_TIMING_ROWS = 2048
_WARM_UP_ROWS, _MAX_SINGLE_CALLS, _MIN_SINGLE_CALLS = 3, 200, 3
_FIRST_BATCH_SIZE, _MAX_BATCH_SIZE = 16, 512


class _TimingState(BaseModel):
    """Progress that is saved at each call, so that an interrupted measurement resumes with the unused rows."""

    used_row_count: int = 0
    single_seconds: list[float] = []
    batches: list[tuple[int, float]] = []
    """The size and duration of each batch."""
    result: Latency | None = None


def select_timing_rows(inputs: Iterable[str]) -> list[str]:
    """Return distinct rows in an order in which every prefix covers the range of row lengths."""
    rows = sorted({row for row in inputs if row.strip()}, key=lambda row: (len(row), row))
    golden_sequence = (0.5 + np.arange(min(len(rows), _MAX_TIMING_ROWS)) * (5**0.5 - 1) / 2) % 1
    return [rows[rank * len(rows) // len(golden_sequence)] for rank in golden_sequence.argsort().argsort().tolist()]


def get_processor_name() -> str:
    """Return the CPU's model name, or its architecture if the name is unknown."""
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8")):
            return match[1].strip()
    return platform.processor() or platform.machine()


class LatencyTimer:
    """Times one model for about `budget_seconds` after the warm-up, half on single rows and half on batches."""

    def __init__(self, worker: WorkerClient, cache: ResponseCache, rows: Sequence[str], budget_seconds: float) -> None:
        self._worker, self._backend, self._cache, self._rows = worker, worker.backend, cache, rows
        self._phase_seconds = budget_seconds / 2
        self._cache_key = hashlib.sha256(ascii((rows, budget_seconds, self._describe_setting())).encode()).hexdigest()
        self._state = _TimingState.model_validate_json(cache.get_metadata(self._cache_key) or "{}")

    def get_latency(self, retime: bool) -> Latency | None:
        """Return the cached latency, or measure it if there is none or `retime` is set. None means too few rows."""
        used_rows = self._rows[: self._state.used_row_count]
        # If a previous run received no response, its rows can be used again.
        if retime or not (self._state.single_seconds or any(map(self._cache.get_prediction, used_rows))):
            self._state = _TimingState()
        if self._state.result is None:
            self._state.result = self._measure_latency()
            self._save_state()
        return self._state.result

    def _measure_latency(self) -> Latency | None:
        state, backend = self._state, self._backend
        startup_seconds = self._warm_up_model()
        self._time_single_rows()
        if not state.single_seconds:
            self._worker.send_request("finish_timing", backend.is_subprocess)
            return None
        p50, p95 = np.percentile(state.single_seconds, [50, 95]).tolist()
        self._time_batches(p50)
        peak_bytes, is_local = self._worker.send_request("finish_timing", backend.is_subprocess), not backend.is_remote
        is_restarted = backend.is_subprocess and startup_seconds is None
        return Latency(
            p50_ms=1000 * p50,
            p95_ms=1000 * p95,
            timed_rows=len(state.single_seconds),
            rows_per_second=self._compute_throughput() if state.batches else None,
            batch_rows=max((size for size, _ in state.batches), default=None),
            load_seconds=round(max(0, startup_seconds - p50), 3) if is_local and startup_seconds is not None else None,
            peak_memory_mb=peak_bytes / 1e6 if is_local and peak_bytes else None,
            setting=self._describe_setting() + ", started for each call" * is_restarted,
        )

    def _warm_up_model(self) -> float | None:
        """Return the seconds from the start of loading to the first response, which includes lazy initialization."""
        if not self._unused_row_count:
            return None
        if self._backend.is_subprocess:
            startup_seconds: float | None = self._worker.send_request(
                "start_persistent_process", self._consume_rows(1)[0]
            )
        else:
            startup_seconds = self._worker.load_seconds + self._time_call(1)
        if len(self._rows) > 4 * _WARM_UP_ROWS and self._unused_row_count > _WARM_UP_ROWS:
            if not (self._backend.is_external or self._backend.is_remote):
                # Kernels are otherwise interpreted until they have used enough time, which is not the steady state.
                self._worker.send_request("select_kernel_mode", "compiled")
            self._time_call(_WARM_UP_ROWS - 1)
        return startup_seconds

    def _time_single_rows(self) -> None:
        durations, max_calls = self._state.single_seconds, min(_MAX_SINGLE_CALLS, (len(self._rows) + 1) // 3)
        while self._unused_row_count and len(durations) < max_calls and not self._state.batches:
            if sum(durations) > self._phase_seconds and len(durations) >= _MIN_SINGLE_CALLS:
                break
            durations.append(self._time_call(1))

    def _time_batches(self, row_seconds: float) -> None:
        batches, first_size = self._state.batches, max(_FIRST_BATCH_SIZE, 2 * self._backend.options.concurrency)
        size = max(2, min(first_size, int(4 * self._phase_seconds / row_seconds)))
        while (size := min(size, self._unused_row_count)) > 1 and (not batches or self._is_within_budget(size)):
            batches.append((size, self._time_call(size)))
            size = min(2 * size, _MAX_BATCH_SIZE) if self._is_within_budget(2 * size) else size

    @property
    def _unused_row_count(self) -> int:
        return len(self._rows) - self._state.used_row_count

    def _consume_rows(self, count: int) -> Sequence[str]:
        self._state.used_row_count += count
        self._save_state()
        return self._rows[self._state.used_row_count - count : self._state.used_row_count]

    def _time_call(self, row_count: int) -> float:
        seconds = 0.0
        for predictions, elapsed_seconds in self._worker.iter_predictions(self._consume_rows(row_count)):
            seconds = elapsed_seconds
            # The line count of a persistent process cannot be verified, so its output is never cached.
            if not self._backend.is_subprocess:
                self._cache.add_predictions(predictions)
        return max(seconds, 1e-9)

    def _compute_throughput(self) -> float:
        row_count, seconds = map(sum, zip(*self._state.batches, strict=True))
        return float(row_count / seconds)

    def _is_within_budget(self, batch_size: int) -> bool:
        elapsed_seconds = sum(seconds for _, seconds in self._state.batches)
        return elapsed_seconds + batch_size / self._compute_throughput() <= self._phase_seconds

    def _save_state(self) -> None:
        self._cache.set_metadata(self._cache_key, self._state.model_dump_json())

    def _describe_setting(self) -> str:
        traits, user_setting = self._worker.traits, self._backend.options.setting
        if self._backend.is_remote:
            return ", ".join([traits.runtime, user_setting or "hardware and precision not known"])
        count = traits.threads or self._worker.thread_count
        threads = f"{'up to ' * (traits.threads is None and count > 1)}{count} thread{'s' * (count > 1)}"
        parts = traits.accelerator, get_processor_name(), traits.runtime, traits.precision, threads, user_setting
        return ", ".join(filter(None, parts))
