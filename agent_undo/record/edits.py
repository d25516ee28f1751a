"""What is special to Edit, Write and NotebookEdit: one known file, and no scan."""

from __future__ import annotations

import json
import os
from dataclasses import replace

from agent_undo.claude.events import Event
from agent_undo.model import Kind, State
from agent_undo.patch import text
from agent_undo.record.parts import parts_of
from agent_undo.record.transaction import RecordTransaction
from agent_undo.store import format
from agent_undo.store.calls import Call, Claim, RecentEdit
from agent_undo.store.project import Project
from agent_undo.store.records import Entry
from agent_undo.system import files

_RECENT = 8


def path_of(project: Project, event: Event) -> str:
    return project.key(files.identity(os.path.join(event.cwd, event.file)))


def before_edit(transaction: RecordTransaction, call: Call) -> None:
    if transaction.snapshot.covers(call.info.path) or any(
        edit.path == call.info.path for edit in transaction.work.edits
    ):
        transaction.observe_file(call.info.path)
    else:
        transaction.observe_around([call.info.path])  # its folder may be new
        transaction.snapshot.look(call.info.path)


def without_late_save(
    transaction: RecordTransaction, call: Call, event: Event, claims: list[Claim]
) -> list[Claim]:
    """Split off a save of the user's that landed unseen just before the edit. Only the payload shows it."""
    original = event.original_text
    if not claims or claims[0].rivals or original is None or not (call.asked or event.found_stale):
        return claims
    first, objects = claims[0].change, transaction.project.objects
    if first.before.kind is not Kind.FILE or claims[-1].change.after.kind is not Kind.FILE:
        return claims
    if text.decode(objects.get(first.before.blob)).replace("\r\n", "\n") == original.replace("\r\n", "\n"):
        return claims
    last = claims[-1].change
    model = objects.get((last.after if event.tool == "Edit" else first.before).blob)
    saved = State(Kind.FILE, objects.put(text.encode_like(original, model)), last.after.mode)
    transaction.release(call, [Claim(replace(first, after=saved), claims[0].when)])
    return [replace(claims[-1], change=replace(last, id=transaction.project.next_id(), before=saved))]


def remember(transaction: RecordTransaction, call: Call, entry: Entry, now: float) -> None:
    """Keep an Edit's entry at hand, as a formatter hook may still rewrite its file."""
    others = [edit for edit in transaction.work.edits if edit.until > now - 600][-_RECENT:]
    edit = RecentEdit(
        session=call.info.session,
        agent=call.info.agent,
        call=call.info.id,
        path=call.info.path,
        left=entry.parts[-1].change.after.blob,
        line=format.dumps(format.ENTRY.write(entry)),
        until=now + transaction.settings.long_command_seconds,
        rewrites=[],
    )
    transaction.work.edits = [*others, edit]


def hooks_are_over(transaction: RecordTransaction, event: Event) -> None:
    """Stop taking rewrites for an agent's formatter hooks: it went on, so they have ended."""
    for edit in transaction.work.edits:
        if (edit.session, edit.agent) == (event.session, event.agent):
            edit.until = min(edit.until, event.time)


def take_in_formatters(transaction: RecordTransaction, event: Event) -> None:
    """Make what other hooks did to an edited file, before the batch ended, part of that edit."""
    finished = [edit for edit in transaction.work.edits if edit.call in event.batch]
    for edit in finished:
        edit.until = min(edit.until, event.time)
        transaction.observe_file(edit.path)
    for edit in finished:
        transaction.work.edits.remove(edit)
        if rewrites := [claim for claim in edit.rewrites if claim.latest <= edit.until]:
            entry = format.ENTRY.read(json.loads(edit.line))
            own = [Claim(part.change, 0, part.doubt) for part in entry.parts]
            rewritten = replace(entry, parts=parts_of(own + rewrites) or entry.parts)
            transaction.journal(edit.session, rewritten, replacing=edit.line.encode())
