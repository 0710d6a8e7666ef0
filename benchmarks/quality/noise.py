"""Compare noise with its requested rate and with real text: `python -m benchmarks.quality.noise`.

Rates are computed from the rows' text, independently of the steps' `measure` methods.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

import pyarrow.compute as pc
import regex
from rapidfuzz.distance import Levenshtein

from benchmarks.data import read_records, read_texts
from corpusgen import Pipeline
from corpusgen.arrays.texts import Texts
from corpusgen.text.serialization import build_table
from corpusgen.transforms import Casing, OldOrthography, PartialStrip, Substitutes, Transform, Typos

WORD = regex.compile(r"[\p{L}\p{M}]+")
MARK = regex.compile("[ăâîșțĂÂÎȘȚ]")
COMMA_BELOW = str.maketrans("şţŞŢ", "șțȘȚ")
STRIP_MARKS = str.maketrans("ăâîșț", "aaist")
EVENTS = 20_000

type UnitCounter = Callable[[str, str], tuple[int, int]]
"""Takes the unfrozen text before and after a step, and returns the counts of altered units and of all units."""


def count_characters(clean: str, noisy: str) -> tuple[int, int]:
    return Levenshtein.distance(clean, noisy.translate(COMMA_BELOW)), len(clean)


def count_marked_letters(clean: str, noisy: str) -> tuple[int, int]:
    marks = len(MARK.findall(clean))
    return marks - len(MARK.findall(noisy)), marks


def create_word_counter(is_eligible: Callable[[str], object]) -> UnitCounter:
    def count_words(clean: str, noisy: str) -> tuple[int, int]:
        pairs = [pair for pair in zip(WORD.findall(clean), WORD.findall(noisy), strict=True) if is_eligible(pair[0])]
        return sum(old != new for old, new in pairs), len(pairs)

    return count_words


def get_unfrozen_text(row: dict) -> str:
    segments, position = [], 0
    for span in row["protected"]:
        if span["frozen"]:
            segments.append(row["input"][position : span["start"]])
            position = span["end"]
    return "".join([*segments, row["input"][position:]])


def measure_realized_rate(step: Transform, count: UnitCounter, rows: list[str]) -> float:
    pipeline = Pipeline([step])
    batch = pipeline.create_batch(Texts.from_strings(rows))
    clean = [get_unfrozen_text(row) for row in build_table(batch).to_pylist()]
    units = sum(count(text, text)[1] for text in clean)
    seeds, altered = math.ceil(EVENTS / (step.requested_rate * units)), 0
    for seed in range(seeds):
        table = build_table(pipeline.apply_steps(batch, seed=seed))
        changed = pc.indices_nonzero(pc.not_equal(table["input"], table["clean"]))
        noisy = table.select(["input", "protected"]).take(changed).to_pylist()
        altered += sum(
            count(clean[index], get_unfrozen_text(row))[0]
            for index, row in zip(changed.to_pylist(), noisy, strict=True)
        )
    return altered / (seeds * units)


def report_rates() -> None:
    old = Pipeline([OldOrthography()], protect=None)
    steps: dict[str, tuple[Callable[[float], Transform], UnitCounter]] = {
        "typos": (lambda rate: Typos(cer=rate), count_characters),
        "partial_strip, word": (lambda rate: PartialStrip(rate=rate), create_word_counter(MARK.search)),
        "partial_strip, char": (lambda rate: PartialStrip(rate=rate, mode="char"), count_marked_letters),
        "substitutes": (lambda rate: Substitutes(rate=rate), count_marked_letters),
        "casing": (lambda rate: Casing(rate=rate), lambda clean, noisy: (clean != noisy, bool(clean))),
        "old_orthography": (
            lambda rate: OldOrthography(rate=rate),
            create_word_counter(lambda word: regex.search("(?i)â|sunt", word) and old(word).input != word),
        ),
    }
    sets = {
        "short": [row for row in read_texts("training/tatoeba.jsonl.gz") if len(row) <= 30],
        "long": [row for row in read_texts("clean/ud_rrt_train.jsonl.gz") if len(row) >= 250],
    }
    print("Realised over requested rate, at 0.01, 0.05 and 0.20")
    for name, (create_step, count) in steps.items():
        for length, rows in sets.items():
            ratios = (measure_realized_rate(create_step(rate), count, rows) / rate for rate in (0.01, 0.05, 0.2))
            print(f"  {name:<22}{length:<7}" + "".join(f"{ratio:8.3f}" for ratio in ratios), flush=True)


def find_always_marked_words() -> dict[str, str]:
    """Return, by unmarked form, the words with one marked spelling in 98% of at least five occurrences."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name in ("training/wikipedia_leipzig", "training/tatoeba", "clean/ud_rrt_train", "clean/ro_sts"):
        for word in WORD.findall(" ".join(read_texts(f"{name}.jsonl.gz")).translate(COMMA_BELOW).lower()):
            forms[word.translate(STRIP_MARKS)][word] += 1
    most_common = {unmarked: (*counts.most_common(1)[0], counts.total()) for unmarked, counts in forms.items()}
    return {
        unmarked: word
        for unmarked, (word, count, total) in most_common.items()
        if word != unmarked and count >= max(5, 0.98 * total)
    }


def summarize_habits(messages: Iterable[str], standard_forms: dict[str, str]) -> str:
    """Format the fractions of messages with no, some and all marks, among those that require at least five."""
    kinds, partial_marks = Counter[str](), []
    for message in messages:
        words = [
            word
            for word in WORD.findall(message.translate(COMMA_BELOW).lower())
            if word.translate(STRIP_MARKS) in standard_forms
        ]
        marks = [
            (len(MARK.findall(word)), len(MARK.findall(standard_forms[word.translate(STRIP_MARKS)]))) for word in words
        ]
        if sum(expected for _, expected in marks) >= 5:
            short = any(retained < expected for retained, expected in marks)
            kinds[kind := "none" if not any(retained for retained, _ in marks) else "some" if short else "all"] += 1
            partial_marks += marks if kind == "some" else []
    shares = ", ".join(f"{kind} {kinds[kind] / kinds.total():.1%}" for kind in ("none", "some", "all"))
    wrong = fmean(retained < expected for retained, expected in partial_marks)
    half = fmean(0 < retained < expected for retained, expected in partial_marks if expected > 1)
    return f"{kinds.total():,} messages: {shares}; with some: {wrong:.1%} of words lack marks, {half:.1%} half marked"


def report_writer_habits() -> None:
    standard_forms = find_always_marked_words()
    print("Facebook:", summarize_habits(read_texts("mixed/facebook_comments.jsonl"), standard_forms))
    print("Tweets:  ", summarize_habits(read_texts("mixed/red_v2_tweets.jsonl"), standard_forms))
    noisy = Pipeline([PartialStrip(mode="writers")]).batch(read_texts("clean/ud_rrt_train.jsonl.gz"))
    print("writers: ", summarize_habits(noisy["input"].to_pylist(), standard_forms))


def report_orthography_agreement() -> None:
    pairs = [pair for pair in read_records("noncommercial/mara_parallel_spelling.jsonl.gz") if pair["only_spelling"]]
    table = Pipeline([OldOrthography(norm=1965)]).batch([pair["modern"] for pair in pairs])
    outcomes = Counter[tuple[str, str]]()
    for pair, row in zip(pairs, table.to_pylist(), strict=True):
        versions = (
            WORD.findall(text.translate(COMMA_BELOW).lower()) for text in (row["clean"], row["input"], pair["old"])
        )
        outcomes.update((actual, old) for modern, actual, old in zip(*versions, strict=True) if "â" in modern)
    disagreements = {words: count for words, count in outcomes.items() if words[0] != words[1]}
    print(f"Mara: {1 - sum(disagreements.values()) / outcomes.total():.2%} of {outcomes.total():,} words agree")
    print("  (actual, edition) mismatches:", disagreements)


if __name__ == "__main__":
    report_writer_habits()
    report_orthography_agreement()
    report_rates()
