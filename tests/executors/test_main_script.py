import subprocess
import sys

UNGUARDED_SCRIPT = """
from corpusgen.executors.local import ProcessExecutor

print("started")
with ProcessExecutor(2) as executor:
    print(list(executor.map(abs, [-1, -2, -3], description="", long_running=True)))
"""
SCRIPT_WITH_SUBCLASS = """
from corpusgen.errors import UserError
from corpusgen.executors.local import ProcessExecutor

class ScriptError(UserError): ...

if __name__ == "__main__":
    with ProcessExecutor(2) as executor:
        print(list(executor.map(str, [ScriptError("a"), ScriptError("b")], description="", long_running=True)))
"""


def run_script(directory, source):
    (directory / "script.py").write_text(source, encoding="utf-8")
    return subprocess.run([sys.executable, directory / "script.py"], capture_output=True, text=True, timeout=120).stdout


def test_process_executor_does_not_rerun_unguarded_script(tmp_path):
    assert run_script(tmp_path, UNGUARDED_SCRIPT) == "started\n[1, 2, 3]\n"


def test_process_executor_imports_script_that_defines_subclass(tmp_path):
    assert run_script(tmp_path, SCRIPT_WITH_SUBCLASS) == "['a', 'b']\n"
