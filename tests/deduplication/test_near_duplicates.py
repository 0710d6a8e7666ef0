import random

import pytest

from benchmarks.quality.near_duplicates import (
    find_earlier_matches,
    find_pairs_by_brute_force,
    find_row_leaks,
    generate_templated_rows,
)
from corpusgen.deduplication import candidate_partitions, near_duplicates, trigram_index
from corpusgen.deduplication.leaks import Leak


def generate_edited_rows(seed, count, max_words=45):
    rng = random.Random(seed)
    words = ["ana", "are", "mere", "și", "si", "Pere", "țara", "tara", "de", "la"]
    rows = [rng.choices(words, k=rng.randrange(max_words)) for _ in range(count // 10)]
    while len(rows) < count:
        row = rng.choice(rows).copy()
        index = rng.choice([0, len(row), rng.randint(0, len(row))])
        row[index : index + rng.randrange(3)] = rng.choices(words, k=rng.randrange(3))
        rows.append(row)
    return [" ".join(row) for row in rng.sample(rows, count)]


def generate_mixed_templates(seed):
    rows = [row for fixed in range(3) for row in generate_templated_rows(130, 11, fixed, seed + fixed)]
    rows += generate_templated_rows(40, 16, 18, seed + 3)
    rng = random.Random(seed)
    return [row + " " + "".join(rng.choices("abcd", k=rng.choice([0, 3]))) for row in rng.sample(rows, len(rows))]


@pytest.fixture(
    scope="module",
    params=[generate_edited_rows(0, 400), generate_edited_rows(1, 150, 900), generate_mixed_templates(2)],
    ids=["edited", "long", "templated"],
)
def rows_and_pairs(request):
    return request.param, find_pairs_by_brute_force(request.param)


@pytest.fixture(params=["memory", "tree", "partitions", "crowded_partitions", "templated_blocks"])
def search_path(request, monkeypatch):
    """Lowers the thresholds, so that a small input takes each code path of a large one."""
    if request.param != "memory":
        monkeypatch.setattr(trigram_index, "MAX_RARE_FREQUENCY", 0 if request.param == "tree" else 6)
    if request.param not in ("memory", "tree"):
        monkeypatch.setattr(near_duplicates, "MAX_UNPARTITIONED_BYTES", 0)
        monkeypatch.setattr(near_duplicates, "BYTES_PER_TASK", 9000)
        monkeypatch.setattr(near_duplicates, "MAX_INDEXED_TRIGRAMS", 2000)
        frequencies = {"partitions": 20, "crowded_partitions": 256, "templated_blocks": 0}
        monkeypatch.setattr(candidate_partitions, "MIN_TEMPLATED_FREQUENCY", frequencies[request.param])


def test_search_matches_brute_force(rows_and_pairs, search_path):
    rows, pairs = rows_and_pairs
    matches = find_earlier_matches(rows)
    assert len(matches) > 50
    assert set(matches.items()) <= pairs
    assert matches.keys() == dict(pairs).keys()


def test_find_split_leaks_matches_brute_force(rows_and_pairs, search_path):
    rows, pairs = rows_and_pairs
    size = len(rows) // 3 + 1
    starts = {"train": 0, "validation": size, "test": 2 * size}
    leaks = find_row_leaks({split: rows[start : start + size] for split, start in starts.items()}, shard_rows=40)
    actual = [(starts[leak.other_split] + leak.other_row_index, starts[leak.split] + leak.row_index) for leak in leaks]
    expected = {(later, earlier) for later, earlier in pairs if later // size != earlier // size}
    assert set(actual) <= expected
    assert [earlier for _, earlier in actual] == sorted({earlier for _, earlier in expected})


def test_search_short_rows():
    rows = ["Articolul 3", "ARTICOLUL 4.", "Da, așa.", "da asa", "așa da", "12", "13", ""]
    assert find_earlier_matches(rows) == {1: 0, 3: 2}


@pytest.mark.parametrize("rows", [[], [""], ["12", "13"]])
def test_search_rows_without_words(rows, search_path):
    assert find_earlier_matches(rows) == {}


def test_find_split_leaks_reports_both_rows():
    row = "Guvernul a aprobat ieri un nou plan de sprijin pentru fermierii din sudul țării"
    assert find_row_leaks({"train": ["Altceva.", row], "test": [row + " noastre."]}) == [Leak("train", 1, "test", 0)]
