"""Git's own state, in words."""

from __future__ import annotations

import re

from agent_undo.app.views import GitView
from agent_undo.model import GitKind, git_item
from agent_undo.scan.git_states import DAMAGED
from agent_undo.store.records import Motion
from agent_undo.ui.wording.phrases import count, shorten

_SHORT = 7


def name_of_path(path: str) -> str:
    """What a record's path stands for. A file's is its own name."""
    item = git_item(path)
    if item is None:
        return path
    name = item.name[:_SHORT] if item.kind is GitKind.STASH else item.name
    return _subject(item.kind.name.lower(), name, item.tree)


def subject(view: GitView) -> str:
    return _subject(
        view.what, f'"{shorten(view.name, 50)}"' if view.what == "stash" else view.name, view.tree
    )


def title(view: GitView, change: str) -> str:
    """As in "branch main: 2 commits dropped"."""
    return f"{subject(view)}: {_what_happened(view, change)}"


def _subject(what: str, name: str, tree: str) -> str:
    if what == "module":
        return f"the repository of the submodule {name}"
    if what == "repository":
        return f"{tree}/.git" if tree else ".git"
    words = {"head": "HEAD", "staged": "the staging", "work_tree": f"work tree {name}"}.get(
        what, f"{what} {name}"
    )
    return f"{words} in {tree}" if tree else words


def _what_happened(view: GitView, change: str) -> str:
    old, new = (
        each[:_SHORT] if re.fullmatch(r"[0-9a-f]{40,64}", each) else each for each in (view.old, view.new)
    )
    dropped = f"{count(view.lost, 'commit')} dropped" if view.lost else ""
    if change == "created":
        return "created"
    if view.what in ("repository", "module"):
        return "removed" if change == "deleted" else "damaged" if view.new == DAMAGED else "replaced"
    if view.what == "staged":
        return f"{count(view.lost, 'file')} no longer staged as before" if view.lost else "changed"
    if change == "deleted":
        verb = {"stash": "dropped", "work_tree": "removed"}.get(view.what, "deleted")
        return f"{verb}, with {count(view.lost, 'commit')} of its own" if view.lost else verb
    if view.what == "head" and not view.gained:
        return ", ".join(filter(None, (f"switched from {old} to {new}", dropped)))
    gained = f"{count(view.gained, 'commit')} {'brought in' if view.motion is Motion.PULL else 'added'}"
    return ", ".join(filter(None, (dropped, gained if view.gained else ""))) or f"moved from {old} to {new}"
