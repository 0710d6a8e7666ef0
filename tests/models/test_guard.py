from types import SimpleNamespace

import pytest

from corpusgen.arrays.texts import Texts
from corpusgen.models.guard import SpanGuard
from corpusgen.protect.protection import Protection


def run_guarded(rewrite, texts, *protection):
    restorer = SimpleNamespace(name="eager", restore=lambda rows: Texts.from_strings([*map(rewrite, rows.to_list())]))
    return SpanGuard(restorer, *protection).restore(Texts.from_strings(texts)).to_list()


def test_guard_reverts_frozen_spans_but_not_names():
    texts = ["stiri pe https://x.ro/stiri", "", "`stiri` din Bucuresti"]
    assert run_guarded(lambda text: text.replace("st", "șt"), texts) == [
        "știri pe https://x.ro/stiri",
        "",
        "`stiri` din București",
    ]


@pytest.mark.parametrize("replacement", ["shtiri", "tiri"])
def test_guard_with_insertions_and_deletions(replacement):
    texts = ["stiri pe https://x.ro/stiri si stiri", "nimic la ana@x.ro"]
    expected = [f"{replacement} pe https://x.ro/stiri si {replacement}", "nimic la ana@x.ro"]
    assert run_guarded(lambda text: text.replace("stiri", replacement), texts) == expected


def test_guard_custom_terms():
    assert run_guarded(str.upper, ["un sas si un sat"], Protection(terms=("sas",))) == ["UN sas SI UN SAT"]


@pytest.mark.parametrize("url", ["https://x.ro/stiri", "https://x.ro/știri"])
def test_guard_shifted_span_in_equal_length_row(url):
    outputs = run_guarded(lambda _: f"Vezi site {url} acum", ["Vezi sitte https://x.ro/stiri acm"])
    assert outputs == ["Vezi site https://x.ro/stiri acum"]
