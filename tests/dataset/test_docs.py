import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.filterwarnings("ignore:Use 'content=<...>':DeprecationWarning")
@pytest.mark.parametrize("page", ["format.md", "publishing.md", "recipes.md", "standard.md"])
def test_dataset_docs_examples_run(page, hub, in_process_cli, tmp_path, monkeypatch, request, sentences):
    if page == "standard.md":
        monkeypatch.setenv("CORPUSGEN_MIRROR", str(request.getfixturevalue("real_data") / "pinned"))
    elif page == "format.md":
        pytest.importorskip("duckdb")
    (tmp_path / "my_corpus.txt").write_text("\n".join(sentences[:100]), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    examples = re.findall(r"(?s)```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert examples
    for language, example in examples:
        if language == "python":
            exec(example, {})
            continue
        for program, *arguments in map(shlex.split, example.splitlines()):
            result = in_process_cli(*arguments)
            assert (program, result.returncode) == ("corpusgen", 0), result.stderr
