"""The scorers, timed against their peers on the same rows.

werpy computes the word error rate alone, and jiwer the character and the word error rate; the `jiwer` command prints
the word error rate alone. RapidFuzz's `cpdist` computes only each pair's Levenshtein distance.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pyarrow as pa

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, load_sentences
from benchmarks.timing import Call, Subprocess
from corpusgen import Pipeline, load_restorer, score, score_row
from corpusgen.arrays.texts import Texts
from corpusgen.scoring import score_normalized

_ROWS_PER_DOCUMENT, _SMALL_ROW_COUNT, _PEER_ROW_COUNT = 20, 500, 3000
_TEXT_COLUMNS = "input", "target", "prediction"
_JIWER_COMMAND = "from jiwer.cli import cli; cli()"

type Binder = Callable[[pa.Table], Callable[[], object]]
"""Prepares the arguments from the rows, and returns the call to time."""


@cache
def build_rows() -> pa.Table:
    """Return rows with typos and no marks, and the lexicon's `prediction` for each."""
    doc_ids = [row // _ROWS_PER_DOCUMENT for row in range(len(load_sentences()))]
    rows = Pipeline(["typos", "strip"], seed=1).batch(load_sentences(), doc_id=doc_ids)
    predictions = load_restorer("lexicon").restore(Texts.from_arrow(rows["input"]))
    return rows.append_column("prediction", predictions.to_arrow())


def read_pairs(rows: pa.Table, gold_column: str = "target") -> tuple[list[str], list[str]]:
    return rows[gold_column].to_pylist(), rows["prediction"].to_pylist()


def bind_jiwer(rows: pa.Table, gold_column: str = "target") -> Callable[[], object]:
    import jiwer

    pairs = read_pairs(rows, gold_column)
    return lambda: (jiwer.cer(*pairs), jiwer.wer(*pairs))


def bind_jiwer_rows(rows: pa.Table) -> Callable[[], object]:
    import jiwer

    pairs = read_pairs(rows)
    return lambda: [(jiwer.cer(*pair), jiwer.wer(*pair)) for pair in zip(*pairs, strict=True)]


def bind_werpy(rows: pa.Table) -> Callable[[], object]:
    import werpy

    return partial(werpy.wer, *read_pairs(rows))


def bind_cpdist(rows: pa.Table) -> Callable[[], object]:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    return partial(cpdist, *read_pairs(rows), scorer=Levenshtein.distance)


def bind_columns(rows: pa.Table) -> Callable[[], object]:
    return lambda: score(*rows.select([*_TEXT_COLUMNS, "protected"]))


def bind_intervals(rows: pa.Table) -> Callable[[], object]:
    return lambda: score(*rows.select([*_TEXT_COLUMNS, "protected"]), doc_ids=rows["doc_id"]).intervals


def bind_lists(rows: pa.Table) -> Callable[[], object]:
    return partial(score, *(rows[name].to_pylist() for name in _TEXT_COLUMNS))


def bind_dataset(rows: pa.Table) -> Callable[[], object]:
    import datasets

    dataset = datasets.Dataset(rows, fingerprint="timed")
    return lambda: score(*(dataset[name] for name in (*_TEXT_COLUMNS, "protected")))


def bind_single_rows(rows: pa.Table) -> Callable[[], object]:
    columns = [rows[name].to_pylist() for name in (*_TEXT_COLUMNS, "protected")]
    return lambda: [*map(score_row, *columns, strict=True)]


def bind_normalize_track(rows: pa.Table) -> Callable[[], object]:
    return partial(score_normalized, rows["input"], rows["clean"], rows["prediction"])


def bind_findings(rows: pa.Table) -> Callable[[], object]:
    """Time `compute_findings` for five systems on four configs, each with the per-document counts of `rows`."""
    from corpusgen.scoring.assessment import ECHO, Assessment
    from corpusgen.scoring.findings import compute_findings
    from corpusgen.scoring.inputs.gold import GoldData

    doc_ids = [row // _ROWS_PER_DOCUMENT for row in range(len(rows))]
    echo_result, result = (
        score(rows["input"], rows["target"], rows[name], doc_ids=doc_ids) for name in ("input", "prediction")
    )
    assessments = []
    for config in "abcd":
        echo = Assessment(ECHO, GoldData("timed", config, len(rows), (), lambda _: iter(()), config), echo_result)
        assessments += [replace(echo, system=system, result=result, echo=echo) for system in "vwxyz"]
    return partial(compute_findings, assessments)


def create_call(bind: Binder, row_count: int | None, scale: int = 1) -> Call:
    rows = pa.concat_tables([build_rows()[:row_count]] * scale)
    return Call(bind(rows), count_megabytes(rows["target"].to_pylist()))


def create_command_case(directory: Path, row_count: int, **options: object) -> Case:
    """Time `corpusgen score` and the `jiwer` command as whole processes, on the same two files."""
    target, prediction = (directory / f"{name}-{row_count}.txt" for name in ("target", "prediction"))
    rows = pa.concat_tables([build_rows()] * (1 + row_count // len(build_rows())))[:row_count]
    for path, texts in zip((target, prediction), read_pairs(rows), strict=True):
        path.write_text("".join(" ".join(text.split()) + "\n" for text in texts), encoding="utf-8")
    command = ["-m", "corpusgen", "score", "--target", target, "--prediction", prediction, "--fold-cedillas"]
    peer = Peer("the `jiwer` command, WER", Subprocess(["-c", _JIWER_COMMAND, "-r", target, "-h", prediction], 1))
    feature = f"`corpusgen score`, {row_count:,} rows, whole process"
    return Case(feature, lambda _: Subprocess(command, 1), peer, unit="runs", measure_growth=False, **options)


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    def create_case(feature: str, bind: Binder, peer: Peer | None, row_count: int | None = None, **options) -> Case:
        return Case(feature, partial(create_call, bind, row_count), peer, **options)

    werpy = Peer("werpy, WER", create_call(bind_werpy, None))
    jiwer = Peer("jiwer, CER and WER", create_call(bind_jiwer, _PEER_ROW_COUNT))
    cpdist = Peer("RapidFuzz `cpdist`, distances", create_call(bind_cpdist, None))
    jiwer_rows = Peer("jiwer, CER and WER of one row", create_call(bind_jiwer_rows, _SMALL_ROW_COUNT))
    jiwer_clean = Peer(jiwer.name, create_call(partial(bind_jiwer, gold_column="clean"), _PEER_ROW_COUNT))

    yield create_case("`score`, every metric, Arrow columns", bind_columns, werpy, goals=(2, 4), is_headline=True)
    for peer in (cpdist, jiwer):
        yield create_case("`score`, every metric, Arrow columns", bind_columns, peer, measure_growth=False)
    yield create_case("`score` with intervals", bind_intervals, werpy)
    yield create_case("`score`, lists", bind_lists, werpy)
    yield create_case("`score`, a `Dataset`'s columns", bind_dataset, werpy)
    yield create_case("`score`, 100 rows", bind_columns, werpy, 100)
    yield create_case("`score_row`", bind_single_rows, jiwer_rows, _SMALL_ROW_COUNT, goals=(1, 2), is_headline=True)
    yield create_case("`score_normalized`, Arrow columns", bind_normalize_track, jiwer_clean, rounds=3)
    yield create_case("Rankings and tests, 5 systems on 4 configs", bind_findings, None)
    yield create_command_case(temporary_directory, 2000, goals=(1, 2), is_headline=True)
    yield create_command_case(temporary_directory, 50_000, rounds=2)
