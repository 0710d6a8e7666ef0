"""Detection of the installed Tesseract, and recognition of many line images in one call."""

import os
import platform
import re
import shutil
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from PIL.Image import Image
from pytesseract import pytesseract

from corpusgen.errors import UserError

LANGUAGE = "ron"
# Page segmentation mode 13 treats a page as one raw line and skips layout analysis. No page is white on black, so the
# inverted pass is disabled.
OPTIONS = ("-l", LANGUAGE, "--oem", "1", "--psm", "13", "--dpi", "300", "-c", "tessedit_do_invert=0")
MAX_ATTEMPTS = 3
TIMEOUT_SECONDS = 20.0
"""The timeout of a call, extended by the same amount per 20 images. It is about 30 times the typical duration."""
# A timeout can mean an overloaded machine, so each retry waits this many times longer.
_TIMEOUT_GROWTH = 6

_CONDA_INSTALL_COMMAND = "conda install -c conda-forge tesseract"
_INSTALL_COMMANDS = {
    "debian": "sudo apt-get install tesseract-ocr tesseract-ocr-ron",
    "fedora": "sudo dnf install tesseract tesseract-langpack-ron",
    "arch": "sudo pacman -S tesseract tesseract-data-ron",
    "suse": "sudo zypper install tesseract-ocr tesseract-ocr-traineddata-ron",
    "alpine": "sudo apk add tesseract-ocr tesseract-ocr-data-ron",
    "Darwin": "brew install tesseract tesseract-lang",
}
# The index of the recognizer's character set in the offset table of a .traineddata file.
_LSTM_UNICHARSET_INDEX = 21


class OcrEngineError(UserError):
    """Tesseract crashed, timed out, or returned pages that do not match the input images."""


@dataclass(frozen=True)
class OcrEngine:
    """A Tesseract executable with Romanian language data."""

    executable: str
    version: str
    language_digest: str
    alphabet: frozenset[str]
    """The characters that the engine can output."""

    def recognize_images(self, images: Sequence[Image]) -> list[str]:
        """Run OCR on single-line images in one Tesseract process.

        Args:
            images: One or more images, each of one line of text.

        Returns:
            The text of each image, which is independent of the other images.

        Raises:
            OcrEngineError: All `MAX_ATTEMPTS` attempts failed.
        """
        tiff = BytesIO()
        images[0].copy().save(tiff, "TIFF", save_all=True, append_images=[image.copy() for image in images[1:]])
        arguments = "stdin", "stdout", *OPTIONS, "-c", "tessedit_create_tsv=1"
        timeout = TIMEOUT_SECONDS * (1 + len(images) / 20)
        for attempt in range(MAX_ATTEMPTS):
            try:
                tsv = _run_tesseract(self.executable, arguments, tiff.getvalue(), timeout * _TIMEOUT_GROWTH**attempt)
                return _parse_tsv(tsv, [image.width for image in images])
            except OcrEngineError as error:
                last_error = error
        raise OcrEngineError(
            f"Tesseract {self.version} failed {MAX_ATTEMPTS} times on the same {len(images)} lines; on the last "
            f"attempt, {last_error}. Check its installation and the free memory, then retry: completed lines are cached"
        )


def find_engine() -> OcrEngine:
    """Locate the Tesseract executable that pytesseract is configured to use, by default the one on `PATH`.

    Returns:
        The engine, with its version and language data identified.

    Raises:
        UserError: Tesseract 5 or its Romanian data is missing or corrupt.
    """
    executable = shutil.which(pytesseract.tesseract_cmd)
    if executable is None:
        raise UserError(
            f"the ocr step requires Tesseract, which is not installed; install it with: {get_install_command()}"
        )
    return _inspect_engine(executable, os.environ.get("TESSDATA_PREFIX"))


def get_install_command() -> str:
    """Return the shell command that installs Tesseract and its Romanian data on this operating system."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    families = [release.get("ID", ""), *release.get("ID_LIKE", "").split(), platform.system()]
    return next((_INSTALL_COMMANDS[name] for name in families if name in _INSTALL_COMMANDS), _CONDA_INSTALL_COMMAND)


@cache
def _inspect_engine(executable: str, tessdata_prefix: str | None) -> OcrEngine:
    try:
        version_output, languages_output = (
            _run_tesseract(executable, [option], b"", TIMEOUT_SECONDS) for option in ("--version", "--list-langs")
        )
    except OcrEngineError as error:
        raise OcrEngineError(f"{executable} failed: {error}. Reinstall it with: {get_install_command()}") from None
    version_match = re.match(r"tesseract v?((\d+)\S*)", version_output)
    directory_match = re.search(r'"(.*)"', languages_output)
    if not version_match or int(version_match[2]) < 5 or not directory_match:
        raise UserError(
            f"{executable} is not Tesseract 5 or later; upgrade it, for example with: {_CONDA_INSTALL_COMMAND}"
        )
    path = Path(directory_match[1], f"{LANGUAGE}.traineddata")
    if not path.is_file():
        hint = "unset TESSDATA_PREFIX or copy the file there" if tessdata_prefix else f"run: {get_install_command()}"
        raise UserError(f"the ocr step requires Tesseract's Romanian data, and {path} is missing; {hint}")
    traineddata = path.read_bytes()
    try:
        alphabet = _parse_alphabet(traineddata)
    except ValueError, struct.error:
        raise UserError(f"{path} is corrupt or has no LSTM model; reinstall it with: {get_install_command()}") from None
    return OcrEngine(executable, version_match[1], sha256(traineddata).hexdigest(), alphabet)


def _parse_alphabet(traineddata: bytes) -> frozenset[str]:
    start, end = struct.unpack_from("<2q", traineddata, 4 + 8 * _LSTM_UNICHARSET_INDEX)
    _, *entries = traineddata[start:end].decode().splitlines()
    return frozenset(" ").union(symbol for entry in entries if len(symbol := entry.partition(" ")[0]) == 1)


def _run_tesseract(executable: str, arguments: Sequence[str], stdin: bytes, timeout: float) -> str:
    # pytesseract's functions use temporary files, and leak them and the child process when the caller is killed. With
    # pipes there is no file, and an orphaned process exits at its next page, on a broken pipe.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    command = [executable, *arguments]
    try:
        process = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout, env=environment)
    except subprocess.TimeoutExpired:
        raise OcrEngineError(f"it timed out after {timeout:.0f} seconds") from None
    if process.returncode < 0:
        raise OcrEngineError(f"it was killed by signal {-process.returncode}")
    if process.returncode:
        stderr_tail = " ".join(process.stderr.decode(errors="replace").splitlines()[-2:])
        raise OcrEngineError(f"it exited with status {process.returncode} ({stderr_tail})")
    return process.stdout.decode(errors="replace")


def _parse_tsv(tsv: str, image_widths: list[int]) -> list[str]:
    """Return each page's text from Tesseract's TSV output, after checking page numbers and widths against the input."""
    pages: list[tuple[str, str]] = []
    words_by_page: list[list[str]] = []
    for line in tsv.splitlines():
        match line.split("\t"):
            case ["1", page_number, _, _, _, _, _, _, width, _, _, _]:
                pages.append((page_number, width))
                words_by_page.append([])
            case ["5", *_, text] if words_by_page:
                words_by_page[-1] += text.split()
    if len(pages) != len(image_widths):
        raise OcrEngineError(f"it returned {len(pages)} pages for {len(image_widths)} images")
    if pages != [(str(page_number), str(width)) for page_number, width in enumerate(image_widths, 1)]:
        raise OcrEngineError("it returned pages that do not match the input images")
    return [" ".join(words) for words in words_by_page]
