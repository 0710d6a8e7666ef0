import random

import numpy as np
import pytest

from corpusgen.corpus.blocks import assign_blocks
from corpusgen.corpus.limits import divide_limit
from corpusgen.corpus.splits import assign_splits, compute_positions

SPLITS = {"train": 0.8, "validation": 0.1, "test": 0.1}


def split_documents(sizes, seed, fractions=SPLITS):
    sizes = np.array(sizes)
    return assign_splits(
        compute_positions(np.arange(len(sizes), dtype=np.uint64), sizes, fractions, seed), sizes, fractions
    )


def map_rows_to_splits(prepared):
    return {row["id"]: row["split"] for row in prepared.rows}


@pytest.mark.parametrize(
    ("sizes", "expected"), [([9], {2}), ([9, 1], {0, 2}), ([1000, 1, 1], {0, 1, 2}), ([5] * 3, {0, 1, 2})]
)
def test_assign_splits_few_documents(sizes, expected):
    assert all(set(split_documents(sizes, seed)) == expected for seed in range(20))
    assert set(split_documents(sizes, 0, {"train": 1})) == {0}


@pytest.mark.parametrize("fractions", [SPLITS, {"train": 0.1, "validation": 0.1, "test": 0.8}])
@pytest.mark.parametrize("seed", range(10))
def test_assign_splits_meets_fractions_with_oversized_documents(seed, fractions):
    sizes = np.append(np.random.default_rng(seed).lognormal(3, 1.2, 300).astype(int) + 1, [4000, 2000, 900])
    actual = np.bincount(split_documents(sizes, seed, fractions), sizes) / sizes.sum()
    assert actual == pytest.approx([*fractions.values()], abs=0.03)


def test_assign_splits_stable_when_documents_added():
    moved_fractions = []
    for seed in range(100):
        sizes = np.random.default_rng(seed).lognormal(3, 1, 210).astype(int) + 1
        before, after = split_documents(sizes[:200], seed), split_documents(sizes, seed)[:200]
        assert not ((before == 0) & (after == 2)).any()
        moved_fractions.append(np.average(before != after, weights=sizes[:200]))
    assert np.mean(moved_fractions) < 0.02


def test_assign_splits_many_documents_depend_only_on_seed():
    splits = split_documents([1] * 200_000, 1)
    assert (split_documents([1] * 100_000, 1) == splits[:100_000]).mean() == 1
    assert (split_documents([1] * 200_000, 2) != splits).mean() > 0.3


def test_assign_blocks_unchanged_by_appended_rows():
    keys = np.random.default_rng(0).integers(2**64, size=300_000, dtype=np.uint64)
    file_keys, can_start = np.zeros(len(keys), np.uint64), np.ones(len(keys), np.bool_)
    block_keys, indices = assign_blocks(keys, file_keys, can_start, None)
    assert (assign_blocks(keys[:5000], file_keys[:5000], can_start[:5000], None)[0] == block_keys[:5000]).all()
    assert 400 < 200_000 / (indices[-1] - indices[100_000]) < 600


@pytest.mark.parametrize("file_count", [1, 4, 30])
def test_splits_unchanged_by_renaming_files(corpus_factory, file_factory, sentences, tmp_path, file_count):
    # Files share a header and some rows, so the retained copy of a duplicate matters too.
    texts = [
        "\n".join(["Acasă", *sentences[:600][index::file_count], *sentences[index:][:4]]) for index in range(file_count)
    ]
    for directory, indices in {"first": range(file_count), "second": range(file_count, 0, -1)}.items():
        for index, text in zip(indices, texts, strict=True):
            file_factory(f"{directory}/{index:02}.txt", text)
    first, second = (corpus_factory(tmp_path / name, splits=SPLITS, unit="line") for name in ("first", "second"))
    assert map_rows_to_splits(first) == map_rows_to_splits(second)
    assert first.corpus.notes == []


def test_splits_stable_when_text_appended(corpus_factory, file_factory, sentences):
    rows = random.Random(0).sample(sentences, 1050)
    paths = file_factory("a.txt", "\n".join(rows[:1000])), file_factory("b.txt", "\n".join(rows))
    moves = []
    for seed in range(10):
        options = {"splits": SPLITS, "unit": "line", "seed": seed, "gate": False, "protect": None}
        before, after = (map_rows_to_splits(corpus_factory(path, **options)) for path in paths)
        moves += [(split, after[row_id]) for row_id, split in before.items() if row_id in after]
    assert ("train", "test") not in moves
    assert sum(old != new for old, new in moves) < 0.03 * len(moves)


def test_small_files_are_documents(corpus_factory, file_factory, sentences, tmp_path):
    for index in range(20):
        file_factory(f"articles/{index}.txt", "\n".join(sentences[20 * index :][:20]))
    assert len({row["doc_id"] for row in corpus_factory(tmp_path / "articles", splits=SPLITS).rows}) == 20


def test_notes_name_near_duplicates_as_cause_of_empty_split(corpus_factory, file_factory):
    records = [{"doc_id": index, "text": f"Comuna avea {index} de locuitori în acel an."} for index in range(50)]
    assert corpus_factory(file_factory("a.jsonl", records), splits=SPLITS).corpus.notes == [
        "The train split got no rows, and the validation split got no rows, and the test split has 100.0% of the rows "
        "instead of 10.0%: rows with a near-duplicate in a later split were dropped, "
        "40 from train and 5 from validation."
    ]


@pytest.mark.parametrize(("document_count", "cause"), [(1, "too few documents (1)"), (4, "largest of the 4 documents")])
def test_notes_name_document_sizes(corpus_factory, file_factory, sentences, document_count, cause):
    records = [{"doc_id": index % document_count, "text": text} for index, text in enumerate(sentences[:40])]
    (note,) = corpus_factory(file_factory("a.jsonl", records), splits=SPLITS).corpus.notes
    assert cause in note


def test_notes_name_source_without_rows(corpus_factory, file_factory):
    paths = file_factory("a.txt", "Ana așteaptă acasă."), file_factory("b.txt", "Ei sînt acasă.")
    assert corpus_factory(*paths).corpus.notes == ["The source b gave no rows: all were dropped (1 old_spelling)."]


@pytest.mark.parametrize(
    ("limit", "available_counts", "expected"),
    [
        (10, [50, 50, 50], [4, 3, 3]),
        (10, [50, 1, 50], [5, 1, 4]),
        (10, [2, 0, 3], [2, 0, 3]),
        (2, [9, 9, 9], [1, 1, 0]),
    ],
)
def test_divide_limit(limit, available_counts, expected):
    assert divide_limit(limit, available_counts) == expected


def test_limit_divided_among_sources(corpus_factory, file_factory, sentences):
    parts = sentences[:100], sentences[100:104], sentences[200:300]
    paths = [file_factory(f"{index}.txt", "\n".join(part)) for index, part in enumerate(parts)]
    prepared = corpus_factory(*paths, limit=30, unit="line")
    assert [source.rows for source in prepared.corpus.statistics.sources] == [13, 4, 13]


@pytest.mark.parametrize("has_ids", [True, False])
def test_max_rows_per_document_applies_before_limit(corpus_factory, file_factory, sentences, has_ids):
    articles = [sentences[start : start + 10] for start in range(0, 100, 10)]
    records = [
        {"text": "\n".join(rows)} | ({"doc_id": index} if has_ids else {}) for index, rows in enumerate(articles)
    ]
    prepared = corpus_factory(
        file_factory("a.jsonl", records), unit="line", max_rows_per_document=2, limit=8, gate=False
    )
    assert prepared.texts == [row for rows in articles[:4] for row in rows[:2]]
    assert prepared.drops == {"document_limit": 24}


def test_splits_meet_fractions_on_real_legislation(real_data, corpus_factory):
    row_status = corpus_factory(real_data / "clean/legislation_recent.jsonl.gz", gate=False).corpus.row_status
    sizes = row_status.document_sizes
    for seed in range(50):
        actual = np.bincount(split_documents(sizes, seed), sizes) / sizes.sum()
        assert actual == pytest.approx([*SPLITS.values()], abs=0.03)
