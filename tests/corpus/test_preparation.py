import json
from collections import Counter, defaultdict

import pytest
from pydantic import ValidationError

from benchmarks.quality.near_duplicates import find_pairs_by_brute_force
from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.texts import Texts
from corpusgen.corpus import chunks
from corpusgen.corpus.chunk_store import read_table
from corpusgen.corpus.config import CorpusConfig
from corpusgen.executors.local import ProcessExecutor, SerialExecutor
from corpusgen.readers import lines
from corpusgen.readers.source import Source
from corpusgen.text.batch import Batch

SPLITS = {"train": 0.8, "validation": 0.1, "test": 0.1}


@pytest.fixture
def documents(file_factory, sentences):
    return file_factory("corpus.jsonl", [{"doc_id": index // 10, "text": row} for index, row in enumerate(sentences)])


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 2000)


def group_splits_by_document(rows):
    splits = defaultdict(set)
    for row in rows:
        splits[row["doc_id"]].add(row["split"])
    return splits


def test_split_files_match_statistics(corpus_factory, documents):
    prepared = corpus_factory({"path": documents, "license": "mit", "credit": "Ana"}, splits=SPLITS)
    statistics, rows = prepared.corpus.statistics, prepared.rows
    assert [len(Batch.from_table(read_table(file.path))) for file in prepared.corpus.split_files] == [
        *statistics.splits.values()
    ]
    assert Counter(row["split"] for row in rows) == statistics.splits
    assert [(x.name, x.license, x.credit, x.rows) for x in statistics.sources] == [("corpus", "mit", "Ana", len(rows))]
    assert [row["id"] for row in rows] == compute_row_ids(Texts.from_strings(prepared.texts)).to_list()
    assert all(len(splits) == 1 for splits in group_splits_by_document(rows).values())
    assert statistics.splits["test"] == pytest.approx(len(rows) / 10, rel=0.15)


def test_rows_independent_of_chunk_size(corpus_factory, documents, request):
    single_chunk = corpus_factory(documents, splits=SPLITS, traps=0.3)
    request.getfixturevalue("small_chunks")
    many_chunks = corpus_factory(documents, splits=SPLITS, traps=0.3)
    assert len(many_chunks.corpus.row_status.chunks) > 10
    assert (many_chunks.rows, many_chunks.drops) == (single_chunk.rows, single_chunk.drops)


def test_process_executor_gives_identical_bytes(corpus_factory, documents, small_chunks, monkeypatch):
    monkeypatch.setattr("corpusgen.executors.local._WORKER_STARTUP_SECONDS", 0)
    with ProcessExecutor(2) as workers:
        one, two = (
            corpus_factory(documents, splits=SPLITS, traps=0.3, executor=executor).corpus
            for executor in (SerialExecutor(), workers)
        )
    assert ([file.digest for file in one.split_files], one.statistics) == (
        [file.digest for file in two.split_files],
        two.statistics,
    )


def test_split_file_digest_covers_all_columns(corpus_factory, file_factory):
    record = {"doc_id": "a", "text": "Ana așteaptă acasă.", "noisy": "Ana asteapta acasa."}
    variants = [({}, {}), ({"doc_id": "b"}, {}), ({"noisy": "ana"}, {}), ({}, {"protect": {"terms": ["acasă"]}})]
    files = [
        corpus_factory(file_factory("a.jsonl", [record | other]), **keys).corpus.split_files[0]
        for other, keys in variants
    ]
    assert len({file.digest for file in files}) == len(variants)


def test_duplicates_keep_first_source(corpus_factory, file_factory, tmp_path):
    first, second = (
        file_factory("x/a.txt", "Ţara e mare.\nMarea e albastră.\n"),
        file_factory("y/a.txt", "Țara e mare.\n12\nAm zis."),
    )
    prepared = corpus_factory(first, second)
    assert [(row["source"], row["clean"]) for row in prepared.rows] == [
        ("a", "Țara e mare."),
        ("a", "Marea e albastră."),
        ("a-2", "Am zis."),
    ]
    prepared.corpus.write_dropped_rows(path := tmp_path / "new" / "dropped.jsonl")
    assert [json.loads(line) for line in path.read_bytes().splitlines()] == [
        {"source": "a-2", "doc_id": "a-2#1", "reason": "duplicate", "text": "Țara e mare."},
        {"source": "a-2", "doc_id": "a-2#2", "reason": "no_words", "text": "12"},
    ]


@pytest.mark.parametrize("traps", [0, 0.5])
def test_near_duplicates_never_cross_splits(corpus_factory, file_factory, sentences, small_chunks, traps):
    long_rows = [row for row in sentences if len(row.split()) > 14][:60]
    rows = [
        f"{word} {row[0].lower()}{row[1:]}" for word in ("Iar", "Dar", "Deci", "Apoi", "Totuși") for row in long_rows
    ]
    path = file_factory("a.jsonl", [{"doc_id": index, "text": row} for index, row in enumerate(rows)])
    canonical = {row["id"]: row["clean"] for row in corpus_factory(path, unit="line").rows}
    prepared = corpus_factory(path, unit="line", traps=traps, splits={"train": 0.6, "validation": 0.2, "test": 0.2})
    retained = prepared.rows
    for texts in ([row["clean"] for row in retained], [canonical[row["id"]] for row in retained]):
        pairs = find_pairs_by_brute_force(texts)
        assert pairs
        assert all(retained[one]["split"] == retained[other]["split"] for one, other in pairs)
    assert any(row["clean"] != canonical[row["id"]] for row in retained) == bool(traps)
    assert prepared.corpus.statistics.splits["test"] == pytest.approx(len(canonical) / 5, rel=0.35)


def test_equal_document_ids_share_split_across_sources(corpus_factory, file_factory, sentences):
    halves = (sentences[:300], sentences[300:600])
    paths = [
        file_factory(f"{n}.jsonl", [{"doc": index % 30, "text": x} for index, x in enumerate(h)])
        for n, h in enumerate(halves)
    ]
    assert all(
        len(splits) == 1 for splits in group_splits_by_document(corpus_factory(*paths, splits=SPLITS).rows).values()
    )


def test_rows_without_ids_form_consecutive_blocks(corpus_factory, file_factory, sentences, small_chunks):
    path = file_factory("a.txt", "\n".join(sentences))
    blocks = [int(row["doc_id"].removeprefix("a#")) for row in corpus_factory(path).rows]
    assert blocks == sorted(blocks)
    assert len(set(blocks)) < len(blocks) / 3
    assert list(corpus_factory(path, splits=SPLITS).corpus.statistics.splits) == list(SPLITS)


def test_blocks_never_divide_records(corpus_factory, file_factory, sentences):
    path = file_factory(
        "a.jsonl", [{"text": "\n\n".join(sentences[first : first + 50])} for first in range(0, 250, 50)]
    )
    assert len({row["doc_id"] for row in corpus_factory(path).rows}) == 5


def test_limit_stops_reading(corpus_factory, file_factory, documents, small_chunks):
    all_texts = corpus_factory(documents).texts
    path = file_factory("longer.jsonl", b'{"text": "12", "doc_id": 0}\n' + documents.read_bytes() + b"{broken")
    prepared = corpus_factory(path, limit=100)
    assert prepared.texts == all_texts[:100]
    assert prepared.drops["no_words"] == 1
    assert len(prepared.corpus.row_status.chunks) < 4


def test_pairs_are_not_segmented(corpus_factory, file_factory):
    pairs = [{"clean": "Plouă. Şi ninge.", "noisy": " Ploua\u0306. Şi nnge."}, {"clean": "Vin acasă.", "noisy": ""}]
    prepared = corpus_factory(file_factory("a.jsonl", pairs))
    assert [(row["clean"], row["noisy"]) for row in prepared.rows] == [("Plouă. Și ninge.", "Plouă. Şi nnge.")]
    assert prepared.drops == {"empty": 1}


def test_source_spans_are_frozen(corpus_factory, file_factory):
    text = "Pa\u0306i uite. A scris Ţara si. Dupa pe\nperete."
    record = {"text": text, "spans": [{"start": text.index("Ţ"), "end": text.index(" pe"), "label": "X"}]}
    row = corpus_factory({"path": file_factory("a.jsonl", [record]), "spans_column": "spans"}).rows[1]
    assert row["clean"] == "A scris Ţara si. Dupa pe perete."
    assert row["protected"] == [{"start": 8, "end": 21, "kind": "given", "frozen": True}]


@pytest.mark.parametrize(
    ("path", "label", "public"),
    [
        ("/home/ana/news.2024.jsonl.gz", "news.2024", "news.2024.jsonl.gz"),
        ("/home/ana/news/*.txt", "news", "*.txt"),
        ("s3://key:secret@bucket/ana/news.csv?token=secret", "news", "news.csv"),
    ],
)
def test_public_source_omits_directory_and_credentials(path, label, public):
    assert (Source(path=path).label, Source(path=path).to_public_dict()) == (label, {"path": public})


@pytest.mark.parametrize(
    "keys",
    [
        {"sources": []},
        {"sources": [{"path": "a", "hub": "b/c"}]},
        {"sources": [{"path": "a", "config": "c"}]},
        {"sources": [{"hub": "../a"}]},
        {"sources": [{"path": "a", "encoding": "klingon"}]},
        {"splits": {"train": 0.5, "test": 0.1}},
        {"splits": {"dev": 1}},
        {"limit": 0},
        {"gate": {"old_speling": "keep"}},
    ],
)
def test_config_rejects_invalid_keys(keys):
    with pytest.raises(ValidationError):
        CorpusConfig(**{"sources": ["a"]} | keys)
