import re
import shlex

import pytest

from tests.conftest import ROOT

pytest.importorskip("onnxruntime")


def read_code_blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / "docs" / "restorers.md").read_text(encoding="utf-8"))


def test_manual_commands_run(in_process_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chapters").mkdir()
    for name in ("notes.txt", "chapters/one.md"):
        (tmp_path / name).write_text("Si maine e o zi.\n", encoding="utf-8")
    commands = "".join(read_code_blocks("sh")).splitlines()
    results = [in_process_cli(*shlex.split(command)[1:]) for command in commands]
    assert [result.stderr for result in results if result.returncode] == []
    assert results[0].stdout == (tmp_path / "restored/one.md").read_text(encoding="utf-8") == "Și mâine e o zi.\n"
    assert "notes.txt:1:4: maine -> mâine (" in results[1].stdout


def test_manual_python_examples_run():
    exec("".join(read_code_blocks("python")), {})
