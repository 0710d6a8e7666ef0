"""Fixtures that write source files and run corpus preparation on them."""

import json
from dataclasses import dataclass

import pytest


@dataclass
class PreparedRows:
    corpus: object

    @property
    def rows(self):
        from corpusgen.corpus.chunk_store import read_table

        files = self.corpus.split_files
        return [row | {"split": file.split} for file in files for row in read_table(file.path).to_pylist()]

    @property
    def texts(self):
        return [row["clean"] for row in self.rows]

    @property
    def drops(self):
        return self.corpus.statistics.drops


@pytest.fixture
def corpus_factory(tmp_path_factory):
    """A function that prepares sources. The default is a single split, so that the rows keep their order."""
    from corpusgen.corpus.config import CorpusConfig
    from corpusgen.corpus.preparation import prepare_corpus
    from corpusgen.executors.local import SerialExecutor

    def run_preparation(*sources, executor=None, **recipe_keys):
        config = CorpusConfig(sources=sources, **{"splits": {"test": 1}} | recipe_keys)
        return PreparedRows(prepare_corpus(config, tmp_path_factory.mktemp("work"), executor or SerialExecutor()))

    return run_preparation


@pytest.fixture
def file_factory(tmp_path):
    """A function that writes bytes, a string, or a list of records as JSON Lines, under `tmp_path`."""

    def write_content(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content
