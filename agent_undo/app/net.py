"""The net effect of the agent's work on the files as they stand: `diff --agent-only` and the review."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from agent_undo.app import net_lines, references, showing
from agent_undo.app.context import Caller, Context, reading
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.net_history import Histories, History
from agent_undo.app.net_lines import NetFile
from agent_undo.app.net_scope import REVIEW, Scope
from agent_undo.app.showing import Diff
from agent_undo.app.views import is_noise
from agent_undo.errors import Refused
from agent_undo.model import ABSENT, Change, State, git_item
from agent_undo.store.lineage import Link, was_ignored
from agent_undo.store.records import Entry, Piece
from agent_undo.undo import timeline
from agent_undo.undo.state import undo_state
from agent_undo.undo.targets import Target


def diff(caller: Caller, since: str | None = None, stat: bool = False, patch: bool = False) -> Diff:
    with reading(caller) as context:
        context, words = references.resolve(context, [since] if since else [])
        start = words[0] if words else REVIEW
        files, gaps = of_session(context, start)
        found = sorted(files, key=lambda file: file.diff.path)
        return Diff(
            session=context.session.id,
            files=tuple(replace(file.diff, hunks=()) if stat or patch else file.diff for file in found),
            remarks=context.remarks(),
            gaps=gaps,
            patch=showing.as_patch(context, [_for_a_patch(context, found)]) if patch else None,
            since=context.journal.lead + start,
        )


def of_session(context: Context, since: str) -> tuple[tuple[NetFile, ...], tuple[str, ...]]:
    """Every file, the one that was changed last coming first, and what went unrecorded."""
    entries = list(context.session.entries.values())
    paths = newest_paths(entries)
    context.look_at(paths)
    view = NetView(context, since, set(paths))
    return tuple(view.files(paths)), view.gaps(entries)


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
        self._histories = Histories(context, self._scope, paths)

    def files(self, paths: Sequence[str]) -> Iterator[NetFile]:
        for path in paths:
            if not timeline.in_agent_work_tree(path):
                yield from self._at(path)

    def gaps(self, entries: Collection[Entry]) -> tuple[str, ...]:
        return tuple(
            showing.gap_in(each) for each in entries if each.gap and each.turn > (self._scope.turn or 0)
        )

    def _at(self, path: str) -> Iterator[NetFile]:
        own = self._standing(self._histories.known.get(path, ()))
        if git_item(path):
            yield from map(self._step, own if own and own[0].change.before != own[-1].change.after else ())
            return
        yield from (self._step(link) for link in own if link.whole.unrecorded and link.whole.path == path)
        now = self._now(path)
        if now.absent:
            yield from self._gone(path, own)
            return
        history = self._histories.of(path)
        yield from self._renamed(path, history)
        own = [
            link for link in self._standing(history.links) if not (link.whole.unrecorded or link.whole.source)
        ]
        modes = [link for link in own if link.change.sets_mode_only]
        if modes and modes[0].change.before.mode != modes[-1].change.after.mode == now.mode:
            yield self._as_one(modes, Change(0, path, replace(now, mode=modes[0].change.before.mode), now))
        if own := [link for link in own if not link.change.sets_mode_only]:
            yield from self._contents(path, history, own)

    def _contents(self, path: str, history: History, own: Sequence[Link]) -> Iterator[NetFile]:
        file = self._text_file(path, history, own)
        if file and not file.is_notebook:
            yield from net_lines.of_file(self._context, self._scope, file, _mode_before(own, file.now))
            return
        now = self._now(path)
        # Every save rewrites a notebook, and leaves the agent's cells in it.
        run = own if file else _run_up_to(now, own)
        if run and run[0].change.before != run[-1].change.after:
            yield self._as_one(run, Change(0, path, run[0].change.before, run[-1].change.after))

    def _gone(self, path: str, own: Sequence[Link]) -> Iterator[NetFile]:
        """A file that was there at the start, and now stands under none of its names."""
        others = self._histories.renames.around([path]) - {path}
        run = _run_up_to(ABSENT, [link for link in own if not link.whole.unrecorded])
        if not run or run[0].change.before.absent:
            return
        if run[-1].whole.source and not all(self._now(name).absent for name in others):
            return
        later = (link for name in others for link in self._standing(self._histories.known.get(name, ())))
        steps = {link.change.id: link for link in (*later, *run) if link.change.id >= run[0].change.id}
        yield self._as_one([steps[id] for id in sorted(steps)], Change(0, path, run[0].change.before, ABSENT))

    def _renamed(self, path: str, history: History) -> Iterator[NetFile]:
        renames = self._standing(history.renames)
        if any(link.change.before.blob for link in renames):  # each shows what it overwrote
            yield from map(self._step, renames)
        elif renames and renames[0].whole.source != path and not self._histories.is_new(history):
            now = self._now(path)
            yield self._as_one(renames, Change(0, path, now, now, source=renames[0].whole.source))

    def _standing(self, links: Iterable[Link]) -> list[Link]:
        own = (link for link in links if self._scope.target_of(link))
        return [
            link for link in own if link.author and not is_noise(self._context, link.author.entry, link.whole)
        ]

    def _now(self, path: str) -> State:
        context = self._context
        return context.memo.files.states(context.project, context.coverage, [path])[path]

    def _text_file(self, path: str, history: History, own: Sequence[Link]) -> AuthoredFile | None:
        """The file, if it has lines and the agent's changes to it have too."""
        if not any(link.author and link.author.part.edits for link in own):
            return None
        try:
            file = AuthoredFile(self._context, self._context.project.locate(path), "review", history.links)
        except Refused:
            return None
        return file if file.lines and not file.is_incomplete else None

    def _step(self, link: Link) -> NetFile:
        target = self._scope.target_of(link)
        assert target
        shown = showing.of_target(self._context, self._scope.state, target, stat=False)
        return NetFile(replace(shown, ref=target.ref(target.hunks)), link.whole, kept=self._is_kept([target]))

    def _as_one(self, links: Sequence[Link], change: Change) -> NetFile:
        """A change that stands for all of these, and goes by their references."""
        targets = list(filter(None, map(self._scope.target_of, links)))
        change = replace(change, ignored=was_ignored(links))
        [shown] = showing.of_changes(self._context, [change])
        ref = " ".join(target.ref(target.hunks) for target in targets)
        doubt = next((target.part.doubt for target in targets if target.part.doubt), "")
        return NetFile(replace(shown, ref=ref, doubt=doubt), change, kept=self._is_kept(targets))

    def _is_kept(self, targets: Sequence[Target]) -> bool:
        hunks = ((target.part.change.id, Piece(index)) for target in targets for index in target.hunks)
        return all(map(self._scope.is_kept, hunks))


def _run_up_to(now: State, links: Sequence[Link]) -> list[Link]:
    """The unbroken run of these changes that led to what is there now."""
    run: list[Link] = []
    for link in reversed(links):
        if (link.change.after.kind, link.change.after.blob) != (now.kind, now.blob):
            break
        run.append(link)
        now = link.change.before
    return run[::-1]


def _mode_before(links: Sequence[Link], now: State) -> int:
    """The mode from before the agent changed it along with the lines."""
    changes = (link.change for link in links if link.change.rewrites_file)
    return next(
        (each.before.mode for each in changes if each.before.mode != each.after.mode == now.mode), now.mode
    )


def _for_a_patch(context: Context, files: Sequence[NetFile]) -> list[Change]:
    """One change for each path. Its name, its mode and its contents may each have a row."""
    changes: dict[str, Change] = {}
    for file in files:
        change = file.change
        if file.old is not None and change.before.blob:
            change = replace(
                change, before=replace(change.before, blob=context.project.objects.put(file.old))
            )
        if first := changes.get(change.path):
            has_mode = first.before.mode != first.after.mode and change.before.blob
            before = replace(change.before, mode=first.before.mode) if has_mode else change.before
            change = replace(
                change, before=before, source=first.source or change.source, replaced=first.replaced
            )
        changes[change.path] = change
    return list(changes.values())
