"""Write the cleaned training text, and a recipe that builds it, into a directory.

python -m scripts.training_text out/text

The reference model and the bundled lexicon are both derived from this text. It excludes every sentence that shares
six consecutive words with a test text, and every sentence that appears to have lost a mark.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from benchmarks.data import DATA_DIRECTORY, read_records
from corpusgen.arrays.kernels import Keys, Mask, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, IS_UPPERCASE, LOWER
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_word_spans
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.models.reference.vocabulary import BUNDLED_DICTIONARY_PATH
from corpusgen.protect.protection import Protection
from corpusgen.segmentation.sentences import segment_texts

NOVEL_FILES = ("historical/eltec_i_spelling.jsonl.gz", "historical/eltec_a_spelling.jsonl.gz")
# Of two equal sentences the earlier is retained, so the most reliable files come first.
SOURCE_FILES = (
    "clean/ud_rrt_train.jsonl.gz",
    "spans/ronec_v1_rest.jsonl.gz",
    "spans/ronec_v2_validtest.jsonl.gz",
    "clean/ro_sts.jsonl.gz",
    "clean/parlamint_ro_2020.jsonl",
    "clean/common_voice_ro.txt",
    "clean/legislation_recent.jsonl.gz",
    "noise/ronacc_test_pairs.jsonl",
    "spans/hf_course_md.jsonl.gz",
    *(str(path.relative_to(DATA_DIRECTORY)) for path in sorted(DATA_DIRECTORY.glob("training*/*.jsonl.*"))),
    *NOVEL_FILES,
)
RESPELLED_FILES = (*NOVEL_FILES, "training_large/legislation_moldova.jsonl.gz")
TEST_TEXT_COPIES = (
    "clean/ud_rrt_devtest.jsonl",
    "clean/ud_simonero_devtest.jsonl",
    "clean/xquad_ro.jsonl",
    "spans/opensource_guide_md.jsonl",
    "spans/uso_textbook.jsonl",
)

SHINGLE_LENGTH = 6
MAX_ROWS_PER_TEMPLATE = 30
MAX_UNDERMARKED_WORD_RATE = 0.01
# Hunspell lists these, but in Romanian text they are nearly always words that have lost a mark.
UNDERMARKED_WORDS = ["in", "si", "asa", "sint", "isi", "iti", "imi", "il", "ii", "mana", "fara", "dupa", "cand", "daca"]
FOREIGN_WORDS = (  # noqa: SIM905
    "the of and for to with is it you my on at by from as be this that all love life made der die das und von del di "
    "il vitro vivo situ extremis memoriam absentia extenso silico utero integrum rem personam corpore nuce fine medias"
).split()


@cache
def load_dictionary_words() -> pl.Series:
    """Return the words that the Hunspell dictionary lists."""
    return pl.read_parquet(BUNDLED_DICTIONARY_PATH).filter(pl.col("tags") != 0)["word"]


@cache
def build_dictionary_indexes() -> tuple[WordIndex, WordIndex]:
    """Return an index of the dictionary's words, and one of the same words without marks."""
    words = Texts.from_arrow(load_dictionary_words())
    return WordIndex.from_words(words, LOWER), WordIndex.from_words(words, FOLDED)


@cache
def respell_word(word: str) -> str:
    """Return `word` in the spelling of 1993."""
    if re.fullmatch("s[îâ]nt(em|eți)?", word.lower()):
        return word[0] + ("u" if word[1].islower() else "U") + word[2:]
    if re.match("(?i)(ne|re|prea|bine)î[nm]", word):
        return word
    return word[0] + word[1:-1].replace("î", "â").replace("Î", "Â") + word[-1]


def read_paragraphs(name: str) -> pl.DataFrame:
    """Return the columns `doc_id` and `text` of a file in `DATA_DIRECTORY`."""
    if name.endswith(".txt"):
        lines = (DATA_DIRECTORY / name).read_text(encoding="utf-8").splitlines()
        return pl.DataFrame({"doc_id": [str(index // 20) for index in range(len(lines))], "text": lines})
    rows = read_records(name)
    return pl.DataFrame(
        {
            "doc_id": [str(row.get("doc_id", index)) for index, row in enumerate(rows)],
            "text": [row.get("text") or row["clean"] for row in rows],
        }
    )


def split_sentences(paragraphs: pl.DataFrame) -> pl.DataFrame:
    """Return the canonical sentences of `paragraphs`, each with its `doc_id`."""
    tables = []
    for chunk in paragraphs.iter_slices(1000):
        rows, _, paragraph_indexes = segment_texts(
            *canonicalize_texts(Texts.from_arrow(chunk["text"]), Protection()), "sentence"
        )
        tables.append(pl.DataFrame({"doc_id": chunk["doc_id"][paragraph_indexes], "text": pl.Series(rows.to_arrow())}))
    return pl.concat(tables)


def read_test_paragraphs() -> Iterator[str]:
    """Yield the text of the pinned files, raw and as their copies elsewhere in `DATA_DIRECTORY` render it."""
    for name in TEST_TEXT_COPIES:
        yield from read_paragraphs(name)["text"]
    for path in sorted(DATA_DIRECTORY.glob("pinned/*/**/*.*")):
        if path.suffix == ".conllu":
            yield from re.findall("(?m)^# text = (.*)", path.read_text(encoding="utf-8"))
        elif path.suffix in (".txt", ".md"):
            text = path.read_text(encoding="utf-8")
            yield from text.splitlines()
            yield from re.sub(r"\]\([^)]*\)|<[^>]*>", "", text).splitlines()


def compute_shingles(keys: Keys, word_rows: Positions) -> tuple[Keys, Positions]:
    """Return the hash and the row of every run of `SHINGLE_LENGTH` words within one row."""
    shingle_count = max(0, len(keys) - SHINGLE_LENGTH + 1)
    shingles = np.zeros(shingle_count, dtype=np.uint64)
    for offset in range(SHINGLE_LENGTH):
        shingles = shingles * np.uint64(0x9E3779B97F4A7C15) + keys[offset : offset + shingle_count]
    is_within_row = word_rows[:shingle_count] == word_rows[SHINGLE_LENGTH - 1 :]
    return shingles[is_within_row], word_rows[:shingle_count][is_within_row]


class HeldOutTextIndex:
    """Finds the sentences that overlap a test text."""

    def __init__(self) -> None:
        paragraphs = pl.DataFrame({"text": [*read_test_paragraphs()]}).with_columns(doc_id=pl.lit(""))
        rows = pl.concat([paragraphs["text"], split_sentences(paragraphs)["text"]])
        texts = Texts.from_arrow(rows)
        start, end = find_word_spans(texts)
        self.shingles = WordIndex(
            compute_shingles(compute_word_keys(texts.codes, start, end, FOLDED), texts.find_rows(start))[0]
        )
        self.prefixes = TrainingRowIndex.from_batches([pl.DataFrame({"id": rows, "clean": rows}).to_arrow()])

    def find_overlapping_rows(self, rows: pl.Series, unmarked_keys: Keys, word_rows: Positions) -> Mask:
        """Return a mask of the rows that share a shingle, or their first 80 letters, with a test sentence."""
        is_overlapping = self.prefixes.contains_rows(pl.DataFrame({"id": rows, "clean": rows}).to_arrow())
        shingles, shingle_rows = compute_shingles(unmarked_keys, word_rows)
        is_overlapping[shingle_rows[self.shingles.find_indices(shingles) >= 0]] = True
        return is_overlapping


def filter_sentences(sentences: pl.DataFrame, test_index: HeldOutTextIndex, *, is_novel: bool) -> pl.DataFrame:
    """Return the sentences that overlap no test text and in which no Romanian word appears to have a wrong mark."""
    texts = Texts.from_arrow(sentences["text"])
    start, end = find_word_spans(texts)
    word_rows = texts.find_rows(start)
    keys, unmarked_keys = (compute_word_keys(texts.codes, start, end, table) for table in (LOWER, FOLDED))
    forms, unmarked_forms = build_dictionary_indexes()
    is_listed, has_listed_form = forms.find_indices(keys) >= 0, unmarked_forms.find_indices(unmarked_keys) >= 0
    is_first = np.diff(word_rows, prepend=-1) != 0
    is_last = np.diff(word_rows, append=len(texts)) != 0
    is_name = IS_UPPERCASE[texts.codes[start]] & ~is_first

    # The dictionary lacks names, so a name is compared with its far more frequent marked spelling in the same file.
    frequencies = pl.DataFrame({"key": keys, "unmarked": unmarked_keys}).group_by("key", "unmarked").len()
    rare_names = frequencies.filter(
        pl.col("key") == pl.col("unmarked"), pl.col("len") * 12 < pl.col("len").max().over("unmarked")
    )
    is_misspelled = np.where(
        is_name,
        WordIndex(rare_names["key"].to_numpy(writable=True)).find_indices(keys) >= 0,
        has_listed_form & ~is_listed,
    )
    is_misspelled |= ~is_name & (WordIndex.from_words(UNDERMARKED_WORDS, LOWER).find_indices(keys) >= 0)
    is_misspelled &= end - start > 1

    # Foreign phrases and titles are retained, so that the model learns to leave "in vitro" and "Alice in Chains".
    is_foreign_word = WordIndex.from_words(FOREIGN_WORDS, LOWER).find_indices(keys) >= 0
    is_foreign = is_foreign_word | ~has_listed_form & (end - start > 1)
    left_score = np.where(is_first, 0, np.roll(2 * is_foreign + is_name + is_foreign_word, 1))
    right_score = np.where(is_last, 0, np.roll(2 * is_foreign + is_name + is_foreign_word, -1))
    is_misspelled &= ~((left_score > 0) & (right_score > 0) & (left_score + right_score >= 4))
    is_misspelled &= is_last | ~np.roll(is_foreign_word, -1)

    def count_by_row(mask: Mask) -> Positions:
        return np.bincount(word_rows[mask], minlength=len(texts))

    words, misspelled = pl.col("words"), pl.col("misspelled")
    return (
        sentences.with_columns(
            words=np.bincount(word_rows, minlength=len(texts)),
            misspelled=count_by_row(is_misspelled),
            unlisted=count_by_row(~is_listed & ~is_name & (end - start > 1)),
            is_overlapping=test_index.find_overlapping_rows(sentences["text"], unmarked_keys, word_rows),
        )
        .filter(
            ~pl.col("is_overlapping"),
            misspelled == 0,
            # A document with many detected errors also has undetectable ones, such as "casa" for "casă".
            is_novel | (misspelled.sum().over("doc_id") <= 1 + MAX_UNDERMARKED_WORD_RATE * words.sum().over("doc_id")),
            words >= (4 if is_novel else 2),
            pl.col("unlisted") <= (0.05 if is_novel else 1) * words,
            ~pl.col("text").str.contains("ã(?:[^oe]|$)|[ǎþ\ufffd]" + "|[àèìòùáéíóúĭŭĕ]" * is_novel),
            pl.col("text").str.len_chars() <= 1500,
        )
        .select("doc_id", "text")
    )


def limit_templated_rows(sentences: pl.DataFrame) -> pl.DataFrame:
    """Drop rows that differ from an earlier one only in digits, and limit those that differ only in names."""
    without_digits = pl.col("text").str.replace_all(r"\d+", "0")
    template = without_digits.str.replace_all(r" \p{Lu}[\p{L}-]*(?: \p{Lu}[\p{L}-]*)*", " X").hash()
    return sentences.filter(without_digits.hash().is_first_distinct()).filter(
        pl.int_range(pl.len()).over(template) < MAX_ROWS_PER_TEMPLATE
    )


def main(output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    test_index, file_names = HeldOutTextIndex(), []
    for name in SOURCE_FILES:
        sentences = split_sentences(read_paragraphs(name))
        if name in RESPELLED_FILES:
            old_word = re.compile(r"\b[^\W\d_]+[îÎ][^\W\d_]+|\b[Ss]ânt(?:em|eți)?\b")
            respelled = [old_word.sub(lambda match: respell_word(match[0]), text) for text in sentences["text"]]
            sentences = sentences.with_columns(text=pl.Series(respelled))
        retained = limit_templated_rows(filter_sentences(sentences, test_index, is_novel=name in NOVEL_FILES))
        source = Path(name).name.partition(".")[0]
        file_names.append(f"{source}.parquet")
        retained.with_columns(source=pl.lit(source)).write_parquet(output_directory / file_names[-1])
        retained_count, total_count = (table["text"].str.len_chars().sum() for table in (retained, sentences))
        print(f"{source}: retained {retained_count:,} of {total_count:,} characters")
    recipe = {
        "name": "reference_text",
        "sources": file_names,
        "unit": "line",
        "gate": False,
        "protect": None,
        "splits": {"train": 0.98, "validation": 0.02},
        "configs": {"clean": []},
    }
    (output_directory / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
