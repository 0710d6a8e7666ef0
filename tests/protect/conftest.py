import pytest

from corpusgen.arrays.texts import Texts
from corpusgen.protect.protection import Protection


@pytest.fixture(scope="session")
def span_detector():
    """A function that returns the kind and text of each span of one row."""

    def detect_row_spans(row, **settings):
        texts, protection = Texts.from_strings([row]), Protection(**settings)
        spans = protection.add_names(texts, protection.find_spans(texts)).to_arrow(texts).to_pylist()[0]
        return [(span["kind"], row[span["start"] : span["end"]]) for span in spans]

    return detect_row_spans
