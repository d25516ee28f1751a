"""The punctuation that a formatter may add or drop, as against that which means something."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.patch.languages import Language
from agent_undo.patch.literals import QUOTE

OPENERS = frozenset({b"(", b"[", b"{"})
CLOSERS = frozenset({b")", b"]", b"}"})
STATEMENT = b"\x01"  # starts the token that starts a Python statement
BODY = STATEMENT + b"+"  # the first of a block, which may also stand on the line of its colon


def _levels(*rows: str) -> dict[bytes, int]:
    return {word.encode(): level for level, row in enumerate(rows, 1) for word in row.split()}


# How tightly each operator binds, loosest first.
_GENERATOR, _COMMA, _ASSIGNMENT, _CONDITION, _UNARY, _POSTFIX, _ATOM = 1, 2, 3, 4, 20, 21, 22
_ASSIGNING = "= += -= *= /= %= &= |= ^= **= <<= >>= "
_PYTHON = _levels(
    *("for", ",", _ASSIGNING + ":= : //= @= -> lambda yield as", "if else", "or", "and", "not"),
    *("in is < > <= >= == !=", "|", "^", "&", "<< >>", "+ -", "* / // % @", "~", "**", "await"),
)
_JAVASCRIPT = _levels(
    *(";", ",", _ASSIGNING + "&&= ||= ??= => : ... yield", "?", "|| ??", "&&", "|", "^", "&"),
    *("== != === !==", "< <= > in instanceof as satisfies", "<<", "+ -", "* / %", "**"),
    *("! ~ typeof void delete await ++ --", "new ?. function class"),
)
_LEFT_TO_RIGHT = frozenset(b"or and || && ?? | ^ & + - * / // % == != === !==".split())
_SIGNS = frozenset(b"+ - * **".split())
# Words after which an expression starts. After any other, a parenthesis is a call's or a statement's own.
_LEADING = {
    Language.PYTHON: frozenset(b"return assert elif while with del raise from import except".split()),
    Language.JAVASCRIPT: frozenset(b"return throw case of default".split()),
    Language.RUST: frozenset(b"return in let mut match for".split()),
}
_BEFORE_A_BARE_TUPLE = frozenset(b"= return for in import del with yield".split())
_HEADS = frozenset({b"if", b"for", b"while"})
_GOES_ON = frozenset({b"(", b"[", b"+", b"-"})  # would continue the statement above, but for a semicolon


@dataclass
class _Group:
    """What stands between two brackets."""

    start: int
    loosest: int = _ATOM  # of its own operators
    commas: int = 0
    has_statements: bool = False
    has_arms: bool = False  # it is the body of a `match`


def drop_optional(code: list[bytes], language: Language) -> None:
    """Empty the tokens that may come or go with no change of meaning."""
    _Pass(code, language).run()


class _Pass:
    def __init__(self, code: list[bytes], language: Language) -> None:
        self._result, self._language = code, language
        self._code = [*code, STATEMENT, STATEMENT]  # the last two also serve for the indexes -1 and -2
        self._levels = {Language.PYTHON: _PYTHON, Language.JAVASCRIPT: _JAVASCRIPT}.get(language, {})
        self._groups = [_Group(-1)]
        self._head_ends: set[int] = set()

    def run(self) -> None:
        levels, groups = self._levels, self._groups
        notable = {*levels, *OPENERS, *CLOSERS, BODY, b",", b";", b"=>"}
        for index, token in enumerate(self._code):
            if token not in notable:
                continue
            group = groups[-1]
            if token in OPENERS:
                groups.append(_Group(index))
            elif token in CLOSERS:
                if len(groups) > 1:
                    self._close(groups.pop(), index)
            elif token == BODY or (token == b"," and self._is_optional_comma(group, index)):
                self._result[index] = b""
            else:
                group.loosest = min(group.loosest, levels.get(token, _ATOM))
                self._note(group, token, index)

    def _note(self, group: _Group, token: bytes, index: int) -> None:
        if token == b",":
            group.commas += 1
        elif token == b"=>":
            group.has_arms = self._language is Language.RUST
        elif token == b";":
            group.has_statements = True
            if self._is_optional_semicolon(group, index):
                self._result[index] = b""
        elif token == b":" and self._language is Language.JAVASCRIPT:
            key = self._code[index - 1]
            if key.startswith(QUOTE * 2) and self._code[index - 2] in (b"{", b","):
                self._result[index - 1] = key[2:] if key[2:].decode("latin-1").isidentifier() else key

    def _is_optional_comma(self, group: _Group, index: int) -> bool:
        code, language = self._code, self._language
        opener, following = code[group.start], code[index + 1]
        if language is Language.JSON or code[index - 1] in (b",", b"["):
            return False
        if language is Language.RUST and opener != b"(" and (group.has_arms or following in (b"{", b";")):
            return True  # after an arm, or a `where` clause
        if following not in CLOSERS:
            return following == b">" and language is not Language.CSS
        if group.commas or language not in (Language.PYTHON, Language.RUST):
            return True
        # It may be all that makes a tuple.
        is_applied = self._ends_operand(group.start - 1) or code[group.start - 1] == b"import"
        if opener == b"(":
            return is_applied or (language is Language.RUST and code[group.start - 1] in (b"!", b">"))
        return not (opener == b"[" and is_applied and language is Language.PYTHON)

    def _is_optional_semicolon(self, group: _Group, index: int) -> bool:
        code = self._code
        previous, following = code[index - 1], code[index + 1]
        if self._language is Language.CSS:
            return following == b"}"
        if self._language is Language.PYTHON:
            return following.startswith(STATEMENT)
        if self._language is not Language.JAVASCRIPT or code[group.start] == b"(":
            return False
        if index - 1 in self._head_ends or previous == b"else":
            return False  # it is the whole body
        return following not in _GOES_ON and (previous != b"return" or following == b"}")

    def _close(self, group: _Group, stop: int) -> None:
        code, start = self._code, group.start
        if self._language is Language.RUST:
            is_body = code[start] == b"{" and code[start - 1] in (b"=>", b"|", b"||")
            is_optional = is_body and not group.has_statements and stop > start + 1
        else:
            is_optional = code[start] == b"(" and bool(self._levels) and self._is_redundant(group, stop)
        if is_optional:
            self._result[start] = self._result[stop] = b""
            self._groups[-1].loosest = min(self._groups[-1].loosest, group.loosest)
        elif code[start - 1] in _HEADS:
            self._head_ends.add(stop)

    def _is_redundant(self, group: _Group, stop: int) -> bool:
        """Whether the expression means the same without these parentheses."""
        code, start = self._code, group.start
        is_python = self._language is Language.PYTHON
        previous, following = code[start - 1], code[stop + 1]
        if stop == start + 1:
            return is_python and code[start - 2] == b"class"
        if self._ends_operand(start - 1) or previous in (b"new", b"?.", b"function"):
            return False
        if not is_python and code[start + 1] == b"{" and previous == b"=>":
            return False  # an object, not a body
        if not is_python and (code[start + 1], code[stop - 1]) == (b"<", b">"):
            return True  # JSX
        if group.loosest == _COMMA and is_python:
            begins = previous in _BEFORE_A_BARE_TUPLE or previous.startswith(STATEMENT)
            ends = following in (b"=", b":") or following.startswith(STATEMENT)
            is_target = (previous, following) == (b"for", b"in")
            return is_target or (begins and ends and len(self._groups) == 1 and previous != b"in")
        right = self._pull_from_the_right(following)
        goes_first = group.loosest == right and following in _LEFT_TO_RIGHT
        if is_python and following in (b"==", b"!="):
            goes_first = False  # comparisons chain
        return group.loosest > self._pull_from_the_left(start - 1) and (group.loosest > right or goes_first)

    def _pull_from_the_left(self, index: int) -> int:
        token = self._code[index]
        if token in _SIGNS and not self._ends_operand(index - 1):
            return _UNARY
        level = self._levels.get(token, _COMMA)
        is_keyword = token == b"if" and self._code[index - 1].startswith(STATEMENT)
        return _COMMA if level <= _ASSIGNMENT or is_keyword or token in (b"?", b"else") else level

    def _pull_from_the_right(self, token: bytes) -> int:
        if token in (b".", b"(", b"[", b"?.", b"=>", b"++", b"--", b"!") or token.startswith(QUOTE + b"`"):
            return _POSTFIX
        if token == b"not":
            return self._levels[b"in"]
        level = self._levels.get(token, _COMMA)
        return _COMMA if level <= _ASSIGNMENT else level

    def _ends_operand(self, index: int) -> bool:
        token = self._code[index]
        if token in CLOSERS or token.startswith(QUOTE):
            return True
        is_word = token[:1].isalnum() or token[:1] in (b"_", b"$") or token >= b"\x80"
        is_keyword = token in self._levels or token in _LEADING.get(self._language, ())
        return is_word and (not is_keyword or self._code[index - 1] == b".")
