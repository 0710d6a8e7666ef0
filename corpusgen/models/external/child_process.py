"""Line-based I/O with one run of a user's shell command."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from corpusgen.system.memory import get_peak_memory_bytes

_READ_BYTES = 1 << 16
_MAX_STDERR_BYTES = 1 << 14
_POLL_SECONDS = 0.1


class CommandError(Exception):
    """A failure of the command. The message completes a sentence that begins with the command's name."""


class ChildProcess:
    """A shell command in a new process group, so that `close` also kills its descendants."""

    def __init__(self, command: str) -> None:
        pipe, environment = subprocess.PIPE, {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **os.environ}
        self._process = subprocess.Popen(
            command, 0, stdin=pipe, stdout=pipe, stderr=pipe, shell=True, env=environment, start_new_session=True
        )
        pipes = self._process.stdin, self._process.stdout, self._process.stderr
        self._stdin, self._stdout, self._stderr = cast("tuple[IO[bytes], IO[bytes], IO[bytes]]", pipes)
        os.set_blocking(self._stdin.fileno(), False)
        self._selector = selectors.DefaultSelector()
        for stream in (self._stdout, self._stderr):
            self._selector.register(stream, selectors.EVENT_READ)
        self.stderr_tail = b""
        """The last bytes that the command wrote to standard error."""
        self.peak_memory_bytes = 0

    def exchange_lines(self, lines: Sequence[str], timeout: float, *, is_final: bool) -> list[str]:
        """Write `lines` to the command and read one output line for each.

        Args:
            lines: Input lines, without line breaks.
            timeout: The maximum number of seconds to wait for each output line.
            is_final: Whether to close standard input afterwards and wait for the command to exit.

        Returns:
            The output lines.

        Raises:
            CommandError: The command failed, timed out, or wrote invalid UTF-8 or the wrong number of lines.
        """
        unsent = memoryview("".join(f"{line}\n" for line in lines).encode())
        max_output_bytes, output, line_count = 100 * len(unsent) + _READ_BYTES, bytearray(), 0
        self._selector.register(self._stdin, selectors.EVENT_WRITE)
        deadline = time.monotonic() + timeout
        while self._selector.get_map() and (is_final or unsent or line_count < len(lines)):
            if not (events := self._selector.select(_POLL_SECONDS)):
                self.sample_memory()
            for key, _ in events:
                if key.fileobj is self._stdin:
                    unsent = self._write_input(unsent, is_final)
                elif not (block := os.read(key.fd, _READ_BYTES)):
                    self._selector.unregister(key.fileobj)
                elif key.fileobj is self._stderr:
                    self.stderr_tail = (self.stderr_tail + block)[-_MAX_STDERR_BYTES:]
                else:
                    output += block
                    line_count += block.count(b"\n")
                    deadline = time.monotonic() + timeout if b"\n" in block else deadline
            if line_count > len(lines) or len(output) > max_output_bytes:
                raise _create_line_count_error("more than that", len(lines))
            if not events and self._process.poll() is not None:
                self._kill_group()  # A background descendant holds the pipes open.
            if time.monotonic() > deadline:
                raise _create_timeout_error(line_count, len(lines), timeout)
        if not self._selector.get_map():
            self._check_exit_status(line_count, len(lines), timeout)
        return _decode_lines(output, len(lines))

    def sample_memory(self) -> None:
        """Update `peak_memory_bytes` from the running process tree."""
        self.peak_memory_bytes = max(self.peak_memory_bytes, get_peak_memory_bytes(self._process.pid))

    def close(self) -> None:
        """Kill the process group and close the pipes."""
        self._kill_group()
        self._process.wait()
        for resource in (self._selector, self._stdin, self._stdout, self._stderr):
            resource.close()

    def _write_input(self, unsent: memoryview, is_final: bool) -> memoryview:
        try:
            unsent = unsent[os.write(self._stdin.fileno(), unsent) :]
        except BrokenPipeError:
            unsent = unsent[:0]
        if not unsent:
            self._selector.unregister(self._stdin)
            if is_final:
                self._stdin.close()
        return unsent

    def _check_exit_status(self, line_count: int, expected_count: int, timeout: float) -> None:
        try:
            status = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise _create_timeout_error(line_count, expected_count, timeout) from None
        if status:
            cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise CommandError(f"{cause}, after {line_count:,} of {expected_count:,} line(s)")

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _decode_lines(output: bytearray, expected_count: int) -> list[str]:
    try:
        text = output.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CommandError("wrote output that is not UTF-8; set its output encoding to UTF-8") from None
    lines = text.removesuffix("\n").split("\n") if text else []
    if len(lines) != expected_count:
        raise _create_line_count_error(f"{len(lines):,}", expected_count)
    return [line.removesuffix("\r") for line in lines]


def _create_line_count_error(actual_count: str, expected_count: int) -> CommandError:
    return CommandError(
        f"received {expected_count:,} line(s) and wrote {actual_count}; it must write one line for each input line, "
        "and write any other output to standard error"
    )


def _create_timeout_error(line_count: int, expected_count: int, timeout: float) -> CommandError:
    state = f"after {line_count:,} of {expected_count:,} line(s)" if line_count < expected_count else "without exiting"
    return CommandError(f"timed out {state} (timeout={timeout:g}), and was killed; increase timeout if it is slow")
