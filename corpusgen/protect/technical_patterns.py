"""The patterns of URLs, e-mail addresses, paths and code.

Time stays linear because each quantifier is bounded or possessive, and starts only where a word or token does. No
pattern distinguishes ş from ș, and none matches NUL, which separates the tokens searched together.
"""

import regex

from corpusgen.system.disk_cache import cache_on_disk


def _build_alternation(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_DOMAINS = _build_alternation("""
    ro com org net edu gov mil int info biz io md uk fr hu bg ru ua pl cz ch nl es us tv fm co dev app xyz tech online
    site blog news cloud wiki ly gl gg jp cn rs sk dk gr tr br
    """)
# These top-level domains are also words, so a match such as "a plecat.eu" is checked against the lexicon.
_WORDLIKE_DOMAINS = _build_alternation("de eu ai ca se nu la ar am au in it at be me no pro pt shop store live travel")
_EXTENSIONS = _build_alternation("""
    txt md mdx rst tex pdf docx? xlsx? pptx? od[tsp] rtf csv tsv jsonl? xml ya?ml toml ini cfg conf log lock html? css
    php aspx? [jt]sx? py ipynb java class jar cpp hpp rb sh bat ps1 sql db sqlite zip rar tar gz tgz bz2 xz 7z iso img
    exe dll deb rpm apk bin out tmp bak png jpe?g gif svg webp bmp tiff? mp[34] wav avi mkv parquet onnx pem pub
    """)
_DIRECTORIES = _build_alternation(
    "bin boot dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var src docs tests"
)
_FUNCTIONS = _build_alternation(
    "print println printf scanf len range open exit sizeof malloc str int eval sqrt sum max min"
)
DELIMITERS = "`$\\{<["
FUNCTION_WORDS = _build_alternation(
    "de la cu pe din este sunt e pentru care si sau un o mai nu se ca sa al ale lui fost are au dar prin"
)
"""Frequent unmarked Romanian words, which show that a line is prose."""
_TEX_COMMANDS = _build_alternation("""
    in notin cite ref label times cdot cap cup sum int partial alpha beta sigma sin cos tan to infty subset text
    textit textbf emph footnote item
    """)

_ALNUM = r"[\p{L}\p{M}\p{N}]"
_WORD = r"[\p{L}\p{M}\p{N}_]"
_START = rf"(?<!{_WORD})"
_END = rf"(?!{_WORD})"
_TOKEN_START = r"(?<![^\s\x00(\[„“«\"'`*=:>])"

# Punctuation belongs to an address only if more of the address follows, and brackets only in pairs.
_URL_PUNCTUATION = r"[.,;:!?'’*_~\-\p{Cf}]"
_URL_CHARACTER = rf"""(?:[^\s\x00<>"„”“‘«»()\[\]{{}}`…|–—\p{{Extended_Pictographic}}{_URL_PUNCTUATION}]
    |\([^\s\x00()]*+\)|\{{[^\s\x00{{}}]*+\}}|\[\w*+\](?==))"""
_URL_TAIL = rf"(?:{_URL_PUNCTUATION}*+{_URL_CHARACTER})"
_LABEL = rf"{_ALNUM}[{_ALNUM}\-]{{0,62}}+"
_URL_SUFFIX = rf"(?!{_WORD}|\.[a-z]{{2}})(?::\d{{2,5}}{_END})?(?:/{_URL_TAIL}*+|[?\#]{_URL_TAIL}++)?"
_HOST_START = rf"(?<!@|{_ALNUM}[.\-])"

_URL = rf"""
    [a-zA-Z][a-zA-Z\d+]{{1,30}}+://(?:(?:{_LABEL}\.){{1,8}}[a-z]{{2,24}}(?=,)|{_URL_TAIL}++)
  | (?i:www)\d?\.(?:{_LABEL}\.){{1,8}}(?:[a-z]{{2,24}}|[A-Z]{{2,24}}){_URL_SUFFIX}
  | {_HOST_START}(?:
        (?!(?i:readme|license|contributing|changelog)\.md|(?i:nr|art|alin|lit|pct|str|tel|prof|dr|ing)\.)
        (?=.[^.]|[a-z]\.(?:[a-z\d\-]{{3,63}}+\.|com\b|co/))
        (?:{_LABEL}\.){{1,8}}(?:{_DOMAINS}|RO|COM|ORG|NET){_URL_SUFFIX}
      | (?:{_LABEL}\.){{1,8}}{_WORDLIKE_DOMAINS}(?=/|(?<=\beuropa\.eu)){_URL_SUFFIX}
      | (?:(?:[a-z\d\-]{{2,63}}+)\.){{0,7}}(?P<ambiguous>[a-zA-Z][a-zA-Z\d\-]{{3,62}}+)
        \.{_WORDLIKE_DOMAINS}(?!-){_URL_SUFFIX}
      | (?:localhost(?=:\d)|\d{{1,3}}(?:\.(?!0\d)\d{{1,3}}){{3}}(?=:\d|/[a-z])){_URL_SUFFIX}
    )"""

_LINK_TARGET = r"(?<=\]\()(?=[^\s\x00()]*?[/\#.])[^\s\x00()]++(?=[)\ ])"

_EMAIL = rf"""
    (?<!{_WORD}[.+\-])(?:mailto:)?{_ALNUM}[{_WORD}.+%\-]{{0,63}}+@
    (?:{_LABEL}\.){{1,8}}(?:[a-z]{{2,24}}|[A-Z]{{2,24}}|[A-Z][a-z]{{1,2}}){_END}"""

_SEGMENT = rf"(?:[.\-]*+[{_WORD}+@%$~])++"
_FILE = rf"{_WORD}(?:[.\-]?{_WORD}){{0,120}}\.(?:{_EXTENSIONS}|(?<=[a-z_\d]{{4}}\.)(?<!alin\.)[ch](?!-)){_END}"
_WINDOWS_SEGMENT = rf"(?:{_SEGMENT}(?:\ {_SEGMENT}){{1,3}}(?:\ \(x86\))?(?=\\)(?<!:)|{_SEGMENT})"

_PATH = rf"""
    (?:[A-Za-z]:|%\w{{1,40}}%|(?<!\\)\\|HKEY_\w++)(?:\\{{1,2}}{_WINDOWS_SEGMENT})++\\?
  | [A-Za-z]:(?:\\|(?:/{_SEGMENT})++/?)
  | {_TOKEN_START}(?:
        (?:~|\.\.?|\$\w++)(?:/(?:\.\.(?=/)|{_SEGMENT}))++/?
      | /(?!\d)(?:{_SEGMENT}(?:/{_SEGMENT})++/?|{_FILE}|{_DIRECTORIES}{_END}/?|[a-z_\-]{{2,}}+/)
      | /(?!(?:sau|ori|luna?|ora|ani?|zi|zile|min|sec|buc|[mk][a-z]|[a-z]{{1,2}}){_END})[a-z_\-]++(?![{_WORD}/])
      | \.{_EXTENSIONS}(?:\.{_EXTENSIONS})?{_END}
      | \.(?:[a-z]{{2,12}}rc|git[a-z]*+|v?env|ssh|config|cache|local|profile|htaccess)(?:/{_SEGMENT})*+{_END}
    )
  | (?<!{_WORD}[./\\\-])(?:
        (?:[{_WORD}.\-]{{1,80}}+[/\\]){{0,16}}+{_FILE}
      | (?!(?:opt|media|var)/{_SEGMENT}(?!/)){_DIRECTORIES}(?:/{_SEGMENT})++/?
    )"""

_NAME = r"[A-Za-z_][A-Za-z\d_]{0,80}+"
# People type an underscore for a hyphen too: s_a dus, într_un.
_CLITIC = rf"(?:[smnlv]|ne|le|te|mi|s[aă]|[sșştțţ]i|[îi]ntr|dintr|printr)_(?:a[miur]?|[iol]|un|mi){_END}"
_SNAKE = rf"(?!{_CLITIC})(?=[\d_]{{0,20}}\p{{L}})_{{0,2}}{_ALNUM}++(?:__?{_ALNUM}++)++(?:__)?|__[a-z]++__"
_CAMEL_WORD = r"\p{Lu}{1,5}+\p{Ll}++\d*+"
_CAMEL = rf"(?=\w{{6}})\p{{Ll}}{{2,}}+\d*+(?:{_CAMEL_WORD})++\p{{Lu}}*+|(?:[A-Z][a-z]++){{3,}}+"
_ARGUMENT_TEXT = r"[^()\x00\n]{0,70}+"
_ARGUMENTS = rf"\({_ARGUMENT_TEXT}(?:\({_ARGUMENT_TEXT}\){_ARGUMENT_TEXT}){{0,3}}+\)"
_QUALIFIERS = rf"(?:{_NAME}(?:\.|::|->)){{0,6}}"
_MEMBERS = rf"(?:(?:\.|::|->)[a-z_][A-Za-z\d_]++{_END}(?:{_ARGUMENTS})?)*+"

_CODE = rf"""
    (?<!{_WORD}\.(?=[a-z]))(?:
        {_QUALIFIERS}(?:
            (?:{_SNAKE})(?!{_ALNUM})(?:{_ARGUMENTS})?
          | (?:{_CAMEL}){_ARGUMENTS}
          | {_WORD}{{1,80}}+\(\)
          | {_NAME}(?=\((?:[^()\x00\s]|(?<=,)\ |\ (?==)){{0,70}}?[_="']){_ARGUMENTS}
          | {_FUNCTIONS}{_ARGUMENTS}
        )
      | (?:{_NAME}\.){{1,6}}[a-z_]{{3,}}+(?<!alin|art|lit|pct){_ARGUMENTS}
      | {_NAME}(?:::{_NAME})++(?:{_ARGUMENTS})?
      | {_QUALIFIERS}(?P<ambiguous>{_CAMEL}){_END}
      | {_NAME}(?:\[(?:[0ijk]|-1|["']\w{{1,40}}+["'])\])++
      | [A-Za-z_][A-Za-z\d_]{{1,40}}+=(?=[\w"'$/.])(?:["'][!-~]{{1,60}}?["']|[.]?[\w$/](?:[.,:\-]?[\w$/])*+)
      | (?!nr|art|alin|lit|[ck]m\d)(?P<ambiguous>[a-z]{{2,6}}+)(?<![aeiou][aeiou])\d{{1,4}}+{_END}
      | (?=[a-z]{{2,40}}+\.[a-z])
        (?![a-z.]{{0,80}}?\b(?:nr|art|alin|lit|pct|str|prof|univ|dr|ing|etc|pt|ex|sec|vol|jud|op|dl)\.)
        (?P<ambiguous>[a-z]{{2,40}}+)(?:\.[a-z]{{2,40}}+){{1,6}}+{_END}
    ){_MEMBERS}
  | {_TOKEN_START}(?:
        --[a-z][a-z\d]++(?:[\-_][a-z\d]++)*+{_END}(?:={_URL_TAIL}++)?
      | (?<=[a-z\d]\ )-(?:[b-hj-kp-rtuw-zA-Z]|[b-df-hj-np-tv-xz]{{2,5}})(?![{_WORD}\-'’])
      | \$(?:[A-Za-z_]\w++|\{{\w++\}})
      | (?<![^\s\x00]):[a-z_]{{3,40}}+{_END}:?
      | @[A-Za-z_](?:\.?\w){{2,40}}+
    )
  | (?i:ctrl|alt|shift|cmd|win|altgr)(?:\+(?:[A-Za-z\d]{{1,9}}+{_END}|[\\\[\]])){{1,3}}+
  | g\+\+
  | 0x[\da-fA-F]++{_END}"""

_TAG = r"""(?<!<)</?[a-z][a-z\d]{0,15}+(?:\ [a-z\-]{1,20}+=(?:"[^"\x00]{0,60}+"|'[^'\x00]{0,60}+')){0,4}+\ ?/?>"""

_ENTITY = r"&(?:[A-Za-z][A-Za-z\d]{1,30}+|\#\d{1,7}+|\#[xX][\da-fA-F]{1,6}+);"
# A percent sign after a digit is a unit, even if the space after it is missing (50%si).
_PLACEHOLDER = r"""
    (?<!\d)%(?:
        \([\w.]{1,60}+\)[\-+0\#]?\d{0,3}+(?:\.\d)?[a-zA-Z]?
      | [A-Za-z_]\w{1,40}+%
      | (?:\d\$)?[\-+0\#]?\d{0,3}+(?:\.\d\d?)?(?:l?[disu]|[cfxtaSAIT@])(?!\p{L})
    )
  | [%$\#]?(?:\{\{[^\s\x00{}]{1,80}+\}\}|\{[\w$\#.][\w.:!<>\[\]\-]{0,80}+\})"""
_HASHTAG = rf"{_TOKEN_START}(?<!\]\()\#(?=\d*+\p{{L}}){_WORD}{{2,}}+(?:-(?!ul|uri){_WORD}++)*+"

# Most positions are rejected here, before any other pattern is tried.
_PLAIN_WORD = r"(?:\p{Lu}?\p{Ll}++|\p{Lu}++|\d++)?+[,;:.)]{0,3}+[\s\x00]"

_TOKENS = rf"""
        (?=[<&%$\#{{])(?P<code>{_TAG}|{_ENTITY}|{_PLACEHOLDER}|{_HASHTAG})
      | {_START}(?!{_PLAIN_WORD})(?:
            (?=[^\s\x00@]{{1,72}}+@)(?P<email>{_EMAIL})
          | (?P<url>(?=[^\s\x00.:]{{1,64}}+[.:])(?:{_URL})|{_LINK_TARGET})
          | (?=[^\s\x00./\\:]{{0,256}}+[./\\:])(?P<path>{_PATH})
          | (?P<code>{_CODE})
        )"""

# A backtick after a letter is an apostrophe (într`o, las` că), and one that opens a word closes nothing.
_BACKTICKS = rf"(?<![`{_ALNUM}])(?>```(?s:.+?)```|``[^`\n](?:[^`\n]|`(?!`))*+``|`[^`\n]++`)(?!`|(?<=\s`++){_ALNUM})"
# Unlike the words between two prices, a formula has a TeX operator, or no space inside its dollar signs.
_FORMULA = rf"""
    (?<![$\\{_ALNUM}])(\$\$?)(?:
        (?=[^\s\d$])[^$\n]{{1,200}}+(?<=[^\s\d(]|[\^_=<>+*/,\-]\ ?\d+)
      | (?=[^\s$])(?=[^$\n]*?[\\^_=<>])[^$\n]++(?<=\S)
      | (?=[^$\n]{{0,400}}?(?:\\[A-Za-z]|\w[\^_][\w{{]))[^$\n]{{1,400}}+
    )\1(?![${_ALNUM}])
  | (?<!\S\S)\\\((?:[^\\\n]|\\[^()\n]){{1,400}}+\\\)
  | (?<!\S\S)\\\[(?:[^\\\n]|\\[^\[\]\n]){{1,400}}+\\\]"""
# The â key of the Romanian layout types a backslash when a US layout is active (c\nd), so a command that follows a
# letter must be a known one or have an argument.
_TEX_ARGUMENT = r"\{(?:[^{}\n]|\{[^{}\n]{0,200}+\}){0,200}+\}"
_TEX_COMMAND = rf"""
    (?:(?<![{_ALNUM}:\\])\\[A-Za-z]{{2,}}+|\\{_TEX_COMMANDS}|\\[A-Za-z]{{2,}}+(?=\{{))(?!\p{{L}})
    \*?(?:\[[^\[\]\n]{{0,80}}+\])?(?:{_TEX_ARGUMENT})*+"""
_TEMPLATE = r"""
    \{\{[^{}\n]{1,200}+\}\} | \{%[^{}%\n]{1,200}+%\} | <%[^<>%\n]{1,200}+%> | <\?php[^?\n]{1,200}+\?>
  | \{\w{1,40}+,\ ?(?:plural|select|number|date|time)\b
  | \[\[[^\[\]\n]{1,80}+\]\] | (?<=\p{L}\])\[\p{L}[\w\ \-]{0,60}+\]"""
_CODE_LINE = rf"""
    (?<!\S)(?:
        [\w.\-]{{1,32}}+@[\w.\-]{{1,64}}+:[^\s$\#]{{0,120}}+\ ?[$\#]
      | \[[\w.\-]{{1,32}}+@[\w.\-]{{1,64}}+\ [^\s\]]{{1,120}}+\][$\#]
      | (?:PS\ )?[A-Z]:\\[^<>\n]{{0,120}}+>
    )[^\n]*+
  | (?m:^)[\ \t]{{0,16}}+(?:\$\ (?=[a-z./~])|>>>\ (?=[^\n]*?[=(]|import\ ))
    (?!(?:[^\n"'\#]*?\ )?{FUNCTION_WORDS}\ )[^\n]++
  | (?m:^)[\ \t]{{0,16}}+\K[a-z_][A-Za-z\d_.\[\]]{{1,60}}+\ [\-+*/:]?=\ (?![^\n"'\#]*?\b{FUNCTION_WORDS}\ )
    [\ -~]++(?<![.,:!?])(?=\r?\n|$)"""


@cache_on_disk
def compile_token_pattern() -> regex.Pattern[str]:
    """Return the pattern of technical tokens.

    The group that matched names the kind. A match does not count if its group `ambiguous` is a Romanian word.
    """
    return regex.compile(_TOKENS, regex.VERSION1 | regex.VERBOSE)


@cache_on_disk
def compile_delimited_pattern() -> regex.Pattern[str]:
    """Return the pattern of code that starts with one of `DELIMITERS` and may contain spaces."""
    return regex.compile(f"{_BACKTICKS}|{_FORMULA}|{_TEX_COMMAND}|{_TEMPLATE}", regex.VERSION1 | regex.VERBOSE)


@cache_on_disk
def compile_code_line_pattern() -> regex.Pattern[str]:
    """Return the pattern of a line of code: a shell or Python prompt with its command, or an assignment."""
    return regex.compile(_CODE_LINE, regex.VERSION1 | regex.VERBOSE)
