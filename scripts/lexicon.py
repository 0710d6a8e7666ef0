"""Generate the lexicon and the dictionary of `corpusgen/romanian` from the cleaned training text.

python -m scripts.training_text out/text
python -m scripts.lexicon out/text

The training text excludes every sentence that overlaps a test text.
"""

import gzip
import sys
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from corpusgen.models.reference.vocabulary import BUNDLED_DICTIONARY_PATH
from corpusgen.romanian.lexicon import LEXICON_FILE
from corpusgen.text.dictionary import DICTIONARY_FILE

EXCLUDED_SOURCES = ("ronacc_test_pairs",)
"""The excluded texts, since the `observed` step is evaluated on these pairs."""
LARGE_SOURCES = "^(wikipedia_2020|legislation_moldova|codes_romania|eltec_a_spelling|wikisource)"
SMALL_SOURCE_WEIGHT = 4
"""The weight of the genres other than Wikipedia and law, which together are 90% of the text."""
LEXICON_TOKEN_COUNT = 1_800_000
"""The lexicon's counts are scaled to this total, which the thresholds of the span detectors assume."""
LEXICON_FORM_COUNT = 110_000
MIN_UNLISTED_COUNT = 3
CODE_PATTERN = r"`[^`]*`|\S*(?:[_@=\\<>{}]|://|\w/\w|\w\.\w\w|\d\p{L}|\p{L}\d)\S*"
WORD_PATTERN = "^[a-zăâîșțà-öø-ÿőű]{1,30}$"


def count_words(path: Path) -> pl.DataFrame:
    """Return the weighted `lowercase` and `capitalized` counts of each `word` in one file of the training text."""
    weight = 1 if pl.Series([path.stem]).str.contains(LARGE_SOURCES)[0] else SMALL_SOURCE_WEIGHT
    # A token keeps the separator before it if that shows the word to be in the middle of a sentence.
    tokens = pl.read_parquet(path)["text"].str.replace_all(CODE_PATTERN, " ")
    tokens = tokens.str.replace_all(r"([\w,;])[ -](\p{Lu})", "${1} \t${2}").str.extract_all(r"\t?\p{L}+")
    counts = tokens.explode().drop_nulls().alias("token").value_counts()
    token, count = pl.col("token"), pl.col("count").cast(pl.Int64) * weight
    return counts.select(
        word=token.str.strip_prefix("\t").str.to_lowercase(),
        lowercase=count * token.str.contains(r"^\p{Ll}+$"),
        capitalized=count * token.str.contains(r"^\t\p{Lu}\p{Ll}*$"),
    ).filter(pl.col("word").str.contains(WORD_PATTERN))


def write_lexicon(counts: pl.DataFrame, path: Path) -> None:
    """Write the most frequent forms. Each gets a count of at least 1 in its more frequent case."""
    lowercase, capitalized = pl.col("lowercase"), pl.col("capitalized")
    scale = LEXICON_TOKEN_COUNT / counts.select((lowercase + capitalized).sum()).item()
    # Names get a lower priority, since an unknown capitalized word is treated as a name anyway.
    frequent = counts.sort([lowercase + capitalized / 3, "word"], descending=True).head(LEXICON_FORM_COUNT)
    scaled = frequent.sort("word").select(
        "word",
        lower=pl.max_horizontal((lowercase * scale).round(), lowercase >= capitalized).cast(pl.Int64),
        capitalised=pl.max_horizontal((capitalized * scale).round(), capitalized > lowercase).cast(pl.Int64),
    )
    path.write_bytes(gzip.compress(scaled.write_csv(separator="\t").encode(), compresslevel=9, mtime=0))


def write_dictionary(counts: pl.DataFrame, path: Path) -> None:
    """Write the forms that Hunspell lists and the attested ones, sorted by family."""
    listed = pl.read_parquet(BUNDLED_DICTIONARY_PATH).filter(pl.col("tags") != 0).select("word", listed=True)
    table = (
        counts.join(listed, on="word", how="full", coalesce=True)
        .with_columns(pl.col("lowercase", "capitalized").fill_null(0).cast(pl.Int32), pl.col("listed").fill_null(False))
        .filter(pl.col("listed") | (pl.col("lowercase") + pl.col("capitalized") >= MIN_UNLISTED_COUNT))
        .sort(pl.col("word").str.replace_many(list("ăâîșț"), list("aaist")), "word")
        .to_arrow()
    )
    pq.write_table(
        table.set_column(0, "word", table["word"].cast("string")),
        path,
        compression="zstd",
        compression_level=19,
        use_dictionary=False,
        column_encoding={
            "word": "DELTA_BYTE_ARRAY",
            "lowercase": "BYTE_STREAM_SPLIT",
            "capitalized": "BYTE_STREAM_SPLIT",
        },
        row_group_size=len(table),
        data_page_size=1 << 26,
        max_rows_per_page=len(table),
    )


def main(text_directory: Path) -> None:
    paths = [path for path in sorted(text_directory.glob("*.parquet")) if path.stem not in EXCLUDED_SOURCES]
    counts = pl.concat(map(count_words, paths)).group_by("word").sum()
    write_lexicon(counts, LEXICON_FILE)
    write_dictionary(counts, DICTIONARY_FILE)
    for path in (LEXICON_FILE, DICTIONARY_FILE):
        print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
