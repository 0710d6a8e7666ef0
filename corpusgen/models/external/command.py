"""The `cmd:` restorer: a shell command that reads and writes lines."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import dropwhile
from pathlib import Path

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.models.external.child_process import ChildProcess, CommandError
from corpusgen.models.external.order_validation import validate_output_order
from corpusgen.models.options import ModelOptions
from corpusgen.models.restorer import BaseRestorer, RestorerOutput, Traits
from corpusgen.system.fingerprints import SCRIPT_SUFFIXES, compute_file_fingerprints, list_script_with_siblings
from corpusgen.system.redaction import redact_secrets

# Every character that some program treats as a line terminator.
_LINE_BREAKS = re.compile("([\n\r\v\f\x00\x1c-\x1e\x85\u2028\u2029]+)")
_POSSIBLE_SECRET = re.compile(r"[^\s=:@&?'\"]{6,}")
_SCRIPT_PATH = re.compile(rf"[\w./~+-]+({'|'.join(map(re.escape, SCRIPT_SUFFIXES))})")


class CommandRestorer(BaseRestorer):
    """Runs the command once for each batch, and checks the line count before assigning any output to a row."""

    def __init__(self, name: str, command: str, options: ModelOptions) -> None:
        self.name, self._command, self._timeout = name, command, options.timeout
        self.traits = Traits(options.track, options.project, "a command")
        self.peak_memory_bytes = 0
        self._persistent_process: ChildProcess | None = None

    @property
    def identity(self) -> object:
        """The command, the working directory and the fingerprints of the files that the command names."""
        return self._command, str(Path.cwd()), compute_file_fingerprints(_find_referenced_files(self._command))

    def predict(self, texts: Texts) -> RestorerOutput:
        """Send each line of each row separately. Line breaks and blank lines are retained and never sent."""
        split_rows = [_LINE_BREAKS.split(row) for row in texts.to_list()]
        slots = [(parts, index) for parts in split_rows for index in range(0, len(parts), 2) if parts[index].strip()]
        outputs = self._process_lines([parts[index] for parts, index in slots])
        for (parts, index), output in zip(slots, outputs, strict=True):
            parts[index] = output
        return RestorerOutput(Texts.from_strings(["".join(parts) for parts in split_rows]))

    def start_persistent_process(self, row: str) -> float | None:
        """Reuse one process for all later rows, for timing only, if the command responds before its input ends.

        Returns:
            The seconds from process start to the first output line, or None if the command buffers its output.
        """
        lines = [" ".join(_LINE_BREAKS.split(row)[::2])]
        start = time.perf_counter()
        self._process_lines(lines)
        timeout = 1 + 2 * (time.perf_counter() - start)
        start, self._persistent_process = time.perf_counter(), ChildProcess(self._command)
        with suppress(CommandError):
            self._persistent_process.exchange_lines(lines, timeout, is_final=False)
            return time.perf_counter() - start
        self.close()
        return None

    def close(self) -> None:
        """Kill the persistent process, if there is one."""
        if process := self._persistent_process:
            process.sample_memory()
            self.peak_memory_bytes = max(self.peak_memory_bytes, process.peak_memory_bytes)
            process.close()
            self._persistent_process = None

    def _process_lines(self, lines: list[str]) -> list[str]:
        if not lines:
            return []
        if self._persistent_process:
            return self._exchange_lines(self._persistent_process, lines)
        with closing(ChildProcess(self._command)) as process:
            outputs = self._exchange_lines(process, lines)
        self.peak_memory_bytes = max(self.peak_memory_bytes, process.peak_memory_bytes)
        validate_output_order(f"the command {self.name}", lines, outputs)
        return outputs

    def _exchange_lines(self, process: ChildProcess, lines: list[str]) -> list[str]:
        try:
            return process.exchange_lines(lines, self._timeout, is_final=process is not self._persistent_process)
        except CommandError as error:
            stderr = redact_secrets(process.stderr_tail.decode(errors="replace"), _find_possible_secrets(self._command))
            tail = "".join(f"\n  {line[-300:]}" for line in stderr.strip().splitlines()[-8:])
            raise UserError(f"the command {self.name} {error}{tail and '. Standard error:'}{tail}") from None


def get_program_name(command: str) -> str:
    """Return the name of the command's script, module or executable. Its other arguments may be secrets."""
    return Path(_find_program(command)).name


def _find_program(command: str) -> str:
    words = [*dropwhile(re.compile(r"\w+=").match, _split_command(command))] or ["command"]
    scripts = [word for word in words if _SCRIPT_PATH.fullmatch(word)]
    modules = words[2:3] if "python" in words[0] and words[1:2] == ["-m"] else []
    return [*modules, *scripts, *filter(os.path.isfile, words[1:2]), words[0]][0]


def _find_possible_secrets(command: str) -> Iterator[str]:
    """Yield the arguments to redact. Options, programs and files are excluded, because errors must name them."""
    program = _find_program(command)
    for word in _POSSIBLE_SECRET.findall(command):
        if not (word[0] == "-" or word == program or os.path.lexists(word) or shutil.which(word)):
            yield word


def _split_command(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return [word for word in lexer if word.strip("();<>|&")]
    except ValueError as error:
        raise UserError(f"the command of a cmd: SPEC cannot be parsed: {str(error).lower()}") from None


def _find_referenced_files(command: str) -> Iterator[Path]:
    """Yield the files that appear as executables, arguments, option values, or modules after `python -m`."""
    for word in _split_command(command):
        value = os.path.expandvars(word.rpartition("=")[2])
        if value.strip("./"):
            for name in (shutil.which(value) or value, value.replace(".", "/") + ".py"):
                if os.path.lexists(path := Path(re.sub("^~/", f"{Path.home()}/", name))):
                    yield from list_script_with_siblings(path)
