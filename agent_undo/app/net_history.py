"""A file's history as the net view reads it.

An agent may rewrite a file by removing it first, or by moving a new one over it. Its records then say that
every line is new. Here that counts as one edit, from the old contents to the new.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from agent_undo.app.context import Context
from agent_undo.app.net_scope import Scope
from agent_undo.model import Change, RenameGraph, State
from agent_undo.patch.hunks import Edit
from agent_undo.store import diffs
from agent_undo.store.lineage import Author, Link, last_arrival, lineages
from agent_undo.store.objects import Damaged, name_of
from agent_undo.store.records import Part

_EMPTY = name_of(b"")


class Rewrite(Part):
    """Stands for such steps. Its edits are one hunk, like the step that wrote them."""

    @property
    def hunks(self) -> list[tuple[Edit, ...]]:
        return [self.edits]

    @property
    def all_hunks(self) -> frozenset[int]:
        return frozenset({0})


@dataclass(frozen=True)
class History:
    links: list[Link]  # of its contents, under any name
    renames: list[Link]  # that brought it to its name, oldest first


class Histories:
    def __init__(self, context: Context, scope: Scope, paths: Collection[str]) -> None:
        """Read the lineages of these paths, and of all that renames tie to them."""
        self._context = context
        self._scope = scope
        self.known: dict[str, list[Link]] = {}
        asked: set[str] = set()
        while paths:
            asked.update(paths)
            found = lineages(
                context.project, context.steps, context.journal.session, paths, known=context.journal
            )
            self.known.update(found)
            paths = {path for links in found.values() for link in links for path in link.whole.paths} - asked
        self.renames = RenameGraph(link.whole for links in self.known.values() for link in links)

    def of(self, path: str, before: float = float("inf")) -> History:
        links = [link for link in self.known.get(path, ()) if link.change.id < before]
        arrival = last_arrival(links, path, self._context.steps)
        if arrival is None:
            return History(self._joined(links), [])
        rename = links[arrival]
        former = self.of(rename.whole.source, rename.whole.id)
        later = self._joined(links[arrival + 1 :])
        renames = [*former.renames, rename]
        follows_removal = arrival > 0 and self._is_pair(links[arrival - 1], rename)
        old = links[arrival - 1].change.before if follows_removal else rename.change.before
        if not (old.blob and self.is_new(former)):
            return History([*former.links, *later], renames)
        if (
            self._stands(rename)
            and self._is_draft(former, rename)
            and (rewrite := self._rewrite(old, rename))
        ):
            replaced = self.of(path, links[arrival - 1].change.id if follows_removal else rename.whole.id)
            return History([*replaced.links, rewrite, *later], replaced.renames)
        # By its own history every line of it is new, even those that the file it replaced had too.
        return History(later, renames)

    def is_new(self, history: History) -> bool:
        """Whether the agent made the file, within the scope."""
        births = [link for link in history.links if link.change.before.absent]
        return bool(births and births[-1].author and self._scope.reaches(births[-1].author))

    def _is_draft(self, history: History, rename: Link) -> bool:
        """Whether all that the new, renamed file holds is the agent's writing."""
        contents = rename.change.after.blob
        for link in reversed(history.links):
            author = link.author
            is_own = link.move or (author and self._scope.reaches(author) and not author.mine)
            if not is_own or link.change.after.blob != contents:
                return False
            if author and link.change.before.absent:
                break
            contents = link.change.before.blob
        return True

    def _joined(self, links: Sequence[Link]) -> list[Link]:
        """The links, with each removal or emptying and the writing after it as one."""
        joined: list[Link] = []
        for link in links:
            last = joined[-1] if joined else None
            is_pair = last and not link.whole.source and self._is_pair(last, link)
            if last and is_pair and (rewrite := self._rewrite(last.change.before, link)):
                joined[-1] = rewrite
            else:
                joined.append(link)
        return joined

    def _is_pair(self, first: Link, second: Link) -> bool:
        follows = first.change.after == second.change.before
        return (
            _takes_every_line(first)
            and follows
            and bool(self._scope.target_of(first))
            and self._stands(second)
        )

    def _stands(self, link: Link) -> bool:
        author = link.author
        is_own = author and self._scope.reaches(author) and not author.mine
        return bool(author and is_own and not self._scope.state.undone(author.part))

    def _rewrite(self, before: State, link: Link) -> Link | None:
        assert link.author
        change = Change(
            link.change.id, link.change.path, before, link.change.after, ignored=link.change.ignored
        )
        try:
            [edits] = diffs.edits_of(self._context.project.objects, [change])
        except Damaged:
            return None
        if not edits and before.blob != change.after.blob:
            return None
        entry, index = link.author.entry, link.author.index
        part = Rewrite(change, edits, link.author.part.doubt)
        parts = (*entry.parts[:index], part, *entry.parts[index + 1 :])
        return Link(change, Author(link.author.session, replace(entry, parts=parts), index))


def _takes_every_line(link: Link) -> bool:
    change = link.whole
    return bool(change.before.blob and not change.source and change.after.blob in ("", _EMPTY))
