"""Who stands in the way: the later changes that lie on a hunk's lines."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from agent_undo.patch.hunks import Edit, compare
from agent_undo.patch.text import is_text
from agent_undo.store.history import HunkId, Session
from agent_undo.store.lineage import Link
from agent_undo.store.records import Move
from agent_undo.undo.plan import Blocker
from agent_undo.undo.targets import Target
from agent_undo.undo.workspace import Version, Workspace

Span = tuple[int, int]


class Blockers:
    def __init__(
        self,
        workspace: Workspace,
        session: Session,
        parts: Mapping[int, Target],
        is_applied: Callable[[HunkId], bool],
        mine_in: Callable[[int], frozenset[int]],
    ) -> None:
        self._mine_in = mine_in
        self._workspace = workspace
        self._session = session.id
        self._lead = session.lead
        self._parts = parts
        self._is_applied = is_applied

    def on_file(self, versions: Sequence[Version]) -> list[Blocker]:
        """All who changed the file after the first of these versions."""
        return self._remaining([(version.link, None) for version in versions[1:]])

    def on_lines(self, versions: Sequence[Version], span: Span) -> list[Blocker]:
        """All who changed the lines at `span` in the first version.

        The span grows over whatever later changes write into it.
        """
        for reach in (0, 1, 8):  # a refusal can also come from the lines nearby
            touched: list[tuple[Link | None, set[Edit] | None]] = []
            here = (span[0] - reach, span[1] + reach)
            for old, new in zip(versions, versions[1:]):
                edits = self._edits(old, new)
                if edits is None:
                    touched.append((new.link, None))
                elif hit := {edit for edit in edits if _touches(edit, here)}:
                    touched.append((new.link, hit))
                here = _carry(here, edits) if edits is not None else here
            if blockers := self._remaining(touched):
                return blockers
        return self.on_file(versions)

    def _edits(self, old: Version, new: Version) -> Sequence[Edit] | None:
        """The edits between two versions; None if the whole file came, went or is no text."""
        if old.state.blob == new.state.blob:
            return ()
        if old.state.kind is not new.state.kind:
            return None
        if new.link and new.link.author:
            return new.link.author.part.edits or None
        before, after = self._workspace.text_of(old.state), self._workspace.text_of(new.state)
        return compare(before, after) if is_text(before) and is_text(after) else None

    def _remaining(self, touched: Sequence[tuple[Link | None, set[Edit] | None]]) -> list[Blocker]:
        """The blockers, newest first, without the changes that have been taken back since."""
        blockers: list[Blocker] = []
        met: set[int] = set()
        for link, edits in touched:
            if link and link.author:
                blockers += self._by_agent(link, edits)
            elif link and link.move:
                if link.move.part not in met and link.move.reverses not in met:
                    blockers += self._by_us(link.move, link.mover)
            else:
                blockers.append(Blocker())
            met.add(link.change.id if link else -1)
        return list(dict.fromkeys(reversed(blockers)))

    def _by_us(self, move: Move, session: str) -> list[Blocker]:
        hunks = frozenset(index for index in move.touched if self._is_applied((move.part, index)))
        if move.marks:
            return [Blocker(are_markers=True)] if move.applies else []
        if bool(hunks) != move.applies and not (move.pieces or move.spared):
            return []
        if not self._mine_in(move.part).isdisjoint(move.touched):
            return [Blocker()]
        own = self._parts.get(move.part)
        blocker = Blocker(
            ref=move.ref,
            turn=own.entry.turn if own else 0,
            session="" if own else session,
            is_undo=not move.applies,
            part=move.part,
            hunks=hunks,
            uncertain=bool(own and own.part.doubt),
        )
        return [blocker]

    def _by_agent(self, link: Link, edits: set[Edit] | None) -> list[Blocker]:
        assert link.author
        index = link.author.index
        part = link.author.part
        session = link.author.session if link.author.session != self._session else ""
        entry = replace(link.author.entry, lead="" if session else self._lead)
        hit = (
            number for number, hunk in enumerate(part.hunks) if edits is None or not edits.isdisjoint(hunk)
        )
        return [
            Blocker()
            if number in link.author.mine
            else Blocker(
                entry.ref(index, number if len(part.hunks) > 1 or (entry.is_edit and edits) else None),
                entry.turn,
                session,
                part=part.change.id,
                hunks=frozenset({number}),
                uncertain=bool(part.doubt),
            )
            for number in hit
            if self._is_applied((part.change.id, number))
        ]


def _touches(edit: Edit, span: Span) -> bool:
    start = edit.old_start
    end = edit.old_start + edit.old_count
    return start <= span[1] and span[0] <= end if span[0] == span[1] else start < span[1] and span[0] < end


def _carry(span: Span, edits: Sequence[Edit]) -> Span:
    start, end = span
    for edit in edits:
        old_end, new_end = edit.old_start + edit.old_count, edit.new_start + edit.new_count
        if _touches(edit, span):
            start = edit.new_start if edit.old_start <= span[0] else start
            end = max(span[1], old_end) + new_end - old_end
        elif old_end <= span[0]:
            start, end = (bound + new_end - old_end for bound in span)
    return start, end
