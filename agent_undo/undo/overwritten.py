"""What a forced undo costs: the lines that it takes which are not the agent's."""

from __future__ import annotations

from collections import Counter

from agent_undo.model import Change
from agent_undo.patch import text
from agent_undo.patch.notebook import view
from agent_undo.patch.outcome import Sides
from agent_undo.undo.plan import Caution, Concern
from agent_undo.undo.workspace import Track, Workspace


def caution(
    workspace: Workspace, track: Track, origin: Change, sides: Sides, ends: tuple[bytes, bytes]
) -> Caution:
    """The caution for settling a conflict by force. `ends` are the file with the change and without it."""
    concern = Concern.FORCED_WHOLE if sides.is_whole else Concern.FORCED
    if not (text.is_text(sides.kept) and text.is_text(sides.forced)):
        return Caution(origin.path, concern)
    taken = _only_in(origin.path, sides.kept, sides.forced) - _only_in(origin.path, *ends)
    for version in track.since(origin)[1:]:
        if taken and version.link and version.link.author and not version.link.author.mine:
            change = version.link.change
            taken -= _only_in(origin.path, workspace.text_of(change.after), workspace.text_of(change.before))
    return Caution(origin.path, concern, taken=sum(taken.values()))


def _only_in(path: str, data: bytes, other: bytes) -> Counter[bytes]:
    return view.line_counts(path, data) - view.line_counts(path, other)
