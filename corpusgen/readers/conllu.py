"""The source reader for CoNLL-U treebanks."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.lines import Malformed, is_blank, read_lines
from corpusgen.readers.records import Record, Records, collect_records, derive_document_id

_COMMENT = re.compile(r"#\s*(text|newdoc)(?: id)?\s*(?:=\s*(.*))?")
_TOKEN_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_MAX_SENTENCE_LINES = 20_000


def read_conllu(file: SourceFile) -> Iterator[Records]:
    """Yield each sentence's `# text` comment or, if it has none, its joined tokens."""
    return collect_records(file.source, f"{file}:", _read_sentences(file), "sentences")


def _read_sentences(file: SourceFile) -> Iterator[tuple[int, Record]]:
    document_id = None
    with file.open_text() as stream:
        for is_separator, group in groupby(read_lines(stream), lambda numbered: is_blank(numbered[1])):
            if is_separator:
                continue
            lines = list(islice(group, _MAX_SENTENCE_LINES))
            matches = (_COMMENT.fullmatch(line) for _, line in lines if isinstance(line, str))
            comments = {match[1]: match[2] for match in matches if match}
            line_number, text = _join_tokens(lines)
            if "newdoc" in comments:
                document_id = comments["newdoc"] or derive_document_id(comments.get("text") or text)
            if isinstance(text, Malformed):
                yield line_number, text
            elif text := comments.get("text") or text:
                yield line_number, {"text": text, "document": document_id}


def _join_tokens(lines: list[tuple[int, str | Malformed]]) -> tuple[int, str | Malformed]:
    """Return the sentence's first line number and its text, or an invalid line's number and error message."""
    if len(lines) == _MAX_SENTENCE_LINES:
        return lines[0][0], Malformed(f"the sentence has {_MAX_SENTENCE_LINES:,} lines and no terminating blank line")
    words, last_token_id = [], 0
    for line_number, line in lines:
        if isinstance(line, Malformed):
            return line_number, line
        if line.startswith("#"):
            continue
        fields = line.rstrip().split("\t")
        if len(fields) != 10 or not (token_id := _TOKEN_ID.fullmatch(fields[0])):
            return line_number, Malformed("a CoNLL-U line needs a token id and nine more tab-separated fields")
        if token_id[2] != "." and int(token_id[1]) > last_token_id:
            last_token_id = int(token_id[3] or token_id[1])
            words.append(fields[1] + ("" if "SpaceAfter=No" in fields[9] else " "))
    return lines[0][0], "".join(words)
