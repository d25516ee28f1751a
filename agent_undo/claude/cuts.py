"""Where a conversation is cut: from the prompts that the hook saw to rows of the transcript."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_undo.claude import jsonl
from agent_undo.claude.outcomes import epoch
from agent_undo.claude.transcript import Kind, Opening, Transcript, gist, not_understood, prompt_text, read
from agent_undo.errors import Fault, Refused

_SLOW_HOOK = 60.0  # a row is stamped before the hook runs, but not by more seconds than this
_SAME_MOMENT = 2.0


@dataclass(frozen=True)
class Prompt:
    """What the UserPromptSubmit hook saw. The text may be only the prompt's beginning."""

    id: str
    text: str
    time: float


@dataclass(frozen=True)
class Cut:
    next_prompt: str | None  # in full
    is_empty: bool  # no conversation is left; the branch can be resumed all the same
    transcript: Transcript = field(repr=False)
    kept: list[int] = field(repr=False)  # rows, oldest first
    time: float | None  # the moment of the cut; None if no turn is cut


def find_cut(transcript: str, prompts: Sequence[Prompt], keep: int) -> Cut:
    """Plan to keep the conversation through the end of `prompts[keep - 1]`. This only reads."""
    if not 0 <= keep <= len(prompts):
        raise ValueError(f"cannot keep {keep} of {len(prompts)} turns")
    tree = read(transcript)
    try:
        return _plan(tree, prompts, keep)
    except (LookupError, TypeError, ValueError) as error:
        raise not_understood(transcript) from error
    except OSError as error:
        raise Fault(f"Cannot read {transcript}: {error.strerror}.") from error


def _plan(tree: Transcript, prompts: Sequence[Prompt], keep: int) -> Cut:
    places = _locate(tree, prompts)
    cut_rows = [places[turn] for turn in range(keep, len(prompts)) if turn in places]
    if not prompts:
        leaf: int | None = len(tree.rows) - 1
    elif max(keep - 1, 0) not in places:
        raise Refused(
            "That turn is not in this conversation: it was never sent, or was summarized or cut away.",
            "Pick another turn, or resume the session that it was typed in.",
        )
    elif keep == 0:
        leaf = tree.rows[min(cut_rows)].parent
    else:
        first = places[keep - 1]
        stop = min(cut_rows, default=len(tree.rows))
        if stop < first:
            raise Refused("That turn was queued, and reached Claude after a later one.", "Pick another turn.")
        lost = [prompts[turn] for turn in _typed(prompts) if turn >= keep and turn not in places]
        leaf = _last_row(tree, first, _before_any(tree, lost, first, stop))
        if keep < len(prompts):
            leaf = _before_summaries(tree, first, leaf)

    kept = tree.conversation(leaf)
    is_empty = keep == 0 and not any(tree.rows[row].kind in (Kind.REPLY, Kind.SUMMARY) for row in kept)
    unsent = prompts[keep].text if keep < len(prompts) else None
    # A queued prompt is stamped when it was typed, which can be before the last rows that are kept.
    edge = [min(cut_rows), *kept[-1:]] if cut_rows else []
    return Cut(
        next_prompt=_full_text(tree, cut_rows[0]) if cut_rows else unsent,
        is_empty=is_empty,
        transcript=tree,
        kept=[] if is_empty else kept,
        time=max((epoch(tree.rows[row].stamp) for row in edge), default=None),
    )


def _typed(prompts: Sequence[Prompt]) -> list[int]:
    """The turns that have an id of their own. A queued prompt carries the id of the turn it waited on."""
    first: dict[str, int] = {}
    for turn, prompt in enumerate(prompts):
        first.setdefault(prompt.id, turn)
    return list(first.values())


def _locate(tree: Transcript, prompts: Sequence[Prompt]) -> dict[int, int]:
    """The row at which each turn begins, for those that are in the file.

    No one sign is enough: ids are shared by queued prompts and replaced by --fork-session, and texts
    repeat or are reworded. So the surest evidence is used up first, and the nearest in time wins a tie.
    """
    typed = set(_typed(prompts))
    gists = [gist(prompt.text) for prompt in prompts]
    places: dict[int, int] = {}
    free = list(tree.openings)
    for by_id, by_text in ((True, True), (False, True), (True, False), (False, False)):
        alike: defaultdict[tuple[str, str], list[Opening]] = defaultdict(list)
        for opening in free:
            if by_text or not opening.hidden:
                alike[opening.prompt_id if by_id else "", opening.gist if by_text else ""].append(opening)
        pairs = []
        for turn, prompt in enumerate(prompts):
            if turn in places or (by_id and turn not in typed):
                continue
            for opening in alike[prompt.id if by_id else "", gists[turn] if by_text else ""]:
                delay = epoch(tree.rows[opening.row].stamp) - prompt.time
                gap = min(abs(delay), abs((opening.queued_at or float("inf")) - prompt.time))
                if by_id or (delay > -_SLOW_HOOK if by_text else gap < _SAME_MOMENT):
                    pairs.append((gap, turn, opening.row))
        taken = set()
        for _, turn, row in sorted(pairs):
            if turn not in places and row not in taken:
                places[turn] = row
                taken.add(row)
        free = [opening for opening in free if opening.row not in taken]
    return places


def _before_any(tree: Transcript, lost: list[Prompt], first: int, stop: int) -> int:
    """Where to stop so that the replies to a cut prompt stay out, even though its own row is missing."""
    began = epoch(tree.rows[first].stamp)
    times = [prompt.time for prompt in lost if prompt.time > began]
    if not times:
        return stop
    earliest = min(times)
    return next((row for row in range(first + 1, stop) if epoch(tree.rows[row].stamp) >= earliest), stop)


def _last_row(tree: Transcript, first: int, stop: int) -> int:
    """The newest descendant of `first` that was written before `stop`."""
    family = {first}
    last = first
    for index in range(first + 1, stop):
        if tree.rows[index].parent in family:
            family.add(index)
            last = index
    return last


def _before_summaries(tree: Transcript, first: int, leaf: int) -> int:
    """Step back over summaries made after the turn ended. A compaction in its middle is part of it."""
    answered = False
    index: int | None = leaf
    while index is not None and index > first:
        row = tree.rows[index]
        answered = answered or row.kind is Kind.REPLY
        if row.parent is not None:
            # A summary with no boundary above it stands for later turns.
            bare = row.kind is Kind.SUMMARY and tree.rows[row.parent].kind is not Kind.BOUNDARY
            if bare or (row.kind is Kind.BOUNDARY and not answered):
                leaf = row.parent
                answered = False
        index = row.parent
    return leaf


def _full_text(tree: Transcript, index: int) -> str:
    row = tree.rows[index]
    with open(tree.path, "rb") as file:
        file.seek(row.start)
        return prompt_text(jsonl.parse(file.read(row.end - row.start)) or {})
