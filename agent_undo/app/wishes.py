"""What the words of an undo pick: references, `last`, paths or places, in this session or another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_undo.app import file_names, near_misses, references, walking_back
from agent_undo.app.context import Caller, Context, NothingRecorded, reading
from agent_undo.app.references import Filter, Place
from agent_undo.errors import Refused, UndoError, UsageError
from agent_undo.store.records import Entry, Mark
from agent_undo.system.quoting import quote
from agent_undo.undo.targets import Target


@dataclass(frozen=True)
class Wish:
    context: Context  # of the session that it is about
    refs: tuple[str, ...] = ()
    only: Filter = Filter()
    places: tuple[Place, ...] = ()
    since: str | None = None
    last: Entry | None = None  # if that word was given

    def targets(self) -> list[Target]:
        for typed in self.only.files:
            file_names.check_is_one(self.context, typed)
        return references.select(self.context, self.refs, self.only)

    def turns(self) -> tuple[str, ...]:
        session = self.context.session
        return tuple(session.lead + ref for ref in self.refs if references.is_about_turns(session, ref))

    def words(self) -> tuple[str, ...]:
        """The words that pick the same again, whatever has been undone meanwhile."""
        lead, only = self.context.session.lead, self.only
        refs = [lead + ref for ref in self.refs] or ([lead] if lead else [])
        flags = [f"--{name}={value}" for name, value in (("file", only.file), ("agent", only.agent)) if value]
        rest = list(map(quote, (*only.more_files, *flags)))
        return ("undo", *refs, *rest) if rest else tuple(refs)

    def words_for_last(self) -> tuple[str, ...]:
        return replace(self, refs=(walking_back.LAST,)).words()

    def no_match(self) -> UndoError:
        for typed in self.only.files:
            if not file_names.matching(self.context, typed):
                guess = near_misses.suggestion(file_names.near(self.context, typed))
                search = f"Search earlier sessions: /agent-undo list --file {quote(typed)} --all-sessions"
                return Refused("No recorded change matches.", guess or search)
        return Refused("No recorded change matches.", "/agent-undo lists them.")


def nothing_said(verb: str = "undo") -> UsageError:
    example = "3.2" if verb == "undo" else f"{verb} 3.2"
    return UsageError(
        f"Say what to {verb}.", f"For example /agent-undo {example}; /agent-undo lists the changes."
    )


def read(
    context: Context, operands: Sequence[str], only: Filter, since: str | None, removes_new_files: bool
) -> Wish:
    words = [word for operand in operands for word in _words_in(context, operand)]
    context, words = references.reach(context, words)
    if not words and not only:
        raise nothing_said()
    places = tuple(place for place in map(references.place_of, words) if place)
    if places:
        return _of_places(context, places, since, is_alone=not only and len(places) == len(words))
    if since:
        raise UsageError("--since goes with places only.", "For example /agent-undo src/a.py:14 --since t2")
    wish = Wish(context, only=only)
    others = [word for word in words if not references.is_last(context.session, word)]
    for word in others:
        if references.is_reference(context.session, word):
            wish = replace(wish, refs=(*wish.refs, word))
        elif _is_a_path(context, word):
            wish = replace(wish, only=replace(wish.only, more_files=(*wish.only.more_files, word)))
        else:
            near = near_misses.references(context.session, word) or file_names.near(context, word)
            raise UsageError(
                f'"{word}" is not a reference, or a file that the agent changed.',
                near_misses.suggestion(near) or "Use one like 3, 3.2 or t4; /agent-undo lists them.",
            )
    if len(others) == len(words):
        return wish
    matching = {each.entry.number for each in replace(wish, refs=()).targets()} if wish.only else None
    entry = walking_back.last_applied(context, removes_new_files, matching)
    return replace(wish, refs=(*wish.refs, str(entry.number)), last=entry)


def _of_places(context: Context, places: tuple[Place, ...], since: str | None, is_alone: bool) -> Wish:
    if not is_alone:
        raise UsageError(
            "A place goes with other places only.", "Undo references with a command of their own."
        )
    for place in places:
        if place.path.isdecimal() and not file_names.exists(context, place.path):
            guess = near_misses.suggestion([f"{place.path}.{place.first}"])
            raise Refused(f"There is no file {place.path}.", guess)
    if since:
        context, words = references.reach(context, [since])
        if not words:
            raise UsageError("--since needs a turn, or the word review.", "For example --since t2")
        since = words[0]
    return Wish(context, places=places, since=since)


def _words_in(context: Context, operand: str) -> list[str]:
    """The operand's words, unless its spaces and commas are a path's."""
    words = references.words_in(operand)
    if len(words) < 2 or all(references.is_reference(context.session, word) for word in words):
        return words
    return [operand] if _is_a_path(context, operand) else words


def _is_a_path(context: Context, word: str) -> bool:
    return file_names.exists(context, word) or bool(file_names.matching(context, word))


def is_a_name(caller: Caller, word: str) -> bool:
    try:
        with reading(caller) as context:
            return any(mark.name == word for mark in context.journal.read_only(Mark))
    except NothingRecorded:
        return False


def guesses(caller: Caller, operands: Sequence[str]) -> list[str]:
    """The command lines that may have been meant, by words that start with no command and no reference."""
    word = operands[0]
    try:
        with reading(caller) as context:
            if file_names.matching(context, word):
                return [f"list --file {quote(word)}", f"undo {quote(word)}"]
            joined = "".join(operands[:2]) if word.lower() in ("t", "turn") else word
            return near_misses.references(context.session, joined)
    except NothingRecorded:
        return []
