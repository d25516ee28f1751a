"""A real edit, then what a person or a formatter ordinarily does next, with the answer known.

The edits are the hunks between two releases of a package.
"""

import ast
import difflib
import random
import re
import tokenize
from io import BytesIO
from typing import NamedTuple

from tests.benchmarks.packages import ORACLES, STYLES, formatted

KINDS = ("neighbour", "formatter", "rename", "retouched")
LARGEST_FILE = 40_000
LARGEST_EDIT = 40

_DECLARED = re.compile(rb"^\s*(?:var |let (?:mut )?|const )?([a-z_]\w{3,}) = ", re.M)
_OPENERS = rb"def |class |(?:export |async )*function |(?:pub )?(?:unsafe )?fn |impl\b"
_BLOCK = re.compile(rb"^(?:%s).*\n(?:[ \t].*\n|\n(?=[ \t])|[)}].*\n)+\n+" % _OPENERS, re.M)
_WORDS_IN_QUOTES = re.compile(rb"""[(=,:\s]f?["'`]+([A-Za-z][\w.:,]* [\w.:, ]*\w)""")


class Case(NamedTuple):
    kind: str
    path: str
    before: bytes
    after: bytes
    now: bytes
    answer: bytes  # empty if it must be refused


def generate(package, count, seed):
    """Up to `count` cases of each kind."""
    rng = random.Random(seed)
    old, new = package.sources(package.old), package.sources(package.new)
    files = [file for file in sorted(new.rglob(f"*{package.suffix}")) if file.stat().st_size <= LARGEST_FILE]
    texts = {str(file.relative_to(new)): file.read_bytes() for file in files}
    edits = [
        edit for path, text in texts.items() if (old / path).is_file() for edit in _edits(path, old, text)
    ]
    rng.shuffle(edits)
    beside = [case for path, text in texts.items() for case in _neighbours(path, text, rng)]
    rng.shuffle(beside)
    reformatted = list(_formatters(edits[: count * 3], package.suffix))
    rng.shuffle(reformatted)
    groups = beside, reformatted, list(_renames(edits, rng)), list(_retouched(reformatted))
    return [case for group in groups for case in group[:count]]


def _edits(path, old, text):
    """The new release's file, and the same without one of its hunks."""
    a, b = (old / path).read_bytes().splitlines(keepends=True), text.splitlines(keepends=True)
    for group in difflib.SequenceMatcher(None, a, b, autojunk=False).get_grouped_opcodes(3):
        (_, a_start, _, b_start, _), (_, _, a_stop, _, b_stop) = group[0], group[-1]
        if max(a_stop - a_start, b_stop - b_start) <= LARGEST_EDIT:
            yield path, b"".join(b[:b_start] + a[a_start:a_stop] + b[b_stop:]), text


def _neighbours(path, text, rng):
    """Two blocks in a row: one is the agent's, the other the user's."""
    blocks = [block for block in _BLOCK.finditer(text) if text.count(block[0]) == 1]
    for first, second in zip(blocks, blocks[1:]):
        if first.end() == second.start() and second.end() < len(text):
            head, tail = text[: first.start()], text[second.end() :]
            agents, users = rng.sample([first[0], second[0]], 2)
            yield Case("neighbour", path, head + tail, head + agents + tail, text, head + users + tail)


def _formatters(edits, suffix):
    """The edits of which a formatter rewrote a line."""
    for number, style in enumerate(STYLES[suffix]):
        own = edits[number :: len(STYLES[suffix])]
        answers = formatted([before for _, before, _ in own], suffix, style)
        nows = formatted([after for _, _, after in own], suffix, style)
        for (path, before, after), now, answer in zip(own, nows, answers):
            written = set(after.splitlines()) - set(before.splitlines())
            if now and answer and now.split() != answer.split() and written - set(now.splitlines()):
                yield Case("formatter", path, before, after, now, answer)


def _renames(edits, rng):
    for path, before, after in edits:
        touched = set(re.findall(rb"\w+", b"\n".join(set(before.splitlines()) ^ set(after.splitlines()))))
        used = sorted(touched.intersection(_DECLARED.findall(before)))
        if names := [name for name in used if len(re.findall(rb"\b%s\b" % name, after)) >= 3]:
            name = rng.choice(names)
            now, answer = (re.sub(rb"\b%s\b" % name, name + b"_renamed", text) for text in (after, before))
            yield Case("rename", path, before, after, now, answer)


def _retouched(cases):
    """After the formatter, the user doubles a space in a string that the agent wrote."""
    for case in cases:
        for words in _WORDS_IN_QUOTES.findall(case.after):
            if words not in case.before and case.now.count(words) == 1:
                now = case.now.replace(words, words.replace(b" ", b"  ", 1))
                yield case._replace(kind="retouched", now=now, answer=b"")
                break


def judge(cases, results, suffix):
    """For each result: right, refused, wrong, or stale if it has a name from before the rename.

    After a formatter, a result is right if the oracle makes the same file of it, blank lines aside,
    or if Python makes the same tree of it: no formatter joins the parts of a long string again.
    Nor does rustfmt touch the inside of a macro, or take the braces off an arm that is one.
    """
    pairs = [(case, result) for case, result in zip(cases, results) if case.kind == "formatter" and result]
    texts = [text for case, result in pairs if result != case.answer for text in (result, case.answer)]
    plain = dict(zip(texts, formatted(texts, suffix, ORACLES[suffix])))

    def lines(text):
        return [line for line in (plain[text] or text).splitlines() if line.strip()]

    def is_same(result, answer):
        if lines(result) == lines(answer):
            return True
        if suffix == ".rs" and plain[result] and plain[answer]:
            return _rust_words(plain[result]) == _rust_words(plain[answer])
        return suffix == ".py" and plain[result] and _meaning(plain[result]) == _meaning(plain[answer])

    def verdict(case, result):
        if result in (None, case.now):
            return "refused"
        if result == case.answer or (case.kind == "formatter" and is_same(result, case.answer)):
            return "right"
        if case.kind == "rename" and result.replace(b"_renamed", b"") == case.answer.replace(
            b"_renamed", b""
        ):
            return "stale"
        return "wrong"

    return list(map(verdict, cases, results))


def _rust_words(source):
    source = re.sub(rb"=> \{\n\s*(\w+!\(.*\))\n\s*\}", rb"=> \1,", source).replace(b",)", b")")
    return [line.strip() for line in source.splitlines() if line.strip()]


def _meaning(source):
    tokens = tokenize.tokenize(BytesIO(source).readline)
    return ast.dump(ast.parse(source)), [token.string for token in tokens if token.type == tokenize.COMMENT]
