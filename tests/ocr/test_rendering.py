from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline
from corpusgen.arrays.texts import Texts
from corpusgen.ocr.degradation import MAX_SEVERITY, PROFILES
from corpusgen.ocr.engine import find_engine
from corpusgen.ocr.error_budget import count_errors
from corpusgen.ocr.fonts import FONT_SIZES, load_bundled_font
from corpusgen.ocr.line_breaking import MAX_LINE_LENGTH, find_line_spans
from corpusgen.ocr.recognition import LineRenderSpec
from corpusgen.transforms.ocr import Profile

TEXT = "Fata de peste drum și-a pierdut cheile în grădină."


def split_into_lines(*texts):
    batch = Pipeline().create_batch(Texts.from_strings(texts))
    is_renderable = np.isin(batch.input.codes, [ord(character) for character in find_engine().alphabet])
    return [batch.input.get_substring(*span) for span in zip(*find_line_spans(batch, is_renderable), strict=True)]


def test_line_breaks_at_rows_frozen_spans_gaps_and_unsupported_characters():
    assert split_into_lines("unu doi", " trei\tpatru  cinci", "vezi `cod` și café bun") == (
        ["unu doi", "trei", "patru", "cinci", "vezi", "și caf", "bun"]
    )


@given(st.lists(st.integers(1, 400), min_size=1, max_size=12))
def test_wrapping_drops_only_spaces_and_limits_length(lengths):
    lines = split_into_lines(" ".join("o" * length for length in lengths))
    assert all(0 < len(line) <= MAX_LINE_LENGTH and line == line.strip() for line in lines)
    assert "".join(lines).count("o") == sum(lengths)


def test_profile_parameter_lists_all_profiles():
    assert set(get_args(Profile)) == set(PROFILES)


@pytest.mark.parametrize("profile", PROFILES)
def test_profile_error_count_grows_with_severity(profile):
    lines = [
        LineRenderSpec(TEXT, load_bundled_font("DejaVuSerif"), 26, profile, severity, 1)
        for severity in (0, MAX_SEVERITY)
    ]
    min_errors, max_errors = (
        count_errors(TEXT, output) for output in find_engine().recognize_images([line.render_image() for line in lines])
    )
    assert min_errors <= 1
    assert max_errors > 15


@given(
    st.sampled_from([".", "i", "Ș", "ab", TEXT]),
    st.sampled_from(FONT_SIZES),
    st.sampled_from(list(PROFILES)),
    st.floats(0, MAX_SEVERITY),
    st.integers(0, 2**53),
)
def test_render_image_is_deterministic(text, size, profile, severity, seed):
    line = LineRenderSpec(text, load_bundled_font("DejaVuSans"), size, profile, severity, seed)
    assert line.render_image() == line.render_image()
    assert line.render_image().size == line.font.render_line(text, size).size
