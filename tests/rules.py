"""The row invariants in plain Python, as a reference for the compiled code."""

import unicodedata

import regex


def get_base_letter(character):
    return unicodedata.normalize("NFD", character)[0].lower()


def assert_valid_row(row):
    input_text, target, clean = row["input"], row["target"], row["clean"]
    assert all(unicodedata.is_normalized("NFC", text) for text in (input_text, target, clean))
    assert len(input_text) == len(target)
    for left, right in zip(input_text, target, strict=True):
        assert left == right or (
            get_base_letter(left) == get_base_letter(right)
            and get_base_letter(left) in "aist"
            and left.isupper() == right.isupper()
        )

    rebuilt, position = "", 0
    for edit in row["edits"]:
        assert position <= edit["start"] <= edit["end"]
        rebuilt += target[position : edit["start"]]
        assert len(rebuilt) == edit["clean_start"]
        original = clean[edit["clean_start"] : edit["clean_end"]]
        assert target[edit["start"] : edit["end"]] != original
        rebuilt, position = rebuilt + original, edit["end"]
    assert rebuilt + target[position:] == clean

    position = 0
    for span in row["protected"]:
        assert position <= span["start"] < span["end"] <= len(input_text)
        position = span["end"]


def assert_protection_preserved(row, unmodified_row):
    """Assert that protected spans are intact, given the same row from a pipeline with no steps."""
    assert (row["id"], row["clean"]) == (unmodified_row["id"], unmodified_row["clean"])
    for span, original_span in zip(row["protected"], unmodified_row["protected"], strict=True):
        assert (span["kind"], span["frozen"]) == (original_span["kind"], original_span["frozen"])
        actual, original = (
            row["input"][span["start"] : span["end"]],
            row["clean"][original_span["start"] : original_span["end"]],
        )
        if span["frozen"]:
            assert actual == original == row["target"][span["start"] : span["end"]]
        else:
            is_respelled = any(edit["step"] == "old_orthography" for edit in row["edits"]) or "â" in original.lower()
            for left, right in zip(actual, original, strict=True):
                assert (
                    get_base_letter(left) == get_base_letter(right)
                    or left.lower() == right.lower()
                    or (is_respelled and get_base_letter(left) == "i")
                )
        for edge, old_edge, shift in (
            (span["start"], original_span["start"], -1),
            (span["end"], original_span["end"], 0),
        ):
            assert _is_letter(row["input"], edge + shift) == _is_letter(row["clean"], old_edge + shift)
    assert all(cluster in row["input"] for cluster in _find_clusters(row["clean"]))


def _is_letter(text, position):
    return 0 <= position < len(text) and text[position].isalnum()


def _find_clusters(text):
    return {cluster for cluster in regex.findall(r"\X", text) if len(cluster) > 1}
