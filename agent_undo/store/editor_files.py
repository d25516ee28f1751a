"""The files that a user's editor writes by itself, also while a command runs."""

from __future__ import annotations

import re
from collections.abc import Mapping

from agent_undo.model import Change, Kind
from agent_undo.store.lineage import Link
from agent_undo.store.objects import Damaged, Objects

_EMACS_LOCK = re.compile(r"(^|/)\.#[^/]+$")
_OFFICE_LOCK = re.compile(r"(^|/)\.~lock\.[^/]+#$")
_AUTO_SAVE = re.compile(r"(^|/)(#[^/]+#|\.[^/]+\.sw[m-p])$")  # Emacs's and Vim's
_TRANSCRIPT = re.compile(r"(^|/)\.agent-shell/transcripts(/|$)")


def is_auto_save(path: str) -> bool:
    """Whether it holds an editor's unsaved text. Nothing tells the editor's writes there from another's."""
    return bool(_AUTO_SAVE.search(path))


def is_housekeeping(change: Change, objects: Objects) -> bool:
    """Whether it is just what an editor does, and loses no text: a lock, or a transcript that grows."""
    if _EMACS_LOCK.search(change.path):  # CVS gives such names to plain files
        return Kind.LINK in (change.before.kind, change.after.kind)
    if _TRANSCRIPT.search(change.path):
        return not change.after.absent and _may_only_have_grown(change, objects)
    return bool(_OFFICE_LOCK.search(change.path))


def without_editors_own(lineages: Mapping[str, list[Link]]) -> dict[str, list[Link]]:
    """The lineages, less those of an editor's files that no call has surely changed."""
    return {
        path: links
        for path, links in lineages.items()
        if not _is_editors(path) or any(link.author and not link.author.part.doubt for link in links)
    }


def _is_editors(path: str) -> bool:
    return any(kind.search(path) for kind in (_EMACS_LOCK, _OFFICE_LOCK, _AUTO_SAVE, _TRANSCRIPT))


def _may_only_have_grown(change: Change, objects: Objects) -> bool:
    if not (change.before.blob and change.after.blob):
        return True
    try:
        return objects.get(change.after.blob).startswith(objects.get(change.before.blob))
    except Damaged:
        return True
