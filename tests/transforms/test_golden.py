"""Tests of seeded output. A changed digest breaks reproducibility, and requires a changelog entry."""

import json
from hashlib import sha256

import pytest

from corpusgen import Pipeline
from corpusgen.arrays.kernels import set_kernel_mode
from corpusgen.transforms import OneOf
from corpusgen.transforms.registry import STEPS

GOLDEN_DIGESTS = {
    '{"strip": {}}': "f79bc4492b8b1f35",
    '{"partial_strip": {}}': "3cd17e4686249b5d",
    '{"partial_strip": {"mode": "char"}}': "39341bf7524d918d",
    '{"partial_strip": {"mode": "writers"}}': "7184706a174e7c41",
    '{"partial_strip": {"letters": "îâ", "rate": 0.5}}': "8241341e57a4c897",
    '{"substitutes": {}}': "f7c95c2868a7b555",
    '{"substitutes": {"rate": 0.9}}': "ff4ed8206d9680ef",
    '{"typos": {"layout": "programmers"}}': "2049e51b010ea7b2",
    '{"typos": {"layout": "primary"}}': "8f3472e09ddf2d79",
    '{"typos": {"layout": "legacy"}}': "d8f3605246d4d0f1",
    '{"typos": {"layout": "us"}}': "e4f7b73d3137ba00",
    '{"typos": {"layout": "phone"}}': "c92f58d081edb22c",
    '{"casing": {}}': "645517aa2c87cce1",
    '{"old_orthography": {}}': "88732c6ca275a093",
    '{"old_orthography": {"norm": 1953, "rate": 0.5}}': "61772a6d5315d29f",
    '{"ocr_channel": {}}': "1ff18967996e9705",
    '{"nlpaug": {"augmenter": "keyboard"}}': "9f08976f3f0bd4ac",
    '{"nlpaug": {"augmenter": "swap"}}': "5d83750bd8ebbfc4",
    '{"nlpaug": {"augmenter": "delete"}}': "073c6b7367a99bc0",
    '{"replacements": {"table": {"rn": "m", "și": {"si": 2, "&": 1}, "este": "e"}, "rate": 0.7}}': "4fa039cfb72c62ae",
    '{"observed": {}}': "b4f210d7b9558688",
    '{"one_of": {"p": 0.9, "choices": [["strip"], ["typos"]]}}': "975270866d65b62c",
}


# Every step under the default protection. This digest also changes with the detectors and their word lists.
PROTECTED_DIGEST = "86bec51a9163ee42"


def compute_digest(pipeline, sentences):
    noisy = [text.replace("ă", "a").replace("re", "er").replace("și", "shi") for text in sentences]
    doc_ids = [str(row // 10) for row in range(len(sentences))]
    table = pipeline.batch(sentences, doc_id=doc_ids, noisy=noisy)
    return sha256(json.dumps(table.to_pylist(), sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.parametrize("step", GOLDEN_DIGESTS)
def test_step_output_matches_golden_digest(step, sentences):
    assert compute_digest(Pipeline([json.loads(step)], 13, protect=None), sentences) == GOLDEN_DIGESTS[step]


def test_protected_output_matches_golden_digest(sentences):
    pipeline = Pipeline([OneOf([[json.loads(step)] for step in GOLDEN_DIGESTS])], 13)
    assert compute_digest(pipeline, sentences) == PROTECTED_DIGEST


def test_golden_digests_cover_all_steps_except_ocr():
    assert {name for step in GOLDEN_DIGESTS for name in json.loads(step)} == STEPS.keys() - {"ocr"}


@pytest.mark.parametrize("step", ["strip", "partial_strip", "substitutes", "typos", "casing", "ocr_channel"])
def test_uncompiled_kernels_match_compiled(step, sentences):
    pipeline, tables = Pipeline([step], seed=13, protect=None), []
    try:
        for mode in ("compiled", "uncompiled"):
            set_kernel_mode(mode)
            tables.append(pipeline.batch(sentences[:8]))
    finally:
        set_kernel_mode("auto")
    assert tables[0] == tables[1]
