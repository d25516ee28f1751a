"""Records on their way to a journal.

They are queued in the transaction that finds them, and delivered once the call has been answered.
Delivering one twice is harmless: replay goes by number and id.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import Change
from agent_undo.patch.hunks import Edit
from agent_undo.record.naming import Named, words_of
from agent_undo.store import format, forms
from agent_undo.store.coverage import Coverage
from agent_undo.store.database import damage
from agent_undo.store.diffs import edits_of
from agent_undo.store.journal import TooNew
from agent_undo.store.privacy import SecretNames, withheld_command
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Header, Outside
from agent_undo.system.git import GitFailed


def queue(project: Project, session: str, line: bytes) -> None:
    project.db.execute("INSERT INTO outbox (session, line) VALUES (?, ?)", (session, line))


def deliver(project: Project, coverage: Coverage) -> None:
    """Append the queued lines to their journals. One of an unknown type goes as it is."""
    queued = project.db.execute("SELECT session, line FROM outbox ORDER BY rowid").fetchall()
    lines: dict[str, list[bytes]] = defaultdict(list)
    headers: dict[str, bytes] = {}
    for session, line in queued:
        try:
            record = format.decode(line)
        except forms.DAMAGE as error:
            raise damage("a queued record") from error
        if isinstance(record, Header):
            headers[session] = line
            line = b""
        elif isinstance(record, Entry):
            line = format.encode(_completed(project, coverage, record), replacing=line)
        elif isinstance(record, Outside):
            changes = _with_ignored(coverage, record.changes, all_of_them=True)
            line = format.encode(Outside(tuple(changes)), replacing=line)
        lines[session].append(line)
    for session, own in lines.items():
        with suppress(TooNew):  # that session's own hooks say so; the others must go on
            project.journal(session).append(b"".join(own), 0, header=headers.get(session, b""))
    if queued:
        project.db.execute("DELETE FROM outbox")


def _with_ignored(coverage: Coverage, changes: Sequence[Change], all_of_them: bool) -> list[Change]:
    """The changes, with the ignored files marked.

    A scan asks the ignore rules only about new files, and an Edit does not ask at all.
    """
    unasked = (each.path for each in changes if not each.ignored and (all_of_them or not each.before.absent))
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
        edits = edits_of(project.objects, changes)
    parts = (
        replace(part, change=change, edits=own) for part, change, own in zip(entry.parts, changes, edits)
    )
    entry = replace(entry, parts=tuple(parts))
    if entry.label and _may_quote_a_secret(project, SecretNames(coverage.settings), entry):
        return replace(entry, label=withheld_command(entry.label))
    return entry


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
