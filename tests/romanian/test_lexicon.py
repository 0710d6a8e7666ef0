import unicodedata

import numpy as np

from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.romanian.lexicon import load_lexicon
from corpusgen.text.dictionary import load_dictionary


def test_lexicon_forms_distinct_and_canonical():
    lexicon = load_lexicon()
    assert lexicon.words == sorted(set(lexicon.words))
    joined = " ".join(lexicon.words)
    assert joined == unicodedata.normalize("NFC", joined).lower()
    assert not {"ş", "ţ"} & set(joined)
    assert len(lexicon.words) == len(lexicon.lowercase_counts) == len(lexicon.capitalized_counts)


def test_lexicon_counts_capitalized_forms_separately():
    lexicon = load_lexicon()
    name, word = map(lexicon.words.index, ("bucurești", "așadar"))
    assert lexicon.capitalized_counts[name] > 20 * lexicon.lowercase_counts[name]
    assert lexicon.lowercase_counts[word] > 20 * lexicon.capitalized_counts[word]


def test_dictionary_separates_listed_and_unknown_forms():
    dictionary = load_dictionary()
    indices = dictionary.find_words(["Legătură", "legatură", "țățicilor", "xqzzv"])
    assert dictionary.is_listed[indices].tolist() == [True, False, True, False]
    assert dictionary.lowercase_counts[indices[0]] > 1000
    assert indices[-1] == -1


def test_dictionary_families_are_adjacent():
    keys = load_dictionary().families.keys
    assert mark_group_starts(keys).sum() == mark_group_starts(np.sort(keys)).sum()
