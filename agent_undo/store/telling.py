"""Which lines of a private file give it away, and which could stand in any file. It only judges text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from agent_undo.patch import text

_SHORTEST_MARK = 7  # a shorter text would turn up inside other lines by chance
_SHORTEST_VALUE = 6
_ASSIGNMENT = re.compile(rb"""(?:export\s+)?["']?([\w.-]+)["']?\s*[:=]\s*(.*)""")
_CREDENTIAL = re.compile(
    rb"""(?<![\w.-])(?P<name>[\w.-]{0,60}?(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|salt|auth)[_\d]{0,9})
    (?:["']?\ {0,9}[:=]\ {0,9}|(?<=password)\ (?=\S{1,200}$))
    (?:"(?P<double>[^"]{3,4000})"|'(?P<single>[^']{3,4000})'|(?P<bare>[^\s"',;&()\[\]]{3,4000})(?![^\s"',;&]))""",
    re.IGNORECASE | re.VERBOSE,
)
_LOGIN = re.compile(rb"://(([^\s/:@]{0,200}):([^\s/@]{3,200})@)")
_LONG_WORD = re.compile(rb"[A-Za-z0-9]{16,}")
_TELLING_VALUE = re.compile(rb"[^\s./]{10,}")  # even without its name; an address or a path is not
_PLAIN_NAME = re.compile(
    rb"(?:.*[_.-])?(?:env|debug|port|host|level|region|name|mode|tz|lang|locale|version|type|driver"
    rb"|timeout|dir|path|enabled|user|model)",
    re.IGNORECASE,
)
_NAMES_A_THING = re.compile(  # which source and docs mention too
    rb"(?:.*[_.-])?(?:db|database|schema|table|bucket|queue|topic|index|project|app|service|prefix|namespace"
    rb"|image|cluster|profile|username|title)",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(
    rb"true|false|yes|off|null|none|development|production|staging|default|\$\w+|[$%]?\{.*|<.*>"
    rb"|(?:your|change.?(?:me|this)|replace|example|placeholder|xxx|todo).*|.*\.\.\."
    rb"|(?:[\w+]+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)[\w:/.-]*",
    re.IGNORECASE,
)
# Comments, sections, a key's armour, imports, and lines with no word of five letters.
_PLAIN_LINE = re.compile(
    rb"#|//|/?\*|;|\[[\w .-]*\]$|-----|(?:import|from|use|package) |return\b|\W*\w{0,4}\W*$"
)
_COMMENT = b"#;/ \t"
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def comparable(data: bytes) -> bytes:
    """Text in UTF-8 with no BOM, however it was saved. Other data stays as it is."""
    if b"\0" not in data and data.isascii():
        return data
    return text.decode(data).encode() if text.is_text(data) else data


def lines_of(data: bytes) -> frozenset[bytes]:
    """The lines of comparable data, whatever their endings and indentation. A binary is one line."""
    return frozenset([data] if b"\0" in data else filter(None, map(bytes.strip, data.splitlines())))


def words_of(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_WORDS).split()


def name_of(line: bytes) -> bytes:
    """What a line assigns to, or else the line itself."""
    match = _ASSIGNMENT.match(line)
    return match[1] if match else line


def _value_of(line: bytes) -> bytes:
    match = _ASSIGNMENT.match(line)
    return match[2].partition(b" #")[0].strip(b"\"',; ") if match else b""


@lru_cache(maxsize=1 << 14)
def is_commonplace(line: bytes) -> bool:
    if b"\0" in line:
        return False
    if _PLAIN_LINE.match(line):
        is_plain = True
    elif match := _ASSIGNMENT.match(line):
        value = _value_of(line)
        is_plain = len(value) < _SHORTEST_VALUE or bool(
            _PLAIN_VALUE.fullmatch(value) or _PLAIN_NAME.fullmatch(match[1])
        )
    else:
        is_plain = False
    return is_plain and not any(credentials(line))


def marks_of(line: bytes, only_credentials: bool = False) -> set[bytes]:
    """The texts that give a line of a secret file away, in whatever surroundings they stand."""
    if b"\0" in line:
        return set()
    marks = set(credentials(line))
    holds_a_credential = bool(marks)
    uncommented = line.lstrip(_COMMENT)
    if b"=" in uncommented:
        line = uncommented
    if not (only_credentials or is_commonplace(line) or line.isalpha()):
        marks.add(line.removeprefix(b"export ").rstrip(b",;"))
        value = _value_of(line)
        is_a_name = value.isalpha() or _NAMES_A_THING.fullmatch(name_of(line))
        if _TELLING_VALUE.fullmatch(value) and (holds_a_credential or not is_a_name):
            marks.add(value)
    return {mark for mark in marks if len(mark) >= _SHORTEST_MARK}


def credentials(line: bytes) -> Iterator[bytes]:
    """The keys, tokens and passwords in a line: with their names, and alone where they are no word."""
    for match in _CREDENTIAL.finditer(line):
        name = match["name"]
        value = match["double"] or match["single"] or match["bare"]
        is_random = looks_random(value)
        # Code is full of the likes of `key: "title"` and `token = next_token`.
        is_code = not (is_random or name.isupper() or name == b"password" == line[: len(name)].lower())
        if not (is_code or _PLAIN_VALUE.fullmatch(value)):
            yield from (match[0], b"%s=%s" % (name, value))
            if is_random:
                yield value
    for login, user, password in _LOGIN.findall(line):
        if password != user and not _PLAIN_VALUE.fullmatch(password):
            yield password if looks_random(password) else login
    yield from (word for word in _LONG_WORD.findall(line) if looks_random(word) and not _is_a_name(word))
    if line.isalnum() and looks_random(line):
        yield line


def looks_random(value: bytes) -> bool:
    has_both = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    return len(value) >= _SHORTEST_MARK and bool(has_both) and b" " not in value


def _is_a_name(word: bytes) -> bool:
    """Whether it reads like `S3ClientConfiguration`."""
    in_syllables = sum(map(len, re.findall(rb"[a-z]{3,}", word)))
    return not word.islower() and len(re.findall(rb"\d", word)) <= 3 and in_syllables > 0.6 * len(word)
