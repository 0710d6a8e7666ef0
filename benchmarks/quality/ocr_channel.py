"""Compare `ocr_channel` with `ocr` and with a real scan, by rate, confusions and baseline scores."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from benchmarks.data import read_records, read_texts
from benchmarks.quality.ocr import GENRES, RATES, report_rate, sample_texts
from corpusgen.arrays.texts import Texts
from corpusgen.models.baselines.lexicon import LexiconRestorer
from corpusgen.scoring import score
from corpusgen.transforms import Pipeline, Tally
from corpusgen.transforms.observed import Observed
from corpusgen.transforms.ocr import Ocr
from corpusgen.transforms.ocr_channel import OcrChannel
from corpusgen.transforms.strip import Strip

COMMA_BELOW = str.maketrans("şţŞŢ", "șțȘȚ")
STRIP_MARKS = str.maketrans("ăâîșțĂÂÎȘȚ", "aaistAAIST")
SCAN_SEEDS = 10


def iterate_pairs(table: pa.Table) -> Iterator[tuple[str, str]]:
    for clean, noisy in zip(table["clean"].to_pylist(), table["input"].to_pylist(), strict=True):
        yield clean.translate(COMMA_BELOW), noisy.translate(COMMA_BELOW)


def count_confusions(table: pa.Table) -> Counter[tuple[str, str]]:
    """Count maximal runs of errors, using RapidFuzz's alignment, which is independent of the channel's."""
    counts = Counter[tuple[str, str]]()
    for clean, noisy in iterate_pairs(table):
        for is_equal, group in groupby(Levenshtein.opcodes(clean, noisy), lambda code: code.tag == "equal"):
            run = list(group)
            if not is_equal:
                counts[clean[run[0].src_start : run[-1].src_end], noisy[run[0].dest_start : run[-1].dest_end]] += 1
    return counts


def format_error_kinds(table: pa.Table) -> str:
    """Format the fraction of errors of each kind."""
    counts = Counter[str]()
    for clean, noisy in iterate_pairs(table):
        for tag, old, new in Levenshtein.editops(clean, noisy).as_list():
            marks = tag == "replace" and clean[old].translate(STRIP_MARKS) == noisy[new].translate(STRIP_MARKS)
            counts["marks" if marks else tag] += 1
    return "  ".join(f"{kind} {counts[kind] / counts.total():.0%}" for kind in ("marks", "replace", "delete", "insert"))


def format_scores(table: pa.Table, lexicon: LexiconRestorer) -> str:
    inputs, targets = table["input"].to_pylist(), table["target"].to_pylist()
    restored = lexicon.restore(Texts.from_strings(inputs)).to_list()
    echo, fitted = (score(inputs, targets, output).candidate_accuracy for output in (inputs, restored))
    return f"A_P: echo {echo:.2%}  lexicon {fitted:.2%}"


def main() -> None:
    for rate in RATES:
        for genre in GENRES:
            report_rate("channel", OcrChannel(cer=rate), genre)

    rows = [text for genre in GENRES for text in sample_texts(genre)]
    real, simulated = (count_confusions(Pipeline([step]).batch(rows)).most_common(30) for step in (Ocr(), OcrChannel()))
    missed = dict(real).keys() - dict(simulated).keys()
    print(f"\n{30 - len(missed)} of the 30 commonest real confusions are among the channel's; not {sorted(missed)}\n")

    lexicon = LexiconRestorer.fit([Texts.from_strings(read_texts("clean/ud_rrt_train.jsonl.gz"))])
    for rate in (0.02, 0.10):
        for steps in (
            [Ocr(cer=rate)],
            [OcrChannel(cer=rate)],
            [Ocr(cer=rate), Strip()],
            [OcrChannel(cer=rate), Strip()],
        ):
            table = Pipeline(steps).batch(rows)
            label = " + ".join(step.name for step in steps)
            print(f"{rate:.2f} {label:<22}{format_scores(table, lexicon)}   {format_error_kinds(table)}")

    [page] = (page for page in read_records("noise/ocr_balcescu_page.jsonl") if page["engine"] == "tesseract-5.3.0-ron")
    clean, noisy, tally = " ".join(page["clean"].split()), " ".join(page["noisy"].split()), Tally()
    tables = {"real scan": Pipeline([Observed()], protect=None).batch([clean], noisy=[noisy], tally=tally)}
    [line] = tally.report()
    print(
        f"\nThe real scan has {line['altered']} errors in {line['units']} characters; the steps run {SCAN_SEEDS} times"
    )
    for step in (Ocr(cer=line["realised"]), OcrChannel(cer=line["realised"])):
        pipeline = Pipeline([step], protect=None)
        tables[step.name] = pa.concat_tables(pipeline.batch([clean], seed=seed) for seed in range(SCAN_SEEDS))
    for name, table in tables.items():
        letter_counts = Counter("".join(table["input"].to_pylist()).lower())
        cedillas = (letter_counts["ş"] + letter_counts["ţ"]) / sum(letter_counts[letter] for letter in "şţșț")
        print(f"{name:<27}{format_scores(table, lexicon)}   {format_error_kinds(table)}  cedillas {cedillas:.0%}")


if __name__ == "__main__":
    main()
