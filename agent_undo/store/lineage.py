"""Every known change of a path, in order, whoever made it and in whichever session."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agent_undo.model import Change
from agent_undo.store.history import Steps
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Move, Outside, Part, Record

_FEW = 8  # up to here, searching the bytes beats parsing every line


@dataclass(frozen=True)
class Author:
    session: str
    entry: Entry
    index: int
    mine: frozenset[int] = frozenset()  # the hunks that the user calls their own

    @property
    def part(self) -> Part:
        return self.entry.parts[self.index]


@dataclass(frozen=True)
class Link:
    """One change of a path. With neither an author nor a move, it was made outside Claude."""

    change: Change
    author: Author | None = None
    move: Move | None = None
    mover: str = ""  # the session that made the move

    @property
    def whole(self) -> Change:
        """The rename that this is one side of, or else the change itself."""
        if self.author:
            return self.author.part.change
        return self.move.change if self.move else self.change


def lineages(
    project: Project,
    steps: Steps,
    session: str,
    paths: Collection[str] | None = None,
    since: int = 0,
    known: Journal | None = None,
) -> dict[str, list[Link]]:
    """The links of these paths or all, from the id `since` on.

    A change that several sessions hold counts as `session`'s. `known` is a journal that is read already.
    """
    by_path: dict[str, list[Link]] = defaultdict(list)
    for link in _links(project, steps, session, paths, since, known):
        side = link.change
        if paths is None or side.path in paths:
            chain = by_path[side.path]
            if link.author or link.move or not (chain and _repeats(side, chain[-1].change)):
                chain.append(link)
    return by_path


def _links(
    project: Project,
    steps: Steps,
    session: str,
    texts: Collection[str] | None,
    since: int,
    known: Journal | None = None,
) -> Iterator[Link]:
    """In order, the links whose lines hold one of these texts, and others. A rename has one for each end."""
    links: dict[int, Link] = {}
    for journal in sorted(project.journals(), key=lambda journal: journal.session == session):
        # A change is journaled after it is seen. Allow for coarse file times.
        if journal.session == session or journal.path.stat().st_mtime > since / 1e6 - 3:
            source = known if known and known.path == journal.path else journal
            _collect(links, _mentioning(source, texts), journal.session)
    for part, hunks in steps.mine.items():
        if part in links and (author := links[part].author):
            links[part] = replace(links[part], author=replace(author, mine=hunks))
    for step in steps.done:
        links.update((move.change.id, Link(move.change, None, move, step.session)) for move in step.moves)
    for _, link in sorted(item for item in links.items() if item[0] >= since):
        for side in link.change.by_path():
            yield link if side is link.change else replace(link, change=side)


class Sightings:
    """Where contents have stood, from the id `since` on."""

    def __init__(self, project: Project, steps: Steps, session: str, since: int, expected: int) -> None:
        """About `expected` blobs will be asked for."""
        self._expected = expected
        self._search = partial(_links, project, steps, session, since=since)
        self._by_blob: dict[str, list[Link]] = {}
        self._has_all = False

    def of(self, blob: str) -> list[Link]:
        """The links that put the blob at a path, or took it away, in order."""
        if blob not in self._by_blob and not self._has_all:
            self._has_all = self._expected + len(self._by_blob) > _FEW
            found: dict[str, list[Link]] = defaultdict(list)
            for link in self._search(None if self._has_all else [blob]):
                for side in {link.change.before.blob, link.change.after.blob}:
                    found[side].append(link)
            self._by_blob.update(found if self._has_all else {blob: found[blob]})
        return self._by_blob.get(blob, [])


def lineages_across_renames(
    project: Project, steps: Steps, session: str, paths: Collection[str], since: int = 0
) -> dict[str, list[Link]]:
    """The lineages of these paths, and of the names that their files went on to have."""
    found: dict[str, list[Link]] = {}
    asked, fresh = set(paths), set(paths)
    while fresh:
        more = lineages(project, steps, session, fresh, since)
        found.update(more)
        fresh = {link.whole.path for links in more.values() for link in links} - asked
        asked |= fresh
    return found


def last_arrival(links: Sequence[Link], path: str, steps: Steps) -> int | None:
    """The index of the last rename to this path that we have not taken back."""
    taken_back = {link.move.reverses for link in links if link.move}
    for index in reversed(range(len(links))):
        whole = links[index].whole
        if not whole.source or whole.path != path or whole.id in taken_back:
            continue
        # Where what it overwrote is back already, its undo writes only the old name.
        at_source = (move for move, _ in steps.moves_on.get(whole.source, ()) if not move.change.source)
        if all(move.reverses != whole.id for move in at_source):
            return index
    return None


def was_ignored(links: Iterable[Link]) -> bool:
    """Whether the file was marked as ignored at any of these changes."""
    return any(link.change.ignored for link in links)


def _repeats(change: Change, previous: Change) -> bool:
    """Whether a change ends where the one before it did. A formatter's is journaled twice in that way."""
    return change.after.known and change.after == previous.after


def _collect(links: dict[int, Link], records: Iterable[Record], session: str) -> None:
    for record in records:
        if isinstance(record, Entry):
            for index, part in enumerate(record.parts):
                links[part.change.id] = Link(part.change, Author(session, record, index))
        elif isinstance(record, Outside):
            for change in record.changes:
                links.setdefault(change.id, Link(change))


def _mentioning(journal: Journal, texts: Collection[str] | None) -> Iterator[Record]:
    try:
        lines = journal.lines()
    except TooNew:
        lines = []  # its changes then count as made outside, which is the safe reading
    if texts is not None and len(texts) <= _FEW:
        needles = [json.dumps(text).encode() for text in texts]
        lines = [line for line in lines if any(needle in line for needle in needles)]
    return journal.decode(lines)
