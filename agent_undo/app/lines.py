"""A text file as it stands now, with who wrote each line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from agent_undo.app.context import Context
from agent_undo.app.views import is_dropped
from agent_undo.errors import Refused
from agent_undo.model import Kind
from agent_undo.patch import text
from agent_undo.patch.notebook.file import notebook_at
from agent_undo.store.lineage import Link, last_arrival, lineages
from agent_undo.undo import disk
from agent_undo.undo.authorship import Replay
from agent_undo.undo.cell_authorship import cell_authorship


class AuthoredFile:
    def __init__(
        self, context: Context, path: str, purpose: str, links: Sequence[Link] | None = None
    ) -> None:
        """Raises Refused if the file has no lines for the `purpose`, which is a verb.

        `links` stand in for the file's own history.
        """
        self.key = key = context.key(path)
        now, self.data = disk.state_at(context.project, key, context.settings.max_file_mib * 2**20)
        if now.absent:
            raise Refused(
                f"There is no file {key}.", f"If it was deleted: /agent-undo recover {context.typed(key)}"
            )
        if now.kind is not Kind.FILE or not text.is_text(self.data):
            raise Refused(f"{key} has no lines to {purpose}: {now.reason or 'it is not a text file'}.")
        self.lines = text.split(self.data)
        self.now = now
        self.links = _with_former_names(context, key) if links is None else links
        self.replay = Replay(context.project.objects, now, self.data)
        notebook = notebook_at(key, self.data)
        self.is_notebook = bool(notebook)
        if notebook:
            self.authors = cell_authorship(context.project.objects, self.links, now, self.data, notebook)
        else:
            self.authors = self.replay.run(self.links)
        # Some versions are no longer stored, so the agent may have written more.
        self.is_incomplete = any(is_dropped(context, link.change) for link in self.links)

    def joined(self, lines: Iterable[bytes]) -> bytes:
        """Other lines, in this file's encoding."""
        return text.unflatten(b"".join(lines), text.wide_codec(self.data))

    def check(self, line: int) -> None:
        if not 1 <= line <= len(self.lines):
            raise Refused(f"{self.key} has no line {line}.", f"It has {len(self.lines)}.")


def _with_former_names(context: Context, path: str, before: float = float("inf")) -> list[Link]:
    found = lineages(context.project, context.steps, context.journal.session, [path])
    links = [link for link in found.get(path, ()) if link.change.id < before]
    arrival = last_arrival(links, path, context.steps)
    if arrival is None:
        return links
    rename = links[arrival].whole
    return _with_former_names(context, rename.source, rename.id) + links[arrival + 1 :]
