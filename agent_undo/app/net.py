"""The net effect of the agent's work on the files as they stand: `diff --agent-only` and the review."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_undo.app import contents, places, references, showing
from agent_undo.app.context import Caller, Context, reading
from agent_undo.app.excerpts import first_difference
from agent_undo.app.lines import AuthoredFile, Known
from agent_undo.app.net_scope import REVIEW, Scope, span_of
from agent_undo.app.references import Place
from agent_undo.app.showing import Diff, FileDiff
from agent_undo.app.views import is_noise
from agent_undo.errors import Refused
from agent_undo.model import ABSENT, Change, RenameGraph, State
from agent_undo.patch import text
from agent_undo.patch.hunks import CONTEXT, Edit
from agent_undo.store.lineage import Link, lineages, was_ignored
from agent_undo.store.records import Entry, Motion, Piece
from agent_undo.undo import net, timeline
from agent_undo.undo.authorship import StrokeId
from agent_undo.undo.net import NetEdit
from agent_undo.undo.state import undo_state
from agent_undo.undo.targets import Target, paths_in


@dataclass(frozen=True)
class NetLines:
    """The least that can be kept or undone by itself."""

    place: Place  # with the file's recorded name
    strokes: frozenset[StrokeId]
    edits: tuple[Edit, ...]
    old: str  # the first lines that differ
    new: str
    kept: bool
    doubt: str


@dataclass(frozen=True)
class NetFile:
    diff: FileDiff
    change: Change
    hunks: tuple[tuple[NetLines, ...], ...] = ()  # none where the file is kept or undone by `diff.ref`
    kept: bool = False  # in that case


def diff(caller: Caller, since: str | None = None, stat: bool = False, patch: bool = False) -> Diff:
    with reading(caller) as context:
        context, words = references.resolve(context, [since] if since else [])
        start = words[0] if words else REVIEW
        entries = list(context.session.entries.values())
        context.look_at(paths_in(entries))
        view = NetView(context, start, paths_in(entries))
        found = sorted(view.files(newest_paths(entries)), key=lambda file: file.diff.path)
        changes = [view.stored(file) for file in found] if patch else []
        return Diff(
            session=context.session.id,
            files=tuple(replace(file.diff, hunks=()) if stat or patch else file.diff for file in found),
            remarks=context.remarks(),
            gaps=view.gaps(entries),
            patch=showing.as_patch(context, [changes]) if patch else None,
            since=context.journal.lead + start,
        )


def newest_paths(entries: Collection[Entry]) -> list[str]:
    """The paths of these entries, the one that was changed last coming first."""
    ordered = sorted(entries, key=lambda entry: -entry.number)
    return list(
        dict.fromkeys(path for entry in ordered for part in entry.parts for path in part.change.paths)
    )


class NetView:
    def __init__(self, context: Context, since: str, paths: Collection[str]) -> None:
        self._context = context
        self._scope = Scope(context, undo_state(context, paths), since)
        self._known = _with_former_names(context, paths)
        self._renames = RenameGraph(link.whole for links in self._known.values() for link in links)
        self._old: dict[str, bytes] = {}  # each text file without the agent's work

    def files(self, paths: Sequence[str]) -> Iterator[NetFile]:
        for path in paths:
            if not timeline.in_agent_work_tree(path):
                yield from self._at(path)

    def gaps(self, entries: Collection[Entry]) -> tuple[str, ...]:
        return tuple(
            showing.gap_in(each) for each in entries if each.gap and each.turn > (self._scope.turn or 0)
        )

    def stored(self, file: NetFile) -> Change:
        """The file's change, with both of its sides in the store."""
        change, objects = file.change, self._context.project.objects
        if not file.hunks or change.before.absent:
            return change
        return replace(change, before=replace(change.after, blob=objects.put(self._old[change.path])))

    def _at(self, path: str) -> Iterator[NetFile]:
        own = [link for link in self._known.get(path, ()) if self._target(link)]
        steps = [link for link in own if _is_shown_as_a_step(link)]
        if self._is_anywhere(path):
            yield from (self._step(link) for link in steps if link.whole.path == path)
        else:
            steps = [link for link in steps if not link.whole.source]
            yield from map(self._step, steps)
        own = [link for link in own if link not in steps]
        if not own and path not in self._renames:
            return
        file = self._text_file(path, own)
        if file and not file.is_notebook:
            yield from self._of_lines(file)
        elif (whole := self._whole(path, own)) is not None:
            yield from whole
        elif file:  # a notebook that has been saved since
            yield from map(self._step, own)

    def _target(self, link: Link) -> Target | None:
        """What stands of the link's part, if any of it is within the scope."""
        author, context = link.author, self._context
        if (
            author is None
            or author.part.motion is Motion.COMMIT
            or is_noise(context, author.entry, link.whole)
        ):
            return None
        pieces = context.steps.pieces_of(link.whole.id, author.part.all_hunks)
        hunks = frozenset(piece.hunk for piece in pieces if self._scope.holds(author, piece))
        return Target(author.entry, author.index, hunks) if hunks else None

    def _now(self, path: str) -> State:
        context = self._context
        return context.memo.files.states(context.project, context.coverage, [path])[path]

    def _is_anywhere(self, path: str) -> bool:
        """Whether a file that was renamed still stands under one of its names."""
        return path in self._renames and any(
            not self._now(name).absent for name in self._renames.around([path])
        )

    def _text_file(self, path: str, own: Sequence[Link]) -> AuthoredFile | None:
        """The file, if it has lines and the agent's changes to it have too."""
        if not all(link.author and link.author.part.edits for link in own):
            return None
        try:
            file = AuthoredFile(self._context, self._context.project.locate(path), "review", self._known)
        except Refused:
            return None
        return file if file.lines and not file.is_incomplete else None

    def _step(self, link: Link) -> NetFile:
        target = self._target(link)
        assert target
        shown = showing.of_target(self._context, self._scope.state, target, stat=False)
        return NetFile(replace(shown, ref=target.ref(target.hunks)), link.whole, kept=self._is_kept([target]))

    def _whole(self, path: str, own: Sequence[Link]) -> list[NetFile] | None:
        """The unbroken run of changes that led to what is there now, as one; None if there is no such run."""
        now = before = self._now(path)
        run: list[Link] = []
        for link in reversed(own):
            if (link.change.after.kind, link.change.after.blob) != (before.kind, before.blob):
                break
            run.append(link)
            before = link.change.before
        if not run or before == now:
            return [] if run else None
        targets = list(filter(None, map(self._target, reversed(run))))
        change = Change(0, path, before, now, ignored=was_ignored(own))
        [shown] = showing.of_changes(self._context, [change])
        ref = " ".join(target.ref(target.hunks) for target in targets)
        doubt = next((target.part.doubt for target in targets if target.part.doubt), "")
        return [NetFile(replace(shown, ref=ref, doubt=doubt), change, kept=self._is_kept(targets))]

    def _is_kept(self, targets: Sequence[Target]) -> bool:
        hunks = ((target.part.change.id, Piece(index)) for target in targets for index in target.hunks)
        return all(map(self._scope.is_kept, hunks))

    def _of_lines(self, file: AuthoredFile) -> Iterator[NetFile]:
        edits = self._scope.edits_in(file)
        if not edits:
            return
        old, line_edits = net.without(edits, file.lines)
        data = self._old[file.key] = text.unflatten(b"".join(old), text.wide_codec(file.data))
        is_new = not old and any(each.author.part.change.before.absent for each in edits[0].strokes)
        change = Change(
            0, file.key, ABSENT if is_new else file.now, file.now, ignored=was_ignored(file.links)
        )
        private = contents.file_at(file.key, change.ignored)
        is_shown = bool(contents.reveal(self._context, private, lambda: True, data=data + b"\n" + file.data))
        lines = [
            self._lines(file, edit, own, old if is_shown else None) for edit, own in zip(edits, line_edits)
        ]
        hunks = _grouped(lines)
        shown = FileDiff(
            ref="",
            path=file.key,
            change="created" if is_new else "changed",
            kind="text",
            source="",
            old_mode="" if is_new else f"{file.now.mode:o}",
            new_mode=f"{file.now.mode:o}",
            added=sum(edit.new_count for own in line_edits for edit in own),
            removed=sum(edit.old_count for own in line_edits for edit in own),
            note="" if is_shown else showing.PRIVATE,
            doubt=next((each.doubt for each in lines if each.doubt), ""),
            hunks=tuple(self._hunk(file, old, hunk) for hunk in hunks) if is_shown else (),
        )
        yield NetFile(shown, change, hunks)

    def _lines(
        self, file: AuthoredFile, edit: NetEdit, edits: list[Edit], old: list[bytes] | None
    ) -> NetLines:
        strokes = frozenset(stroke.id for stroke in edit.strokes)
        was, now = ("", "") if old is None else first_difference((old, file.lines), edits)
        return NetLines(
            place=Place(file.key, *span_of(edit, file)),
            strokes=strokes,
            edits=tuple(edits),
            old=was,
            new=now,
            kept=all(map(self._scope.is_kept, strokes)),
            doubt=next((each.author.part.doubt for each in edit.strokes if each.author.part.doubt), ""),
        )

    def _hunk(self, file: AuthoredFile, old: list[bytes], hunk: Sequence[NetLines]) -> showing.HunkDiff:
        shown = showing.hunk_diff(old, file.lines, _joined([edit for lines in hunk for edit in lines.edits]))
        place = place_of(hunk)
        return replace(shown, ref=places.typed(self._context, file.key, place.first, place.last))


def place_of(hunk: Sequence[NetLines]) -> Place:
    spans = [lines.place for lines in hunk]
    return replace(spans[0], first=min(each.first for each in spans), last=max(each.last for each in spans))


def _with_former_names(context: Context, paths: Collection[str]) -> Known:
    """The lineages of these paths, and of all that renames tie to them."""
    known: dict[str, list[Link]] = {}
    asked: set[str] = set()
    while paths:
        asked.update(paths)
        found = lineages(
            context.project, context.steps, context.journal.session, paths, known=context.journal
        )
        known.update(found)
        paths = {path for links in found.values() for link in links for path in link.whole.paths} - asked
    return known


def _is_shown_as_a_step(link: Link) -> bool:
    """Whether it has no contents to add up with the other changes to its path."""
    change = link.whole
    return bool(change.git_item or change.source or change.unrecorded or change.sets_mode_only)


def _grouped(lines: Sequence[NetLines]) -> tuple[tuple[NetLines, ...], ...]:
    hunks: list[list[NetLines]] = []
    for each in lines:
        if not hunks or each.edits[0].old_start - hunks[-1][-1].edits[-1].old_lines.stop > 2 * CONTEXT:
            hunks.append([])
        hunks[-1].append(each)
    return tuple(map(tuple, hunks))


def _joined(edits: Sequence[Edit]) -> tuple[Edit, ...]:
    """Edits that touch, as one, so that a diff gives all of their old lines and then the new."""
    joined: list[Edit] = []
    for edit in edits:
        if joined and joined[-1].old_lines.stop == edit.old_start:
            last = joined.pop()
            edit = last._replace(
                old_count=last.old_count + edit.old_count, new_count=last.new_count + edit.new_count
            )
        joined.append(edit)
    return tuple(joined)
