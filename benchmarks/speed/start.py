"""Start-up time: imports, derived tables and kernel compilation."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.cases import Case, Peer
from benchmarks.timing import Subprocess

_SENTENCE = "Ștefan a plecat ieri la Brașov, după ce a citit știrile pe www.exemplu.ro."
# nlpaug imports torch if it finds it, which takes longer than all the rest.
_NLPAUG_ROW = f"""
import sys; sys.modules["torch"] = None
from nlpaug.augmenter.char import KeyboardAug
KeyboardAug().augment({_SENTENCE!r})
"""
_FIRST_ROW = f"import corpusgen; corpusgen.Pipeline(['typos', 'casing', 'strip'])({_SENTENCE!r})"
_CACHE_VARIABLES = "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "CORPUSGEN_CACHE"


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    def create_command(arguments: Sequence[object], cleared_caches: Sequence[str] = ()) -> Subprocess:
        def clear_directories() -> None:
            for name in ("out", *cleared_caches):
                shutil.rmtree(temporary_directory / name, ignore_errors=True)

        environment = {name: str(temporary_directory / name) for name in _CACHE_VARIABLES}
        return Subprocess(arguments, 1, environment, clear_directories)

    def create_case(feature: str, command: Subprocess, *peer_and_goals: object, **options: object) -> Case:
        return Case(feature, lambda _: command, *peer_and_goals, unit="runs", measure_growth=False, **options)

    nlpaug = Peer("nlpaug's import and one sentence", Subprocess(["-c", _NLPAUG_ROW], 1))
    create_headline_case = partial(create_case, is_headline=True)
    cold_row, warm_row = create_command(["-c", _FIRST_ROW], _CACHE_VARIABLES), create_command(["-c", _FIRST_ROW])
    yield create_headline_case("First `Pipeline` row after installing", cold_row, nlpaug, (1 / 3, 1))
    yield create_headline_case("First `Pipeline` row in a later process", warm_row, nlpaug, (1 / 1.2, 2))
    restore = ["-c", "import corpusgen; corpusgen.restore('Maine plecam la Brasov.')"]
    yield create_headline_case("`restore`, one sentence, after installing", create_command(restore, _CACHE_VARIABLES))
    yield create_headline_case("`restore`, one sentence, in a later process", create_command(restore))
    yield create_case("`import corpusgen`", create_command(["-c", "import corpusgen"]), nlpaug, (3, 10))
    yield create_case("`corpusgen --help`", create_command(["-m", "corpusgen", "--help"]), nlpaug, (3, 10))

    demo = "-m", "corpusgen", "build", "ocr_heavy", "--out", temporary_directory / "out"
    # OCR output is cached too, which would hide the cost of compilation.
    second = Peer("the second, without cached OCR", create_command(demo, ["CORPUSGEN_CACHE"]))
    yield create_case("The first demo build", create_command(demo, _CACHE_VARIABLES), second, (0.5, 1), rounds=1)
    yield create_case("The demo build with cached OCR", create_command(demo), rounds=1)
