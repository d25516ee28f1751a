"""The languages in which layout can be told from content, and what their strings and comments look like."""

from __future__ import annotations

import re
from enum import Enum


class Language(Enum):
    PYTHON = "py pyi pyw"
    JAVASCRIPT = "js jsx mjs cjs ts tsx mts cts"
    RUST = "rs"
    C_LIKE = "c h cc cpp cxx hh hpp m mm java cs go kt kts swift dart scala proto"
    CSS = "css scss less"
    JSON = "json jsonc json5"


_BY_SUFFIX = {suffix: language for language in Language for suffix in language.value.split()}
_SIGNS = {
    Language.PYTHON: rb"^[ \t]*(?:(?:def|class) \w+.*[:(,]|from [\w.]+ import .*|import [\w.]+)\r?$",
    Language.RUST: rb"^[ \t]*(?:(?:pub\S* )?(?:unsafe )?fn \w|use \w+::|impl\b)",
    Language.JAVASCRIPT: rb"^[ \t]*(?:const|let|var|function|export|import|module\.exports) .*[=({]",
}


def language_of(path: str, data: bytes) -> Language | None:
    """The language by the file's suffix; with no suffix, by its first line; with no name, by its looks."""
    name = path.rpartition("/")[2]
    if "." in name:
        return _BY_SUFFIX.get(name.rpartition(".")[2].lower())
    if path:
        program = re.match(rb"#!.*\b(?:(python)|node)", data)
        return (Language.PYTHON if program[1] else Language.JAVASCRIPT) if program else None
    counts = {language: len(re.findall(sign, data, re.M)) for language, sign in _SIGNS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


# A closing mark is optional throughout. Else each unclosed opening would search the rest of the file.
def _quoted(mark: bytes) -> bytes:
    return rb"%s(?:[^%s\\\n]+|\\[\s\S])*%s?" % (mark, mark, mark)


def _long(mark: bytes) -> bytes:
    return rb"%s{3}(?:[^%s\\]+|\\[\s\S]|%s(?!%s{2}))*(?:%s{3})?" % ((mark,) * 5)


_SHORT = _quoted(b'"') + b"|" + _quoted(b"'")
_TEMPLATE = rb"`(?:[^`\\$]+|\\[\s\S]|\$\{(?:[^`{}]|`[^`]{0,500}`){0,500}\}|\$)*`?"
_REGEX = (
    rb"""(?:(?<![\w)\]}"'`<])(?<![\w)\]}"'`] )|(?<=return ))"""
    rb"/(?![*/]|(?<!\(/)[> ])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}\]){1,500}/[a-z]*"
)
_CHARACTER = rb"'(?:\\.[^'\n]{0,9}|[^'\\\n][\x80-\xbf]*)'"
_SLASHES = rb"//.*|/\*[\s\S]*?(?:\*/|\Z)"

STRINGS = {
    Language.PYTHON: rb"(?:\b[rRbBuUfFtT]{1,2})?(?:%s|%s|%s)" % (_long(b'"'), _long(b"'"), _SHORT),
    Language.JAVASCRIPT: b"|".join((_SHORT, _TEMPLATE, _REGEX)),
    Language.RUST: rb'\bb?r#+"[\s\S]*?(?:"#+|\Z)|\bb?r"[^"]*"?|"(?:[^"\\]+|\\[\s\S])*"?|' + _CHARACTER,
    Language.C_LIKE: b"|".join((rb'\bR"\w*\([\s\S]*?(?:\)\w*"|\Z)', _long(b'"'), _SHORT, rb"`[^`]*`?")),
    Language.CSS: _SHORT + rb"""|url\([^"')\n]*\)?""",
    Language.JSON: _SHORT,
}
COMMENTS = {**dict.fromkeys(Language, _SLASHES), Language.PYTHON: rb"#.*"}

WORD = rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*"
