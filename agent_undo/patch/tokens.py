"""A file as the tokens that a formatter leaves alone."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

from agent_undo.patch import literals
from agent_undo.patch.document import Document
from agent_undo.patch.indentation import indentation
from agent_undo.patch.languages import COMMENTS, STRINGS, WORD, Language
from agent_undo.patch.punctuation import BODY, CLOSERS, OPENERS, STATEMENT, drop_optional

LARGEST = 1_500_000  # bytes of a file whose tokens are worth reading
_NUMBER = rb"(?:\d|(?<![\w.)\]])\.\d)(?:[eE][-+]\d|\w|\.(?![.A-Za-z_]))*"
# `>` stands alone, since a formatter may break `>>` at the end of nested generics.
_OPERATOR = rb"\.\.[.=]?|[=!]==|\*\*=?|<<=?|&&=?|\|\|=?|\?\?=?|\?\.(?!\d)|[-+*/%&|^<=!:]=|[-=]>|::|\+\+|--"
_CODE = {
    Language.PYTHON: b"|".join((WORD, _NUMBER, rb"//=?|>>=?|>=|\\\n|\*\*=?|<<=?|[-+*/%&|^<=!:@]=|->")),
    Language.C_LIKE: b"|".join((rb"#[ \t]*define[ \t]+\w+\(?", WORD, _NUMBER, _OPERATOR)),
    # A space is a combinator in a selector, so a run with none in it is one token.
    Language.CSS: rb"""\)?[^\s{};,()>:"']+:?|\):""",
}
_ENDED_BY_A_NEWLINE = frozenset({b"return", b"break", b"continue", b"yield"})


class Cut(NamedTuple):
    """The start of a line. Two versions can be spliced where they have equal cuts."""

    token: int  # the index in `Tokens.document` of the first token after it
    depth: int  # brackets that are open, the optional ones included
    inside: bytes  # the opening mark of the string or comment that it lies in


class Tokens(NamedTuple):
    document: Document  # whose lines are the tokens
    starts: list[int]  # by line: the index of its first token
    states: list[tuple[int, bytes] | None]  # by line; None where it goes on with a token of the line above
    verbatim: set[int]  # the lines whose indentation is part of a string
    inset: dict[int, int]  # for the lines of a docstring, how far they stand from its margin

    def cut(self, line: int) -> Cut | None:
        state = self.states[line]
        return Cut(self.starts[line], *state) if state else None

    def of_lines(self, start: int, stop: int) -> list[bytes]:
        return self.document.keys[self.starts[start] : self.starts[stop]]


@lru_cache(maxsize=4)  # the result of one step is what the next starts from
def tokens_of(data: bytes, language: Language) -> Tokens:
    """The tokens, each in one spelling. Lines have the indexes that `Document(data)` gives them."""
    return _Reader(Document(data), language).read()


@cache
def _pattern(language: Language) -> re.Pattern[bytes]:
    code = _CODE.get(language, b"|".join((WORD, _NUMBER, _OPERATOR)))
    return re.compile(rb"(%s)|(%s)|(%s|\n|\S)" % (COMMENTS[language], STRINGS[language], code))


class _Reader:
    def __init__(self, document: Document, language: Language) -> None:
        self._lines, self._language = document.keys, language
        self._code: list[bytes] = []  # an optional token becomes empty
        self._comments: list[tuple[int, bytes]] = []  # each with the index of the code that follows it
        self._firsts = [(0, 0), (0, 0)]  # by line: how much code and how many comments lie above it
        self._states: list[tuple[int, bytes] | None] = [None, (0, b"")]
        self._verbatim: set[int] = set()
        self._inset: dict[int, int] = {}
        self._depth = 0
        self._indents = [b""]
        self._open_string = -1  # in Python, the string that the next one would be joined to

    def read(self) -> Tokens:
        is_python, code = self._language is Language.PYTHON, self._code
        text = b"\n".join([*self._lines[1:-1], b""])
        at_statement = is_python
        for comment, string, token in _pattern(self._language).findall(text):
            if token == b"\n":
                self._end_line()
                at_statement = is_python and not self._depth
                continue
            if comment:
                self._add_comment(comment)
                continue
            if at_statement:
                at_statement = False
                code.append(self._level())
            if string:
                self._add_string(string)
            elif token in OPENERS:
                self._depth += 1
                code.append(token)
            elif token in CLOSERS:
                self._depth = max(self._depth - 1, 0)
                code.append(token)
            elif token == b"\\\n":
                self._start_line(None)
            else:
                code.append(literals.number(token, self._language) if token[0] in b".0123456789" else token)
        drop_optional(code, self._language)
        return self._finished()

    def _end_line(self) -> None:
        if self._language is Language.JAVASCRIPT and self._code and self._code[-1] in _ENDED_BY_A_NEWLINE:
            self._code.append(b";")
        self._start_line(b"")

    def _start_line(self, inside: bytes | None) -> None:
        self._firsts.append((len(self._code), len(self._comments)))
        self._states.append(None if inside is None else (self._depth, inside))

    def _level(self) -> bytes:
        """The token that starts a Python statement: how many blocks deep it is."""
        own, indents = indentation(self._lines[len(self._firsts) - 1]), self._indents
        if own != indents[-1] and own.startswith(indents[-1]):
            indents.append(own)
            if self._code[-1:] == [b":"]:
                return BODY
        while len(indents[-1]) > len(own):
            indents.pop()
        return STATEMENT + b"%d" % len(indents) + (b"" if own == indents[-1] else own)

    def _add_comment(self, comment: bytes) -> None:
        for number, piece in enumerate(literals.comment(comment)):
            if number:
                self._start_line(b"/*")
            self._comments.append((len(self._code), piece))

    def _add_string(self, string: bytes) -> None:
        code, is_python = self._code, self._language is Language.PYTHON
        is_docstring = is_python and code[-1].startswith(STATEMENT)
        opening, pieces = literals.string(string, self._language, is_docstring)
        if is_python and len(pieces) == 1 and self._joined(pieces[0]):
            return
        self._open_string = len(code) if len(pieces) == 1 else -1
        for number, piece in enumerate(pieces):
            if number:
                if is_docstring:
                    self._inset[len(self._firsts)] = len(indentation(piece[1:]))
                else:
                    self._verbatim.add(len(self._firsts))
                self._start_line(opening)
            code.append(piece)

    def _joined(self, piece: bytes) -> bool:
        """Make one token of strings that stand side by side, as Python does."""
        code, last = self._code, self._open_string
        whole = literals.joined(code[last], piece) if last == len(code) - 1 else None
        if whole is None or (self._comments and self._comments[-1][0] > last):
            return False
        code[last] = whole
        line = len(self._firsts) - 1
        while self._firsts[line][0] > last and self._states[line]:
            self._states[line] = None
            line -= 1
        return True

    def _finished(self) -> Tokens:
        kept = [0, *accumulate(map(bool, self._code))]
        keys: list[bytes] = []
        done = 0
        for index, comment in self._comments:
            keys += filter(None, self._code[done:index])
            keys.append(comment)
            done = index
        keys += filter(None, self._code[done:])
        starts = [1 + kept[code] + comments for code, comments in self._firsts]
        return Tokens(Document.of(keys), starts, self._states, self._verbatim, self._inset)
