"""Detection of code that has no delimiters: command names, command lines, statements, and identifiers after a cue."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex

from corpusgen.arrays.texts import Texts
from corpusgen.protect.keywords import (
    AMBIGUOUS_COMMANDS,
    COMMAND_CUES,
    COMMANDS,
    CUED_COMMANDS,
    STATEMENT_KEYWORDS,
    SUBCOMMANDS,
)
from corpusgen.protect.lexicon_lookup import is_romanian_word
from corpusgen.protect.merging import NO_RANGES, Ranges, create_ranges
from corpusgen.protect.technical_patterns import FUNCTION_WORDS
from corpusgen.protect.word_scan import COMMAND, COMMAND_CUE, ENGLISH, IDENTIFIER_CUE, MIN_ANCHOR_SCORE, ScannedWords
from corpusgen.system.disk_cache import cache_on_disk

_MAX_CONTEXT = 240
"""The number of characters after a keyword that are searched, which keeps the time linear."""
_MAX_INDENT = 24
_TAKES_OPERAND = frozenset(("cd", "mkdir", "rmdir", "rm", "touch", "cat", "ls", "grep", "echo", "man", "ping"))


class _Patterns(NamedTuple):
    name: regex.Pattern[str]
    argument: regex.Pattern[str]
    operand: regex.Pattern[str]
    line: regex.Pattern[str]
    statement: regex.Pattern[str]


@cache_on_disk
def _compile_patterns() -> _Patterns:
    end = r"(?![\w'’])"
    word = rf"[a-z][a-z\d]*+(?:-[a-z\d]{{3,}}+)*+{end}"
    token = r"[A-Za-z\d_~*$/\\=@%+\-]"
    return _Patterns(
        name=regex.compile(rf"(?<![\w'’./\\-])([A-Za-z][A-Za-z\d]*+(?:\+\+)?){end}(?:-[a-z]{{2,}}+){{0,2}}"),
        argument=regex.compile(
            rf"""\ (?:
                (?P<technical>
                    (?:\|\|?|&&|[12]?>>?|<)\ (?:{token}|\.(?={token}))++
                  | (?=--?[A-Za-z\d]|\+[rwx]|[~$*/]|\.\.?/|\w*+[_=@]|\w++[./:](?:\w*+[./_]|[a-z]{{1,4}}\b))
                    (?![a-z]++/(?:sau|ori)|-[lin]\ (?:\w*+[ăâîșț]))(?:[.:,]{{0,2}}+{token})++{end}
                )
              | "[ -!\#-~]++" | '[ -&(-~]++' | \.\.(?!\.) | [0-7]{{3}}{end} | (?P<word>{word})
            )""",
            regex.VERBOSE,
        ),
        operand=regex.compile(
            rf" (?!{FUNCTION_WORDS}\b){word}(?=$|[\n.,;)]| (?:[|>&\-]|[sșş]i\b|(?:apoi|pentru|sau|iar)\b))"
        ),
        line=regex.compile(rf"(?![^\n]* {FUNCTION_WORDS}\b)[\t -~]*(?<![,:!?]|\w\.)(?=\r?\n|$)"),
        statement=regex.compile(
            r"(?=\w+ [^\n]*(?:[=({] ?\S|\{$|;$|; (?:do|then)\b)"
            r"|for \w+(?:, \w+)* in \S+:$|from [\w.]+ import |\w+ [^\n]*\b[A-Z]{3,5} )"
            r"(?!(?:var|from) [^=\n]*$(?<! import [^\n]*))[\t -~]*(?<![,!?.])(?=\r?\n|$)",
            regex.MULTILINE,
        ),
    )


def find_commands(texts: Texts, words: ScannedWords) -> Ranges:
    """Return the ranges of undelimited code around the keywords among `words`. They may overlap."""
    is_keyword = words.flags & (COMMAND | COMMAND_CUE) != 0
    is_keyword[:-1] |= (words.flags[:-1] & IDENTIFIER_CUE != 0) & (words.scores[1:, ENGLISH] >= MIN_ANCHOR_SCORE)
    if not len(keywords := np.flatnonzero(is_keyword)):
        return NO_RANGES
    return create_ranges(_match_keywords(texts, words, keywords.tolist()))


def _match_keywords(texts: Texts, words: ScannedWords, keywords: list[int]) -> Iterator[tuple[int, int]]:
    covered_end = 0
    for word in keywords:
        if words.start[word] < covered_end:
            continue
        if words.flags[word] & COMMAND:
            first, has_cue = word, False
        elif _is_cue_followed_by_name(texts, words, word):
            first, has_cue = word + 1, True
        else:
            continue
        start, (row_start, row_end) = int(words.start[first]), texts.offsets[words.rows[word] : words.rows[word] + 2]
        before = texts.get_substring(max(start - _MAX_INDENT, row_start), start)
        context = before + texts.get_substring(start, min(start + _MAX_CONTEXT, row_end))
        if (end := _match_command(context, len(before), has_cue)) > len(before):
            covered_end = start + end - len(before)
            yield start, covered_end


def _is_cue_followed_by_name(texts: Texts, words: ScannedWords, cue: int) -> bool:
    """Return whether the word after a cue such as "comanda" or "variabila" is not Romanian."""
    word = cue + 1
    if word == len(words.start) or words.rows[word] != words.rows[cue] or words.start[word] != words.end[cue] + 1:
        return False
    text = texts.get_substring(words.end[cue], words.end[word])
    if not (text[0] == " " and len(text) > 2 and text.isascii() and text.islower()):
        return False
    if words.scores[word, ENGLISH] >= MIN_ANCHOR_SCORE:
        return True
    if texts.get_substring(words.start[cue], words.end[cue]).lower() not in COMMAND_CUES:
        return False
    if text[1:] in AMBIGUOUS_COMMANDS | CUED_COMMANDS:
        # Without marks, "comandă cât mai repede" starts like the name of a command.
        following = texts.get_substring(words.end[word], min(words.end[word] + 6, texts.offsets[words.rows[cue] + 1]))
        return not following.startswith((" mai ", " de ", " timp", " po", " vre"))
    return not is_romanian_word(texts, words.start[word : word + 1], words.end[word : word + 1])[0]


def _match_command(context: str, start: int, has_cue: bool) -> int:
    """Return the end of the command or statement at `start` in `context`, or 0 if there is none."""
    patterns = _compile_patterns()
    if not (match := patterns.name.match(context, start)):
        return 0
    name = match[0] if match[0] in COMMANDS else match[1]
    is_line_start = not context[:start].rpartition("\n")[2].strip()
    if name in STATEMENT_KEYWORDS and is_line_start and (statement := patterns.statement.match(context, start)):
        return statement.end()
    is_certain = has_cue or name in COMMANDS
    if not (is_certain or name in AMBIGUOUS_COMMANDS):
        return 0
    end, previous = start + len(name), name
    while True:
        argument = patterns.argument.match(context, end)
        word = argument["word"] if argument else None
        is_command = word in COMMANDS or (previous in ("sudo", "xargs") and word in AMBIGUOUS_COMMANDS)
        if argument and (not word or word in SUBCOMMANDS or is_command):
            is_certain |= bool(argument["technical"]) or word in SUBCOMMANDS
        elif not (
            (previous in _TAKES_OPERAND or previous in SUBCOMMANDS or previous.startswith("-"))
            and (argument := patterns.operand.match(context, end))
        ):
            break
        end, previous = argument.end(), argument[0][1:]
    if is_line_start and (is_certain or name == "cd") and (line := patterns.line.match(context, start)):
        return start + len(line[0].rstrip())
    return end if is_certain else 0
