"""What a queued record still lacks: the states of late files, hunks, ignore marks and a safe label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import ABSENT, Change, State
from agent_undo.patch.hunks import Edit
from agent_undo.record import git_keeping
from agent_undo.record.attribution import OVERLAP
from agent_undo.record.parts import in_order, parts_of
from agent_undo.store import format
from agent_undo.store.calls import Claim
from agent_undo.store.coverage import Coverage
from agent_undo.store.diffs import edits_of
from agent_undo.store.late_files import Late, has_stand_in, is_stand_in
from agent_undo.store.privacy import SecretNames, withheld_command
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Outside, Part, Record
from agent_undo.system.copying import NO_TIME
from agent_undo.system.git import GitFailed
from agent_undo.system.naming import Named, words_of

_NO_LINES = Change(0, "", ABSENT, ABSENT)


def changes_in(record: Record | None) -> Sequence[Change]:
    if isinstance(record, Entry):
        return [part.change for part in record.parts]
    return record.changes if isinstance(record, Outside) else ()


def completed_line(
    project: Project, coverage: Coverage, record: Record | None, line: bytes, late: Mapping[Late, State]
) -> bytes:
    """The line to journal; empty if the late files turn out not to have changed, and nothing else did."""
    if isinstance(record, Entry):
        if has_stand_in(line):
            record = replace(record, parts=_resolved_parts(record.parts, late))
        if not record.parts and not record.gap:
            return b""
        return format.encode(_completed(project, coverage, record), replacing=line)
    if isinstance(record, Outside):
        resolved = (_resolved(change, late) for change in record.changes)
        changes = _with_ignored(coverage, list(filter(_is_real, resolved)), all_of_them=True)
        return format.encode(Outside(tuple(changes)), replacing=line) if changes else b""
    return line


def _resolved(change: Change, late: Mapping[Late, State]) -> Change:
    def real(state: State) -> State:
        if not is_stand_in(state):
            return state
        found = late.get((change.path, state), State.unknown(NO_TIME))
        return replace(found, stamp=state.stamp)

    if not _is_late(change):
        return change
    return replace(
        change, before=real(change.before), after=real(change.after), replaced=real(change.replaced)
    )


def _is_late(change: Change) -> bool:
    return any(map(is_stand_in, (change.before, change.after, change.replaced)))


def _resolved_parts(parts: Sequence[Part], late: Mapping[Late, State]) -> tuple[Part, ...]:
    """The parts as they would have been with time enough.

    A late file joins the other changes to its path, and a deletion that turns out to be its rename.
    """
    late_paths = {part.change.path for part in parts if _is_late(part.change)}
    final = []
    joining = {}
    for part in parts:
        change = _resolved(part.change, late)
        may_join = change.path in late_paths or change.after.absent
        if may_join and not (change.source or change.git_item) and part.doubt != OVERLAP:
            joining[change.id] = replace(part, change=change)
        elif _is_real(change):
            final.append(replace(part, change=change))
    for part in parts_of([Claim(each.change, 0, each.doubt) for each in joining.values()]):
        # Where a file seemed to come from stands, unless its contents turn out to have been here before.
        was_here = part.change.source or part.change.sets_mode_only
        traced = part if was_here else joining[part.change.id]
        final.append(replace(traced, change=part.change, doubt=part.doubt))
    return in_order(final)


def _is_real(change: Change) -> bool:
    """Whether it changed anything. A late file may only have been touched."""
    return change.before != change.after or bool(change.source or change.unrecorded)


def _with_ignored(coverage: Coverage, changes: Sequence[Change], all_of_them: bool) -> list[Change]:
    """The changes, with the ignored files marked.

    A scan asks the ignore rules only about new files, and an Edit does not ask at all.
    """
    plain = (each for each in changes if not (each.ignored or each.git_item))
    unasked = (each.path for each in plain if all_of_them or not each.before.absent)
    try:
        ignored = coverage.ignored(unasked)
    except GitFailed:
        ignored = set()  # a record that cannot be delivered would hold up all later ones
    return [replace(change, ignored=True) if change.path in ignored else change for change in changes]


def _completed(project: Project, coverage: Coverage, entry: Entry) -> Entry:
    """The entry with its hunks, ignore marks and safe label, which are too slow for the call's path."""
    changes = _with_ignored(coverage, [part.change for part in entry.parts], entry.is_edit)
    edits: list[tuple[Edit, ...]] = [() for _ in changes]
    with suppress(GitFailed):
        lined = [each if _has_lines(project, coverage, entry, each) else _NO_LINES for each in changes]
        edits = edits_of(project.objects, lined)
    parts = (
        replace(part, change=change, edits=own) for part, change, own in zip(entry.parts, changes, edits)
    )
    entry = replace(entry, parts=tuple(git_keeping.completed(project, part) for part in parts))
    if entry.label and _may_quote_a_secret(project, SecretNames(coverage.settings), entry):
        return replace(entry, label=withheld_command(entry.label))
    return entry


def _has_lines(project: Project, coverage: Coverage, entry: Entry, change: Change) -> bool:
    """Whether to compare its lines. A command's change to large ignored data is undone whole."""
    if entry.is_edit or not change.ignored or coverage.is_included(change.path):
        return True
    return not any(project.objects.plain_file(side.blob) for side in (change.before, change.after))


def _may_quote_a_secret(project: Project, secret_names: SecretNames, entry: Entry) -> bool:
    """Whether the command wrote a secret-looking file, or an ignored one that it names."""
    if entry.gap and any(word in secret_names for word in words_of(entry.label)):
        return True  # what it wrote is not known
    written = entry.written()
    if any(change.path in secret_names for change in written):
        return True
    ignored = [project.locate(change.path) for change in written if change.ignored]
    if not ignored:
        return False
    named = Named(entry.label, project.root)
    return any(location in named for location in ignored)
