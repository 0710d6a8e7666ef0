"""Time every feature against its peer: `python -m benchmarks.speed [--headline] [TOPIC]...`, on an idle Linux machine.

It prints Markdown, and exits with status 1 if a feature is below its minimum ratio or grows too fast.
"""

import argparse
import pkgutil
import platform
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import HEADER, HEADLINE_TOPICS
from corpusgen.arrays.kernels import set_kernel_mode

TOPICS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
"""Each module of this package that defines `create_cases`."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("topics", nargs="*", choices=TOPICS, help="the topics to time (default: all)")
    parser.add_argument("--headline", action="store_true", help="time only the headline cases, at their base size")
    options = parser.parse_args()
    # Calls in this process measure the steady state. Subprocesses use the default mode, as users do.
    set_kernel_mode("compiled")
    print(f"Python {platform.python_version()} on {platform.machine()}")
    if options.headline:
        print(f"\n{HEADER}")
    failures = []
    for topic in options.topics or (HEADLINE_TOPICS if options.headline else TOPICS):
        if not options.headline:
            print(f"\n## {topic}\n\n{HEADER}")
        with TemporaryDirectory() as temporary_directory:
            cases = import_module(f"benchmarks.speed.{topic}").create_cases(Path(temporary_directory))
            if options.headline:
                cases = (replace(case, measure_growth=False) for case in cases if case.is_headline)
            for case in cases:
                line, case_failures = case.measure_row()
                print(line, flush=True)
                failures += case_failures
    if failures:
        sys.exit("\n".join(["\nFailed thresholds:", *failures]))


if __name__ == "__main__":
    main()
