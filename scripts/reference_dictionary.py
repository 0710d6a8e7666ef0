"""Derive the reference model's dictionary: every form in hunspell-ro, with its inflections and its wordfreq frequency.

Needs `apt-get install hunspell-ro` and `pip install wordfreq`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import wordfreq

from corpusgen.models.reference.vocabulary import BUNDLED_DICTIONARY_PATH, TAG_BITS, TAGS_PER_FORM

HUNSPELL_PATH = Path("/usr/frequency/hunspell/ro_RO")
WORD_PATTERN = re.compile("[a-zăâîșț]+")


def iter_tagged_forms() -> Iterator[tuple[str, str]]:
    """Yield each form with a tag: its paradigm flag and suffix, which approximate its inflection."""
    prefixes, suffixes = {}, defaultdict(list)
    for line in HUNSPELL_PATH.with_suffix(".aff").read_text(encoding="utf-8").splitlines():
        match line.split():
            case [_, _, "Y", *_]:
                pass
            case ["PFX", flag, _, prefix, *_]:
                prefixes[flag] = prefix
            case ["SFX", flag, removed, suffix, condition, *_]:
                suffixes[flag].append((re.compile(condition + "$"), removed.strip("0"), suffix.strip("0")))
    for line in HUNSPELL_PATH.with_suffix(".dic").read_text(encoding="utf-8").splitlines()[1:]:
        stem, _, flags = line.partition("/")
        paradigms = [flag for flag in flags if flag in suffixes]
        forms = [(stem, f"{flag}={stem[-1]}") for flag in paradigms or [f"{flags}/{stem[-2:-1]}"]]
        for flag in paradigms:
            forms += [
                (stem.removesuffix(removed) + suffix, f"{flag}+{suffix.partition('-')[0]}")
                for condition, removed, suffix in suffixes[flag]
                if stem.endswith(removed) and condition.search(stem)
            ]
        for prefix in {"", *(prefixes.get(flag, "") for flag in flags)}:
            for form, tag in forms:
                yield (prefix + form.lower()).partition("-")[0], tag if stem.islower() else f"name {tag[0]}"


def main() -> None:
    tags = defaultdict(set)
    for form, tag in iter_tagged_forms():
        if WORD_PATTERN.fullmatch(form):
            tags[form].add(tag)
    frequent_tags = Counter(tag for form_tags in tags.values() for tag in sorted(form_tags)).most_common(
        2**TAG_BITS - 1
    )
    tag_ids = {tag: tag_id for tag_id, (tag, _) in enumerate(frequent_tags, 1)}
    zipf = {word: wordfreq.freq_to_zipf(frequency) for word, frequency in wordfreq.get_frequency_dict("ro").items()}
    words = sorted({*tags, *filter(WORD_PATTERN.fullmatch, zipf)})
    packed = [
        sum(tag_id << TAG_BITS * slot for slot, tag_id in enumerate(form_tags[:TAGS_PER_FORM]))
        for form_tags in (sorted(tag_ids[tag] for tag in tags[word]) for word in words)
    ]
    table = pa.table(
        {
            "word": words,
            "tags": pa.array(packed, pa.uint64()),
            "zipf_tenths": pa.array([round(10 * zipf.get(word, 0)) for word in words], pa.uint8()),
        }
    )
    pq.write_table(
        table,
        BUNDLED_DICTIONARY_PATH,
        compression="zstd",
        compression_level=19,
        use_dictionary=["tags"],
        column_encoding={"word": "DELTA_BYTE_ARRAY"},
        row_group_size=len(table),
        data_page_size=1 << 26,
        max_rows_per_page=len(table),
    )
    print(f"{len(table):,} forms, {len(tag_ids):,} tags, {BUNDLED_DICTIONARY_PATH.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
