"""`blame`: which prompt wrote each line, across the project's sessions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

from agent_undo.app import contents, places
from agent_undo.app.context import Caller, Context, Remarks, reading
from agent_undo.app.lines import AuthoredFile
from agent_undo.patch import text
from agent_undo.store.lineage import was_ignored
from agent_undo.store.records import Turn
from agent_undo.undo.next_steps import Option, options_to_undo
from agent_undo.undo.strokes import Stroke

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
    undo: str  # the arguments that undo its hunk
    place: str = ""  # and those that undo this line, with its neighbours by the same hunk


@dataclass(frozen=True)
class Blame:
    session: str
    path: str
    line: int | None
    lines: tuple[BlamedLine, ...]  # only those that the agent wrote
    remarks: Remarks
    incomplete: bool = False  # some versions are no longer stored, so the agent may have written more


def blame(caller: Caller, path: str, line: int | None = None, last: int | None = None) -> Blame:
    """Of the whole file, of one line, or from that line to the `last`."""
    with reading(caller) as context:
        file = AuthoredFile(context, path, "blame")
        if line is not None:
            file.check(line)
        numbers = range(line or 1, min(last or line or len(file.lines), len(file.lines)) + 1)
        writers = {number: file.authors[number - 1].writers for number in numbers}
        change = contents.file_at(file.key, was_ignored(file.links))
        shown = contents.reveal(context, change, lambda: file.lines, data=file.data)
        prompts = _prompts(context, {own[-1].author.session for own in writers.values() if own})
        blamed = []
        for writer, members in groupby(numbers, lambda number: _hunk_of(writers[number])):
            run = list(members)
            if writer:
                place = places.typed(context, file.key, run[0], run[-1])
                if any(stroke.author.part.doubt for number in run for stroke in writers[number]):
                    place += f" {Option.UNCERTAIN.flag}"
                for number in run:
                    content = text.readable(shown[number - 1]) if shown else ""
                    blamed.append(_blamed(context, number, content, writers[number][-1], prompts, place))
        session = context.journal.session
        return Blame(session, file.key, line, tuple(blamed), context.remarks(), file.is_incomplete)


def _hunk_of(writers: tuple[Stroke, ...]) -> tuple[int, int] | None:
    return (writers[-1].author.part.change.id, writers[-1].hunk) if writers else None


def _prompts(context: Context, sessions: set[str]) -> dict[tuple[str, int], str]:
    journals = map(context.project.journal, sessions)
    turns = ((each.session, turn) for each in journals for turn in each.read_only(Turn))
    return {(session, turn.number): contents.prompt_of(context, turn) for session, turn in turns}


def _blamed(
    context: Context,
    number: int,
    content: str,
    stroke: Stroke,
    prompts: dict[tuple[str, int], str],
    place: str,
) -> BlamedLine:
    author, hunk = stroke.author, stroke.hunk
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
        place=place,
    )
