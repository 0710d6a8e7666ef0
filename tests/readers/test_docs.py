"""Checks that the examples of docs/source-formats.md run, and that its tables are complete."""

import json
import re
import shlex
from typing import get_args

import yaml

from corpusgen.readers import downloads
from corpusgen.readers.files import Format
from corpusgen.resources import RECIPES_DIRECTORY

PAGE = (RECIPES_DIRECTORY.parent / "docs/source-formats.md").read_text(encoding="utf-8")
TEXTS = ["Ianuarie a adus zăpadă.", "Februarie a adus îngheț."]


def find_code_blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", PAGE)


def test_docs_commands_run(corpusgen, file_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file_factory("my-corpus/a.txt", TEXTS[0])
    file_factory("export.csv", f"nr;mesaj\n1;{TEXTS[0]}\n".encode("cp1250"))
    file_factory("notes.dat", f"# {TEXTS[0]}")
    [commands] = find_code_blocks("sh")
    for command in commands.splitlines():
        result = corpusgen(*shlex.split(command)[1:])
        assert result.returncode == 0, result.stderr


def test_docs_sources_build(corpus_factory, file_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORPUSGEN_MIRROR", "mirror")
    monkeypatch.setattr(downloads, "get_cache_directory", lambda _: tmp_path)
    articles = [{"title": name, "paragraphs": [{"context": text}]} for name, text in zip("ab", TEXTS, strict=True)]
    file_factory("squad.json", json.dumps({"data": articles}))
    for name, text in zip(("ian", "feb"), TEXTS, strict=True):
        file_factory(f"mirror/corpus/v1/{name}.md", text + "\n")
    for block, doc_ids in zip(find_code_blocks("yaml"), (["a", "b"], ["ian.md", "feb.md"]), strict=True):
        rows = corpus_factory(yaml.safe_load(block)).rows
        assert [(row["doc_id"], row["clean"]) for row in rows] == list(zip(doc_ids, TEXTS, strict=True))


def test_docs_list_every_format():
    assert [name for name in get_args(Format.__value__) if f"`{name}`" not in PAGE] == []
