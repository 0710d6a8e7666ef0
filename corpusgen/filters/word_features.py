"""Dictionary features of words: wrong marks, old spelling and language."""

from functools import cache, partial
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Codes, Floats, Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import expand_ranges, find_positions, find_segment_indices, mark_group_starts
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, LOWER
from corpusgen.arrays.words import WordIndex, build_letter_table, compute_word_keys, hash_words
from corpusgen.filters.grammar_rules import GrammarRules
from corpusgen.filters.letter_model import LetterModel
from corpusgen.romanian.letters import MARKED, build_translation_table, membership
from corpusgen.text.dictionary import Dictionary, load_dictionary

_STRIP_RATE = 0.4
"""The assumed fraction of marked words that lose their marks in undermarked text."""
_LISTED_PSEUDOCOUNT, _UNLISTED_PSEUDOCOUNT, _NAME_PSEUDOCOUNT = 1.0, 0.003, 1.0
"""The count assumed for a form in addition to its corpus count."""
_CAPITALIZATION_RATE = 0.02
"""The fraction of a word's lowercase count that is added to its capitalized count, for headings and quotations."""
_MIN_LISTED_ODDS, _MIN_UNLISTED_ODDS = 1000, 100
"""The frequency ratio of a family's other forms to a word, from which that word counts as misspelled."""
_MIN_ATTESTED_COUNT, _MAX_AMBIGUOUS_ODDS = 20, 6
"""A listed form with this count is a real word (fata, sa), and the odds against it are capped, because a benchmark
needs the rows that contain such words."""
_MIN_UNMARKED_AMBIGUOUS_ODDS, _MIN_MARKED_AMBIGUOUS_ODDS = 0.04, 0.7
_MIN_STRIPPED_ODDS = 10
"""The frequency ratio of an unmarked word's marked forms to the word, from which it counts as stripped."""
_MAX_FOREIGN_MISSPELLINGS = 2
"""The maximum number of misspelled words in a row that is searched for foreign phrases."""

_MODERNIZED = build_translation_table({"î": "â"})[LOWER]
_CIRCUMFLEX_I, _CIRCUMFLEX_A = membership("îÎ"), membership("âÂ")
_IS_APOSTROPHE = membership("'’")
_IS_ARCHAIC = membership("ĭŭĕḑĬŬĔḐ")
_LOOK_ALIKES = dict.fromkeys("ãǎāàáä", "ă") | {"ȃ": "â", "ȋ": "î", "ì": "î"} | dict.fromkeys("šśṣ", "ș")
_LOOK_ALIKES |= dict.fromkeys("ťṭ", "ț")
_IS_LOOK_ALIKE = membership("".join(_LOOK_ALIKES))[LOWER]
_IS_COMMON_LOOK_ALIKE = membership("ãǎȃȋ")[LOWER]
_IS_NON_EUROPEAN_LOOK_ALIKE = membership("ǎȃȋ")[LOWER]
_LOOK_ALIKES_REPLACED = build_translation_table(_LOOK_ALIKES)[LOWER]
_ALWAYS_OLD = "sînt sîntem sînteți sint sintem sinteti cind pina decit atit citeva"
"""The verb that had î for u, and the stripped forms of common words in the old spelling."""
_USUALLY_STRIPPED = "in si asa ii il"
"""Valid words (flax, a musical note...) whose corpus counts come mostly from foreign phrases and stripped forms."""
_PREFIXES = "ne nemai re pre prea sub supra semi auto bine dez"
_AFTER_LATIN_IN = "vivo vitro situ utero silico extremis corpore extenso memoriam integrum absentia rem personam"
# Frequent words of English, French, Italian, Spanish, Portuguese, German and Hungarian that are not Romanian words.
_FOREIGN = """
    the of and to is that for it with was on be by this have from not but you they we his she will would there what has
    had were been which their can your my if how when who about les des du est et une que qui dans pour pas sur avec je
    nous vous sont elle il di che della per non sono gli è anche più questo nel con los las del y por como pero más para
    es muy não uma em os com der die das und ist nicht ein eine mit den von zu sich auf für ich auch dem im az és hogy
    nem egy meg volt csak vagy
"""

_CASE_SENSITIVE = build_letter_table(build_translation_table({}))
_CACHE_SLOTS = 1 << 19
_FIXED_POINT_SCALE = 256
"""The fixed-point scale of features. Integer sums make drop reasons independent of the summation order."""


class WordFeatures[T](NamedTuple):
    """The features of each word, or their sums over each row."""

    undermarked_log_odds: T
    """The log likelihood ratio between undermarked text and fully marked text."""
    stripped: T
    """Unmarked words that are seldom correct without a mark."""
    misspelled: T
    """Words that are correct only with other marks."""
    ambiguous: T
    """Words whose marks cannot be confirmed without context (fata, ca), and unlisted words."""
    marked: T
    old_spelling: T
    """Words in the pre-1993 spelling."""
    modern_spelling: T
    """Words with â, which the pre-1993 spelling lacks."""
    mojibake: T
    informative: T
    """Words that indicate the language, which excludes names and single letters."""
    unknown: T
    """Informative words that are foreign or absent from the dictionary."""


_FEATURE_COUNT = len(WordFeatures._fields)
_SPELLING_COLUMNS = slice(0, 3)
_MISSPELLED_COLUMN = WordFeatures._fields.index("misspelled")


class FilterVocabulary:
    """Computes and caches word features from a `Dictionary`."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._counts = dictionary.lowercase_counts + dictionary.capitalized_counts
        family_starts = np.flatnonzero(np.append(mark_group_starts(dictionary.families.keys), True))
        self._family_sizes = np.zeros(len(self._counts), dtype=np.uint8)
        self._family_sizes[family_starts[:-1]] = np.diff(family_starts)
        common = np.flatnonzero(dictionary.lowercase_counts >= 2 * _MIN_ATTESTED_COUNT)
        self._letter_model = LetterModel(Texts.from_arrow(dictionary.word_column.take(common)))
        self._foreign = WordIndex.from_words(_FOREIGN.split(), LOWER)
        self._always_old = WordIndex.from_words(_ALWAYS_OLD.split(), LOWER)
        self._usually_stripped = WordIndex.from_words(_USUALLY_STRIPPED.split(), LOWER)
        self._numerals = WordIndex.from_words(["ii", "il"], LOWER)
        self._conjunction = WordIndex.from_words(["si"], LOWER)
        self._grammar_rules = GrammarRules(_CASE_SENSITIVE)
        self._prefixes = WordIndex.from_words(_PREFIXES.split(), FOLDED)
        self._after_latin_in = WordIndex.from_words(_AFTER_LATIN_IN.split(), LOWER)
        # A direct-mapped cache of word features. The extra last row is all zeros.
        self._cached_keys = np.zeros(_CACHE_SLOTS, dtype=np.uint64)
        self._cached_features = np.zeros((_CACHE_SLOTS + 1, _FEATURE_COUNT), dtype=np.int16)
        self._cache_lock = Lock()

    def sum_row_features(
        self, texts: Texts, start: Positions, end: Positions, ignored_indices: Positions
    ) -> WordFeatures[Floats]:
        """Sum the features of the words from `start` to `end` over each row, except those at `ignored_indices`."""
        keys, word_offsets = hash_words(texts.codes, texts.offsets, _CASE_SENSITIVE)
        keys[ignored_indices] = 0
        violation_rows = self._grammar_rules.find_violations(keys, word_offsets, texts, start, end)
        # A capital is less informative at the start of a row, so the first word has a different cache key.
        first_words = word_offsets[:-1][np.diff(word_offsets) > 0]
        keys[first_words] += keys[first_words] != 0

        sums = np.zeros((len(texts), _FEATURE_COUNT), dtype=np.int64)
        with self._cache_lock:
            misses = _add_cached_features(sums, word_offsets, keys, self._cached_keys, self._cached_features)
        new_keys, first_indices, inverse = np.unique(keys[misses], return_index=True, return_inverse=True)
        rows, new_words = find_segment_indices(word_offsets, misses), misses[first_indices]
        words = texts.extract_ranges(start[new_words], end[new_words])
        features = self._compute_fixed_point_features(words, new_words == word_offsets[rows[first_indices]])
        np.add.at(sums, rows, features[inverse].astype(np.int64))
        slots, selected = np.unique(new_keys % _CACHE_SLOTS, return_index=True)
        with self._cache_lock:
            self._cached_keys[slots], self._cached_features[slots] = new_keys[selected], features[selected]

        # A misspelling of Romanian can be a correct word in a foreign phrase, so its neighbors are checked.
        misspelled_counts = sums[:, _MISSPELLED_COLUMN] // _FIXED_POINT_SCALE
        rows = np.flatnonzero((misspelled_counts > 0) & (misspelled_counts <= _MAX_FOREIGN_MISSPELLINGS))
        indices = expand_ranges(word_offsets[rows], word_offsets[rows + 1])
        rows = find_segment_indices(word_offsets, indices)
        in_foreign_phrase = self._find_foreign_phrase_words(texts, start[indices], end[indices], rows)
        indices, rows = (values[in_foreign_phrase & (keys[indices] != 0)] for values in (indices, rows))
        words = texts.extract_ranges(start[indices], end[indices])
        features = self._compute_fixed_point_features(words, indices == word_offsets[rows]).astype(np.int64)
        is_excused = (features[:, _MISSPELLED_COLUMN] > 0) & ~_has_any(words, MARKED)
        np.subtract.at(sums[:, _SPELLING_COLUMNS], rows[is_excused], features[is_excused, _SPELLING_COLUMNS])
        np.add.at(sums[:, _MISSPELLED_COLUMN], violation_rows, _FIXED_POINT_SCALE)
        return WordFeatures(*(sums / _FIXED_POINT_SCALE).T)

    def compute_word_features(self, words: Texts, starts_row: Mask) -> WordFeatures[Floats | Mask]:
        """Return the features of each word. `starts_row` marks the words that are first in their row."""
        dictionary, start, end = self._dictionary, words.offsets[:-1], words.offsets[1:]
        lowercase_keys = compute_word_keys(words.codes, start, end, LOWER)

        def find_words(index: WordIndex, fold: Codes) -> Positions:
            return index.find_indices(compute_word_keys(words.codes, start, end, fold))

        def is_in_index(index: WordIndex) -> Mask:
            return index.find_indices(lowercase_keys) >= 0

        has_any = partial(_has_any, words)
        form, family = dictionary.forms.find_indices(lowercase_keys), find_words(dictionary.families, FOLDED)
        is_marked, is_lowercase = has_any(MARKED), LOWER[words.codes[start]] == words.codes[start]
        is_uppercase = ~is_lowercase & (LOWER[words.codes[end - 1]] != words.codes[end - 1]) & (words.lengths > 1)
        is_name = ~is_lowercase & ~starts_row & ~(is_uppercase & (words.lengths > 3) & (family >= 0))
        is_usually_stripped = is_in_index(self._usually_stripped) & ~(is_uppercase & is_in_index(self._numerals))
        is_listed = dictionary.is_listed[form] & ~is_usually_stripped

        modern_form = find_words(dictionary.forms, _MODERNIZED)
        # Surnames keep î, so a capitalized word is old only if its modern form is a frequent name.
        is_frequent_name = dictionary.capitalized_counts[modern_form] >= 5 * _MIN_ATTESTED_COUNT
        has_modern_form = np.where(is_name, is_frequent_name, self._counts[modern_form] > 0)
        is_old = self._has_internal_circumflex_i(words) & (self._counts[form] <= self._counts[modern_form])
        is_old &= (is_lowercase & ~is_listed) | has_modern_form
        is_old |= is_in_index(self._always_old) | has_any(_IS_ARCHAIC)

        intended_form = find_words(dictionary.forms, _LOOK_ALIKES_REPLACED)
        is_mojibake = self._counts[intended_form] > 10 * (self._counts[form] + is_name)
        is_mojibake |= ~is_name & (form < 0) & (dictionary.is_listed[intended_form] | is_marked)
        is_mojibake |= is_lowercase & (words.lengths > 5) & has_any(_IS_NON_EUROPEAN_LOOK_ALIKE)
        is_mojibake &= has_any(_IS_LOOK_ALIKE) & (words.lengths > 1)
        is_mojibake &= ~is_name | is_marked | (has_any(_IS_COMMON_LOOK_ALIKE) & (words.lengths > 4))

        # Each form of the word's family is weighted by its count in the word's case.
        member_words = np.repeat(np.arange(len(words)), self._family_sizes[family])
        members = expand_ranges(family, family + self._family_sizes[family])
        weights = dictionary.lowercase_counts[members] + _LISTED_PSEUDOCOUNT * dictionary.is_listed[members]
        weights *= np.where(is_name, _CAPITALIZATION_RATE, 1)[member_words]
        weights += dictionary.capitalized_counts[members] * ~is_lowercase[member_words]
        is_own_form = members == form[member_words]
        count = np.bincount(member_words, weights * is_own_form, len(words))
        alternative_count = np.bincount(member_words, weights * ~is_own_form, len(words))
        has_listed_form = np.bincount(member_words, dictionary.is_listed[members], len(words)) > 0
        # The corpus count of an unlisted form comes from foreign phrases, which `sum_row_features` checks separately.
        count *= is_listed | ~has_listed_form | (~is_lowercase & ~is_usually_stripped) | is_in_index(self._foreign)
        count *= ~is_usually_stripped
        odds = alternative_count / (count + np.where(is_lowercase, _UNLISTED_PSEUDOCOUNT, _NAME_PSEUDOCOUNT))
        is_ambiguous = odds > np.where(is_marked, _MIN_MARKED_AMBIGUOUS_ODDS, _MIN_UNMARKED_AMBIGUOUS_ODDS)
        is_ambiguous = (is_ambiguous | (~is_listed & (~is_name | (form < 0)))) & (words.lengths > 1)
        is_acronym = is_uppercase & (words.lengths < 4) & (odds < 1000)
        odds *= ~(is_old | is_acronym | is_mojibake | (words.lengths == 1))
        is_misspelled = has_listed_form & np.where(
            is_listed, (odds >= _MIN_LISTED_ODDS) & (count < _MIN_ATTESTED_COUNT), odds >= _MIN_UNLISTED_ODDS
        )

        is_new = (family < 0) & ~is_name & ~is_old & ~is_acronym
        complete_probability = self._letter_model.estimate_complete_probability(words, is_new)
        odds = np.where(is_new, (1 - complete_probability) / np.maximum(complete_probability, 0.02), odds)
        odds = np.where((count >= _MIN_ATTESTED_COUNT) & (odds < 100), np.minimum(odds, _MAX_AMBIGUOUS_ODDS), odds)
        # Writers omit marks word by word, so a word that has one mark seldom lacks another.
        odds = np.minimum(np.where(is_marked, odds / 10, odds), 10_000)
        log_odds = np.log1p(_STRIP_RATE * odds) + is_marked * np.log1p(-_STRIP_RATE)

        is_informative = ~is_name & (words.lengths > 1)
        is_unlisted = ~has_listed_form & ~is_marked & (is_lowercase | (family < 0))
        return WordFeatures(
            undermarked_log_odds=log_odds,
            stripped=~is_marked & (odds >= _MIN_STRIPPED_ODDS),
            misspelled=is_misspelled,
            ambiguous=is_ambiguous,
            marked=is_marked,
            old_spelling=is_old,
            modern_spelling=has_any(_CIRCUMFLEX_A),
            mojibake=is_mojibake,
            informative=is_informative,
            unknown=is_informative & (is_unlisted | is_in_index(self._foreign)),
        )

    def _compute_fixed_point_features(self, words: Texts, starts_row: Mask) -> NDArray[np.int16]:
        return (np.column_stack(self.compute_word_features(words, starts_row)) * _FIXED_POINT_SCALE).astype(np.int16)

    def _find_foreign_phrase_words(self, texts: Texts, start: Positions, end: Positions, rows: Positions) -> Mask:
        """Return whether each of the consecutive words of `rows` is in a foreign phrase or is a fragment."""
        dictionary, keys = self._dictionary, compute_word_keys(texts.codes, start, end, LOWER)
        form = dictionary.forms.find_indices(keys)
        family = dictionary.families.find_indices(compute_word_keys(texts.codes, start, end, FOLDED))
        is_capitalized = LOWER[texts.codes[start]] != texts.codes[start]
        is_foreign = ~dictionary.is_listed[form] & (self._family_sizes[family] <= 1) & (end - start > 1)
        is_function_word = (self._foreign.find_indices(keys) >= 0) & ~dictionary.is_listed[form]
        is_name = is_capitalized & (dictionary.capitalized_counts[form] > dictionary.lowercase_counts[form])
        # The score that a word contributes to its neighbors.
        scores = np.select([is_function_word, is_foreign, is_name], [3, 2, 1])
        is_joined = (rows[1:] == rows[:-1]) & (start[1:] - end[:-1] == 1)
        left, right, precedes_latin = np.zeros((3, len(keys)), dtype=np.int64)
        left[1:], right[:-1] = scores[:-1] * is_joined, scores[1:] * is_joined
        precedes_latin[:-1] = is_joined & (self._after_latin_in.find_indices(keys[1:]) >= 0)
        is_attested = self._counts[form] > 0
        # The conjunction și often joins two foreign names, so its stripped form needs the highest score.
        min_score = np.where(self._conjunction.find_indices(keys) >= 0, 5, np.where(is_capitalized, 2, 3))
        # An apostrophe marks an elision (pân'), and a parenthesis a list number (ii).
        next_codes = texts.beside(end - 1, 1)
        is_fragment = _IS_APOSTROPHE[next_codes] | ((next_codes == ord(")")) & (end - start <= 2))
        has_foreign_context = (is_attested | is_capitalized) & (left + right >= min_score)
        return np.asarray(is_fragment | (precedes_latin > 0) | has_foreign_context)

    def _has_internal_circumflex_i(self, words: Texts) -> Mask:
        """Return whether each word has an internal î, other than one that follows a prefix (neîncetat)."""
        positions = find_positions(words.codes, _CIRCUMFLEX_I)
        word_indices = words.find_rows(positions)
        start, end = words.offsets[word_indices], words.offsets[word_indices + 1]
        stem = self._dictionary.forms.find_indices(compute_word_keys(words.codes, positions, end, LOWER))
        has_prefix = self._prefixes.find_indices(compute_word_keys(words.codes, start, positions, FOLDED)) >= 0
        is_compound = (end - positions > 4) & (positions - start > 1) & ((self._counts[stem] > 0) | has_prefix)
        is_internal = (positions > start) & (positions < end - 1) & ~is_compound
        return np.bincount(word_indices[is_internal], minlength=len(words)) > 0


@cache
def get_filter_vocabulary() -> FilterVocabulary:
    """Return the process-wide vocabulary of the bundled dictionary."""
    return FilterVocabulary(load_dictionary())


def _has_any(words: Texts, table: Mask) -> Mask:
    return np.bincount(words.find_rows(find_positions(words.codes, table)), minlength=len(words)) > 0


@kernel
def _add_cached_features(
    sums: NDArray[np.int64], word_offsets: Positions, keys: Keys, cached_keys: Keys, features: NDArray[np.int16]
) -> Positions:
    """Add the cached features of words to `sums`, and return the indices of cache misses. A key of 0 is skipped."""
    misses, slots = np.empty(len(keys) + 1, dtype=np.int64), np.empty(len(keys), dtype=np.uint32)
    miss_count = np.uint64(0)
    for word in range(len(keys)):
        slot = keys[word] & np.uint64(_CACHE_SLOTS - 1)
        is_hit = (cached_keys[slot] == keys[word]) & (keys[word] != 0)
        slots[word], misses[miss_count] = slot if is_hit else np.uint64(_CACHE_SLOTS), word
        miss_count += np.uint64((not is_hit) & (keys[word] != 0))
    for row in range(len(word_offsets) - 1):
        for word in range(np.uint64(word_offsets[row]), np.uint64(word_offsets[row + 1])):
            for column in range(_FEATURE_COUNT):
                sums[row, column] += features[slots[word], column]
    return misses[:miss_count]
