"""A text file as it stands now, with who wrote each line."""

from __future__ import annotations

from agent_undo.app.context import Context
from agent_undo.app.views import is_dropped
from agent_undo.errors import Refused
from agent_undo.model import Kind
from agent_undo.patch import text
from agent_undo.patch.notebook.file import notebook_at
from agent_undo.store.lineage import Link, lineages
from agent_undo.undo import disk
from agent_undo.undo.authorship import authorship
from agent_undo.undo.cell_authorship import cell_authorship


class AuthoredFile:
    def __init__(self, context: Context, path: str, purpose: str) -> None:
        """Raises Refused if the file has no lines for the `purpose`, which is a verb."""
        self.key = key = context.key(path)
        now, self.data = disk.state_at(context.project, key, context.settings.max_file_mib * 2**20)
        if now.absent:
            raise Refused(
                f"There is no file {key}.", f"If it was deleted: /agent-undo recover {context.typed(key)}"
            )
        if now.kind is not Kind.FILE or not text.is_text(self.data):
            raise Refused(f"{key} has no lines to {purpose}: {now.reason or 'it is not a text file'}.")
        self.lines = text.split(self.data)
        self.links = _with_former_names(context, key)
        notebook = notebook_at(key, self.data)
        if notebook:
            self.authors = cell_authorship(context.project.objects, self.links, now, self.data, notebook)
        else:
            self.authors = authorship(context.project.objects, self.links, now, self.data)
        # Some versions are no longer stored, so the agent may have written more.
        self.is_incomplete = any(is_dropped(context, link.change) for link in self.links)

    def check(self, line: int) -> None:
        if not 1 <= line <= len(self.lines):
            raise Refused(f"{self.key} has no line {line}.", f"It has {len(self.lines)}.")


def _with_former_names(context: Context, path: str, before: float = float("inf")) -> list[Link]:
    known = lineages(context.project, context.steps, context.journal.session, [path]).get(path, [])
    links = [link for link in known if link.change.id < before]
    taken_back = {link.move.reverses for link in links if link.move}
    for index in reversed(range(len(links))):
        whole = links[index].whole
        if whole.source and whole.path == path and whole.id not in taken_back:
            return _with_former_names(context, whole.source, whole.id) + links[index + 1 :]
    return links
