"""`blame`: which prompt wrote each line, across the project's sessions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from agent_undo.app import contents
from agent_undo.app.context import Caller, Context, Remarks, reading
from agent_undo.app.views import is_dropped
from agent_undo.errors import Refused
from agent_undo.model import ABSENT, Kind, State
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit, compare
from agent_undo.store.lineage import Author, Link, lineages, was_ignored
from agent_undo.store.objects import Damaged
from agent_undo.store.records import Turn
from agent_undo.undo import disk
from agent_undo.undo.next_steps import options_to_undo

Owner = Optional[tuple[Author, int]]  # and the hunk's index
_LONGEST_PROMPT = 500


@dataclass(frozen=True)
class BlamedLine:
    line: int
    text: str
    ref: str
    entry: str
    turn: int
    session: str
    prompt: str
    uncertain: bool
    undo: str  # the arguments that undo it


@dataclass(frozen=True)
class Blame:
    session: str
    path: str
    line: int | None
    lines: tuple[BlamedLine, ...]  # only those that the agent wrote
    remarks: Remarks
    incomplete: bool = False  # some versions are no longer stored, so the agent may have written more


def blame(caller: Caller, path: str, line: int | None = None) -> Blame:
    with reading(caller) as context:
        key = context.key(path)
        now, data = disk.state_at(context.project, key, context.settings.max_file_mib * 2**20)
        if now.absent:
            raise Refused(
                f"There is no file {key}.", f"If it was deleted: /agent-undo recover {context.typed(key)}"
            )
        if now.kind is not Kind.FILE or not text.is_text(data):
            raise Refused(f"{key} has no lines to blame: {now.reason or 'it is not a text file'}.")
        lines = text.split(data)
        if line is not None and not 1 <= line <= len(lines):
            raise Refused(f"{key} has no line {line}.", f"It has {len(lines)}.")
        links = _with_former_names(context, key)
        owners = _LineOwners(context, now, data).replay(links)
        shown = contents.reveal(context, contents.file_at(key, was_ignored(links)), lambda: lines, data=data)
        prompts = _prompts(context, {owner[0].session for owner in owners if owner})
        blamed = (
            _blamed(context, number, text.readable(shown[number - 1]) if shown else "", owner, prompts)
            for number, owner in enumerate(owners[: len(lines)], 1)
            if owner and line in (None, number)
        )
        incomplete = any(is_dropped(context, link.change) for link in links)
        return Blame(context.journal.session, key, line, tuple(blamed), context.remarks(), incomplete)


def _with_former_names(context: Context, path: str, before: float = float("inf")) -> list[Link]:
    known = lineages(context.project, context.steps, context.journal.session, [path]).get(path, [])
    links = [link for link in known if link.change.id < before]
    taken_back = {link.move.reverses for link in links if link.move}
    for index in reversed(range(len(links))):
        whole = links[index].whole
        if whole.source and whole.path == path and whole.id not in taken_back:
            return _with_former_names(context, whole.source, whole.id) + links[index + 1 :]
    return links


class _LineOwners:
    """Carries each line's owner through the file's versions."""

    def __init__(self, context: Context, now: State, data: bytes) -> None:
        self._objects = context.project.objects
        self._now = now
        self._data = data
        self._state = ABSENT
        self._owners = list[Owner]()

    def replay(self, links: Sequence[Link]) -> list[Owner]:
        taken_back = {link.move.reverses for link in links if link.move}
        put_in_again = {link.move.part for link in links if link.move and link.move.applies}
        saved: dict[int, tuple[State, list[Owner]]] = {}
        written: dict[int, tuple[State, list[Owner]]] = {}
        for link in links:
            change = link.change
            self._follow(change.before)
            if change.id in taken_back:
                saved[change.id] = self._state, list(self._owners)
            if link.author and link.author.part.edits:
                self._give_lines(link.author, change.after)
                if change.id in put_in_again:
                    written[change.id] = self._state, list(self._owners)
            elif move := link.move:
                # What was put back outside has no move of ours to reverse.
                source = written if move.applies and move.reverses == move.part else saved
                self._follow(change.after, source.get(move.reverses))
            else:
                self._follow(change.after)
        self._follow(self._now)
        return self._owners

    def _give_lines(self, author: Author, state: State) -> None:
        for number in reversed(range(len(author.part.hunks))):
            for edit in reversed(author.part.hunks[number]):
                self._owners += [None] * (edit.old_start - len(self._owners))  # if that version is gone
                owners: list[Owner] = [(author, number)] * edit.new_count
                self._owners[edit.old_start : edit.old_start + edit.old_count] = owners
        self._state = state

    def _follow(self, state: State, restored_from: tuple[State, list[Owner]] | None = None) -> None:
        """Carry the owners on to a version that no agent wrote.

        Lines that an undo or a redo brings back return to those who had written them.
        """
        if state.blob != self._state.blob:
            data = self._read(state)
            owners = _carried(self._owners, compare(self._read(self._state), data))
            if restored_from:
                former = _carried(restored_from[1], compare(self._read(restored_from[0]), data))
                owners = [owner or earlier for owner, earlier in zip(owners, former)]
            self._owners = owners
        self._state = state

    def _read(self, state: State) -> bytes:
        if state == self._now:
            return self._data
        try:
            data = self._objects.get(state.blob) if state.blob else b""
        except Damaged:
            return b""
        return data if text.is_text(data) else b""


def _carried(owners: list[Owner], edits: Sequence[Edit]) -> list[Owner]:
    carried: list[Owner] = []
    at = 0
    for edit in edits:
        carried += (*owners[at : edit.old_start], *[None] * edit.new_count)
        at = edit.old_start + edit.old_count
    return carried + owners[at:]


def _prompts(context: Context, sessions: set[str]) -> dict[tuple[str, int], str]:
    journals = map(context.project.journal, sessions)
    turns = ((each.session, turn) for each in journals for turn in each.read_only(Turn))
    return {(session, turn.number): contents.prompt_of(context, turn) for session, turn in turns}


def _blamed(
    context: Context,
    number: int,
    content: str,
    owner: tuple[Author, int],
    prompts: dict[tuple[str, int], str],
) -> BlamedLine:
    author, hunk = owner
    entry, part = author.entry, author.part
    ref = entry.ref(author.index, hunk if part.change.rewrites_file else None)
    arguments = [ref, *(option.flag for option in options_to_undo(part, ref))]
    if author.session != context.journal.session:
        arguments += ["--session", author.session]
    return BlamedLine(
        line=number,
        text=content,
        ref=ref,
        entry=str(entry.number),
        turn=entry.turn,
        session=author.session,
        prompt=prompts.get((author.session, entry.turn), "")[:_LONGEST_PROMPT],
        uncertain=bool(part.doubt),
        undo=" ".join(arguments),
    )
