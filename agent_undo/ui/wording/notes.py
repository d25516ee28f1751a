"""The note that tells Claude what was taken back, so that it does not put that back in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.notices import Moved, News
from agent_undo.store.records import Verb
from agent_undo.ui.lines import clean
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import some

LONGEST_NOTE = 800
_OPENING = "agent-undo: files were changed outside your tool calls."
_CLOSING = "Do not put back what was undone unless asked to. Read these files again before you edit them."
_IN_FULL = 'This note is cut. The history tool gives all of it for ref "list --steps".'
_MOST_SENTENCES = 5  # in a note that is cut


def for_claude(news: Sequence[News]) -> str:
    whole = "\n".join([_OPENING, *_sentences(news, 20), _CLOSING])
    if _length(whole) <= LONGEST_NOTE:
        return whole
    sentences = list(_sentences(news, 3))[-_MOST_SENTENCES:]
    room = LONGEST_NOTE - len("\n".join([_OPENING, _IN_FULL, _CLOSING]))
    # The short ones leave what they do not need to the long ones.
    for done, index in enumerate(sorted(range(len(sentences)), key=lambda index: len(sentences[index]))):
        sentences[index] = _cut(sentences[index], room // (len(sentences) - done) - 1)
        room -= _length(sentences[index]) + 1
    return "\n".join([_OPENING, *sentences, _IN_FULL, _CLOSING])


def _sentences(news: Sequence[News], most: int) -> Iterator[str]:
    for item in news:
        out = [_name(each) for each in item.moved if not each.applied]
        back = [_name(each) for each in item.moved if each.applied]
        if item.target:
            session, _, turn = item.target.rpartition(":")
            where = f"turn {turn[1:]}" + f" of session {session}" * bool(session)
            yield f"The user moved the code to how {where} left it, keeping their own edits."
        if out:
            verb = "recovered the file" if item.verb is Verb.RECOVER else "undid your change"
            yield f"The user {verb} {some(out, most)}."
        if back:
            yield f"The user restored your change {some(back, most)}."
        if item.marked:
            files = clean(some(item.marked, most))
            yield f"There are now git-style conflict markers in {files}, for the user to settle."
        if item.why:
            yield f"Their reason: {clean(item.why)}"


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # the client counts an emoji as two


def _cut(text: str, length: int) -> str:
    if _length(text) <= length:
        return text
    return text.encode("utf-16-le")[: 2 * (length - 1)].decode("utf-16-le", "ignore") + "…"


def _name(moved: Moved) -> str:
    ref = f"{moved.ref} (some of its lines)" if moved.partly else moved.ref
    return clean(f"{ref} in {git.name_of_path(moved.path)}".removeprefix(" in "))
