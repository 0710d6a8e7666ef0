import sys
import time

import psutil
import pytest

from corpusgen import UserError
from corpusgen.models.backends import create_backend
from corpusgen.models.restorer import predict_rows

ROWS = ["Ana are mere si pere.", "Maine plecam la munte.", "Totul este in regula aici."]


def predict_texts(spec, rows=ROWS):
    return [prediction.text for prediction in predict_rows(create_backend(spec).load(), rows)]


def has_process_ended(pid):
    try:
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([process], timeout=0.01)
            if time.time() - process.create_time() > 30:
                return False
    except psutil.NoSuchProcess:
        pass
    return True


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    "command",
    ["cat", "cat > all; cat all", r"printf '\357\273\277'; sed 's/$/\r/'", 'printf %s "$(cat)"', "cat; echo done >&2"],
)
def test_command_buffering_and_line_endings(command):
    rows = [f"rândul {number}, {'lung ' * 20}" for number in range(2000)]
    assert predict_texts(f"cmd:{command}", rows) == rows


def test_command_preserves_line_breaks_in_rows():
    rows = ["a\nb", "", "c\r\n\r\nd\u2028e\n", " ", "f"]
    assert predict_texts("cmd:tr a-f A-F", rows) == [row.upper() for row in rows]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("head -n 1; echo no room >&2; exit 3", r"status 3, after 1 of 3 line\(s\). Standard error:\n  no room"),
        ("cat; exit 1", "exited with status 1"),
        ("no-such-program", "status 127"),
        ("head -n 2", r"received 3 line\(s\) and wrote 2"),
        ("true", "wrote 0"),
        ("echo Loading; cat", "wrote more than that"),
        ("cat; printf done", "wrote 4"),
        ("yes", "wrote more than that"),
        ("echo Loading; head -n 2", "output 2 of a batch belongs to row 1"),
        ("sort -r", "output 1 of a batch belongs to row 3"),
        (r"tr a '\343'", "not UTF-8"),
        ("echo 'open", "no closing quotation"),
        ("./absent.sh", r"Standard error:\n.*\./absent\.sh"),
        ("cat,name=My model", "takes a single word"),
    ],
)
def test_command_failure_raises_error(command, message):
    with pytest.raises(UserError, match=message):
        predict_texts(f"cmd:{command}")


def test_command_descendants_killed_after_timeout_or_exit(tmp_path):
    with pytest.raises(UserError, match=r"timed out after 1 of 3 line\(s\) \(timeout=1\)"):
        predict_texts("cmd:sleep 100 & echo $! > hung; head -n 1; wait,timeout=1")
    assert predict_texts("cmd:sleep 100 & echo $! > left; cat") == ROWS
    assert all(has_process_ended(int((tmp_path / name).read_text())) for name in ("hung", "left"))


def test_persistent_process_requires_unbuffered_output():
    unbuffered, buffered = (create_backend(f"cmd:{command}").load() for command in ("cat", "cat > all; cat all"))
    assert unbuffered.start_persistent_process("a") > 0
    assert [prediction.text for prediction in predict_rows(unbuffered, ROWS)] == ROWS
    unbuffered.close()
    assert unbuffered.peak_memory_bytes > 0
    assert buffered.start_persistent_process("a") is None


def test_command_commas_not_parsed_as_options():
    backend = create_backend("cmd:TOKEN=secret mine --mode a,b=c 'd,name=e',timeout=5")
    assert (backend.name, backend.target, backend.options.timeout) == (
        "mine",
        "TOKEN=secret mine --mode a,b=c 'd,name=e'",
        5,
    )


@pytest.mark.parametrize(
    ("command", "name"),
    [("uv run -q tools/mine.py", "mine.py"), ("python3 -m mine.cli", "mine.cli"), ("mine -m secret", "mine")],
)
def test_command_name_from_script_or_module(command, name):
    assert create_backend(f"cmd:{command}").name == name


def test_command_stderr_redacts_secrets():
    with pytest.raises(UserError, match=r"Standard error:\n  \*\*\* is wrong$"):
        predict_texts("cmd:echo k3y-0f-m1ne is wrong >&2; exit 1")


MODULE_SOURCE = """
from corpusgen.arrays.texts import Texts

def restore_row(row):
    print("working")
    return None if "munte" in row else row.upper()

def restore_rows(rows):
    return (restore_row(row) for row in rows)

class TextsRestorer:
    name = "uppercase"

    def restore(self, texts):
        return Texts.from_strings([row.upper() for row in texts.to_list()])

class StringRestorer:
    def restore(self, row):
        return row.upper()

drop_first, reverse_rows, raise_error = lambda rows: rows[1:], lambda rows: rows[::-1], lambda row: 1 / 0
"""


def test_function_calling_conventions(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(MODULE_SOURCE)
    expected = [ROWS[0].upper(), None, ROWS[2].upper()]
    assert predict_texts("py:mine:restore_row") == predict_texts("py:mine.py:restore_rows,batch=yes") == expected
    assert predict_texts("py:mine:TextsRestorer") == [row.upper() for row in ROWS]
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine:drop_first,batch=yes", r"2 output\(s\) for 3 row"),
        ("mine:reverse_rows,batch=yes", "belongs to row 3"),
        ("mine:restore_rows", "add batch=yes"),
        ("mine:raise_error", r"ZeroDivisionError at .*mine.py:\d+"),
        ("mine:StringRestorer", "if it takes strings, name the method"),
        ("mine:absent", "no attribute 'absent'"),
        ("absent:restore_row", "No module named 'absent'"),
        ("mine", "py:MODULE:NAME"),
        ("mine:restore_row,bach=yes", 'did you mean "batch"'),
        ("mine:restore_row,timeout=soon", "invalid setting timeout"),
    ],
)
def test_function_failure_raises_error(tmp_path, spec, message):
    (tmp_path / "mine.py").write_text(MODULE_SOURCE)
    with pytest.raises(UserError, match=message):
        predict_texts(f"py:{spec}")
