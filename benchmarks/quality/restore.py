"""Quality of `corpusgen.restore`: `python -m benchmarks.quality.restore [--development] [--list]`.

`--development` uses Wikipedia's validation text, on which the edit policy is tuned, instead of the test texts.
`--list` prints each change of correct text in its context.
"""

import random
import re
import sys
import unicodedata

from benchmarks.data import DATA_DIRECTORY, read_records, read_texts
from corpusgen import restore, score

STRIP_MARKS = str.maketrans("ăâîșțĂÂÎȘȚ", "aaistAAIST")
CANDIDATES = frozenset("aistAISTăâîșțĂÂÎȘȚ")
DEVELOPMENT_ROWS = 2500


def normalize_rows(rows: list[str]) -> list[str]:
    """Return `rows` in NFC, with comma-below letters and single spaces."""
    return [
        " ".join(unicodedata.normalize("NFC", row).translate(str.maketrans("şţŞŢ", "șțȘȚ")).split()) for row in rows
    ]


def load_correct_texts(development: bool) -> dict[str, list[str]]:
    """Return the rows of each correctly marked text."""
    if development:
        articles = read_texts("clean/wikipedia_2020_validation.jsonl.bz2")
        rows = [row for article in articles for row in article.splitlines()[:12]]
        return {"Wikipedia": normalize_rows(rows[:DEVELOPMENT_ROWS])}
    [news] = DATA_DIRECTORY.glob("pinned/MicrosoftTranslator/**/*.ron.txt")
    return {
        "RRT": normalize_rows(read_texts("clean/ud_rrt_devtest.jsonl")),
        "NTREX": normalize_rows(news.read_text(encoding="utf-8").splitlines()),
    }


def strip_words(rows: list[str], rate: float) -> list[str]:
    """Return `rows` with the marks of each word removed with probability `rate`."""
    generator = random.Random(0)
    return [
        re.sub(r"\w+", lambda word: word[0].translate(STRIP_MARKS) if generator.random() < rate else word[0], row)
        for row in rows
    ]


def restore_rows(rows: list[str], fix_marks: bool) -> list[str]:
    """Restore `rows` as the lines of one plain text file."""
    return restore("\n".join(rows), format="text", fix_marks=fix_marks).split("\n")


def count_changes(inputs: list[str], targets: list[str], outputs: list[str]) -> tuple[int, int, int]:
    """Return the number of candidates, of correct unmarked letters changed, and of correct marks changed."""
    letters = [
        triple for triple in zip(*map("".join, (inputs, targets, outputs)), strict=True) if triple[0] in CANDIDATES
    ]
    changed = [letter for letter, target, output in letters if letter == target != output]
    return len(letters), sum(map(str.isascii, changed)), sum(not letter.isascii() for letter in changed)


def print_result(label: str, inputs: list[str], targets: list[str], list_changes: bool = False) -> None:
    """Print the accuracy and the over-corrections with the default policy and with `fix_marks`."""
    for fix_marks in (False, True):
        outputs = restore_rows(inputs, fix_marks)
        candidate_count, added_count, altered_count = count_changes(inputs, targets, outputs)
        print(
            f"{label:<28}{'fix_marks' if fix_marks else 'default':<11}"
            f"A_P {score(inputs, targets, outputs).candidate_accuracy:8.3%}, {candidate_count:,} candidates, "
            f"wrongly marked {added_count} ({added_count / candidate_count:.4%}), marks changed {altered_count}"
        )
        for row, output in zip(inputs, outputs, strict=True) if list_changes and not fix_marks else ():
            for index in (index for index, letter in enumerate(row) if letter != output[index]):
                print(
                    f"    {row[max(0, index - 50) : index]}[{row[index]}>{output[index]}]{row[index + 1 : index + 40]}"
                )


def main(development: bool, list_changes: bool) -> None:
    for name, rows in load_correct_texts(development).items():
        print_result(f"{name}, correct", rows, rows, list_changes)
        for rate in (0.1, 0.5, 1.0) if development else (1.0,):
            print_result(f"{name}, {rate:.0%} of words bare", strip_words(rows, rate), rows)
    records = read_records("noise/real_unmarked_docs.jsonl")
    inputs, targets = (normalize_rows([record[column] for record in records]) for column in ("noisy", "clean"))
    print_result("real unmarked documents", inputs, targets)


if __name__ == "__main__":
    main("--development" in sys.argv[1:], "--list" in sys.argv[1:])
