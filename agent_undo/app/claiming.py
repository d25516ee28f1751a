"""`mine`: the user says that a recorded change was their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from agent_undo.app import permissions, references
from agent_undo.app.context import Caller, writing
from agent_undo.app.references import Filter
from agent_undo.errors import Refused
from agent_undo.store import format
from agent_undo.store.records import Mine
from agent_undo.undo.targets import hunk_ids, paths_of


@dataclass(frozen=True)
class Claimed:
    refs: tuple[str, ...]
    paths: tuple[str, ...]
    cleared: bool  # they count as the agent's again


def mine(caller: Caller, refs: Sequence[str], clear: bool = False) -> Claimed:
    permissions.check(caller, "mine")
    with writing(caller) as context:
        context, words = references.resolve(context, refs)
        targets = references.select(context, words, Filter()) if words else []
        if not targets:
            raise Refused("No recorded change matches.", "/agent-undo lists them.")
        paths = paths_of(target.part for target in targets)
        state = context.look_and_judge(paths)
        undone = [each.ref(gone) for each in targets if (gone := each.hunks & state.undone(each.part))]
        if undone and not clear:
            named = " ".join(undone)
            raise Refused(f"{named} is undone.", f"Put it back first: /agent-undo redo {named}")
        hunks = hunk_ids(targets)
        context.project.steps.append(format.encode(Mine(hunks, clear)), 0, durable=True)
        named_refs = (ref for target in targets for ref in target.ref(target.hunks).split())
        return Claimed(tuple(named_refs), tuple(sorted(paths)), clear)
