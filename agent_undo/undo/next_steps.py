"""What gets past a refusal, and what counts as consent to an uncertain change. Front ends only word these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from agent_undo.model import git_item, parents
from agent_undo.store.records import Part, Verb
from agent_undo.undo.plan import Cause, Options, Skipped
from agent_undo.undo.targets import entry_of

_SETTLED = (
    Cause.ALREADY,
    Cause.REVERTED,
    Cause.UNRECORDED,
    Cause.CANCELS_OUT,
    Cause.CHECKPOINTED,
    Cause.COMMITTED,
    Cause.MINE,
)


class Option(Enum):
    """An option of a request. Each value is its name in `Options` or `GotoOptions`."""

    CASCADE = "cascade"
    UNCERTAIN = "uncertain"
    DELETE_CREATED = "delete_created"
    FORCE = "force"
    MARKERS = "markers"
    EXACT = "exact"
    PARTIAL = "partial"
    GIT = "git"

    @property
    def flag(self) -> str:
        return "--" + self.value.replace("_", "-")


class Remedy(Enum):
    REMOVE = "remove the agent's new file"
    CONSENT = "take an uncertain change along"
    CASCADE = "undo the agent's later changes as well"
    MARKERS = "write conflict markers around what is in the way"
    FORCE = "overwrite what is in the way"
    PARTIAL = "move the other files only"
    REDO = "put something back first, with a command of its own"
    GIT = "move git's own state too"
    REST = "all of the other remedies at once"


@dataclass(frozen=True)
class NextStep:
    """The request once more, for these references, with these options beside those that it had."""

    remedy: Remedy
    options: tuple[Option, ...] = ()
    refs: tuple[str, ...] = ()  # none for a goto, which keeps its turn

    @property
    def dropped(self) -> tuple[Option, ...]:
        """The options that the request must give up, if it had them."""
        return (Option.MARKERS,) if self.remedy is Remedy.FORCE else ()


def all_at_once(steps: Iterable[Sequence[NextStep]], words: tuple[str, ...]) -> NextStep | None:
    """One request that takes the first way on for each thing that was left. It overwrites nothing."""
    firsts = [own[0] for own in steps if is_part_of_the_rest(own)]
    options = {option for step in firsts for option in step.options}
    if any(step.remedy is Remedy.CONSENT for step in firsts):
        options.add(Option.UNCERTAIN)
    return (
        NextStep(Remedy.REST, tuple(each for each in Option if each in options), words) if options else None
    )


def is_part_of_the_rest(steps: Sequence[NextStep]) -> bool:
    return bool(steps) and steps[0].remedy not in (Remedy.FORCE, Remedy.REDO)


def names_one_part(ref: str) -> bool:
    return "." in ref


def needs_consent(part: Part, named: bool, options: Options = Options()) -> bool:
    """Whether undoing the part must wait for the user's word. Naming it by itself is that word."""
    return bool(part.doubt) and not named and not options.uncertain


def options_to_undo(part: Part, ref: str) -> list[Option]:
    """What an undo of this reference needs, to take all of the part's lines out."""
    options = []
    if part.change.before.absent:
        options += [Option.DELETE_CREATED, Option.CASCADE]
    if needs_consent(part, names_one_part(ref)):
        options.append(Option.UNCERTAIN)
    return options


def in_effect(verb: Verb, options: Options) -> tuple[Option, ...]:
    """The options that the user gave, which a next try must repeat."""
    if verb is Verb.UNDO:
        offered = [Option.CASCADE, Option.UNCERTAIN, Option.DELETE_CREATED, Option.FORCE, Option.MARKERS]
    elif verb is Verb.REDO:
        offered = [Option.FORCE, Option.MARKERS]
    elif verb is Verb.RECOVER:
        offered = []
    elif options.exact:
        offered = [Option.EXACT, Option.GIT]
    else:
        offered = [Option.UNCERTAIN, Option.FORCE, Option.MARKERS, Option.GIT]
    return tuple(option for option in offered if getattr(options, option.value))


class NextSteps:
    """The ways on from one plan's refusals. `held_back` says that it was all or nothing, and so nothing."""

    def __init__(
        self,
        verb: Verb,
        options: Options,
        skipped: Sequence[Skipped],
        held_back: bool,
        places: Mapping[str, tuple[str, ...]],
    ) -> None:
        """`places` are those that were given in place of references, by path."""
        self._places = places
        self._verb = verb
        self._in_effect = set(in_effect(verb, options))
        self._skipped = skipped
        self._held_back = held_back
        self._by_path: dict[str, list[Skipped]] = defaultdict(list)
        for item in skipped:
            self._by_path[item.path].append(item)
        self._open_by_path: dict[str, tuple[tuple[str, ...], bool]] = {}

    def for_plan(self, others_could: bool) -> tuple[NextStep, ...]:
        """The steps for a goto as a whole; only those that would get somewhere."""
        if not self._held_back:
            leaves_git = any(
                each.cause is Cause.NOT_ASKED and each.ref and git_item(each.path) for each in self._skipped
            )
            return (NextStep(Remedy.GIT, (Option.GIT,)),) if leaves_git else ()
        causes = {item.cause for item in self._skipped}
        consent = (Option.UNCERTAIN,) if Cause.UNCERTAIN in causes else ()
        steps = []
        if consent and Cause.CONFLICT not in causes:
            steps.append(NextStep(Remedy.CONSENT, consent))
        if others_could:
            steps.append(NextStep(Remedy.PARTIAL, (Option.PARTIAL,)))
        conflicts = [item for item in self._skipped if item.cause is Cause.CONFLICT]
        if conflicts and all(item.can_mark for item in conflicts):
            steps.append(NextStep(Remedy.MARKERS, (*consent, Option.MARKERS)))
        if conflicts:
            steps.append(NextStep(Remedy.FORCE, (*consent, Option.FORCE)))
        return tuple(steps)

    def for_item(self, item: Skipped) -> tuple[NextStep, ...]:
        return tuple(self._steps(item))

    def _steps(self, item: Skipped) -> Iterator[NextStep]:
        cause = item.cause
        if cause is Cause.CREATED:
            consent = [Option.UNCERTAIN] if item.needs_consent else []
            yield self._again(item, Remedy.REMOVE, Option.DELETE_CREATED, *consent)
        elif cause in (Cause.CREATED_AND_CHANGED, Cause.LAST_COPY) and (cascade := self._cascade(item)):
            yield self._again(item, Remedy.CASCADE, Option.DELETE_CREATED, *cascade)
        elif self._is_out_already(item):
            yield NextStep(Remedy.REDO, refs=tuple(item.ref.split()))
        elif cause is Cause.UNCERTAIN and not self._held_back:
            yield self._consent(item)
        elif cause is Cause.HARD_LINK:
            yield self._again(item, Remedy.FORCE, Option.FORCE)
        elif cause is Cause.IN_THE_WAY and (new_files := self._new_files_in_place_of(item.path)):
            yield self._again(item, Remedy.REMOVE, Option.DELETE_CREATED, along=new_files)
        elif cause is Cause.CONFLICT and not self._held_back:
            yield from self._past_a_conflict(item)

    def _is_out_already(self, item: Skipped) -> bool:
        if item.cause is Cause.ALREADY:
            return self._verb is not Verb.REDO
        return item.cause is Cause.REVERTED and self._verb.travels

    def _consent(self, item: Skipped) -> NextStep:
        is_alone = len(self._by_path[item.path]) == 1
        if self._verb is Verb.UNDO and is_alone and names_one_part(item.ref) and not self._places:
            return self._again(item, Remedy.CONSENT)
        return self._again(item, Remedy.CONSENT, Option.UNCERTAIN)

    def _past_a_conflict(self, item: Skipped) -> Iterator[NextStep]:
        cascade = self._cascade(item)
        undos = [each.ref for each in item.blockers if each.ref and each.is_undo and not each.session]
        if not self._in_effect.issuperset(cascade):
            yield self._again(item, Remedy.CASCADE, *cascade)
        elif undos and not self._verb.travels:
            yield NextStep(Remedy.REDO, refs=tuple(undos))
        if item.can_mark:
            yield self._again(item, Remedy.MARKERS, Option.MARKERS)
        yield self._again(item, Remedy.FORCE, Option.FORCE)

    def _cascade(self, item: Skipped) -> tuple[Option, ...]:
        """The options that would undo all that is in the way; none unless all of it is this session's own."""
        if self._verb is not Verb.UNDO or not item.blockers:
            return ()
        if any(not blocker.ref or blocker.session or blocker.is_undo for blocker in item.blockers):
            return ()
        if any(blocker.uncertain for blocker in item.blockers):
            return Option.CASCADE, Option.UNCERTAIN
        return (Option.CASCADE,)

    def _again(self, item: Skipped, remedy: Remedy, *options: Option, along: Iterable[str] = ()) -> NextStep:
        """The request for the item's file, and for what was left at or below the paths `along`."""
        if self._verb.travels:
            return NextStep(remedy, options if self._held_back else (*options, Option.PARTIAL))
        refs, has_uncertain = self._open_at(item.path)
        if held := self._held_with_git:
            refs = tuple(dict.fromkeys(entry if (entry := entry_of(ref)) in held else ref for ref in refs))
        for path in along:
            refs += tuple(ref for other in self._within[path] for ref in other.ref.split())
        if has_uncertain and item.cause is not Cause.UNCERTAIN:
            options += (Option.UNCERTAIN,)
        return NextStep(remedy, options, refs)

    def _open_at(self, path: str) -> tuple[tuple[str, ...], bool]:
        """The references still to be done in a file, and whether one of them is uncertain."""
        if path not in self._open_by_path:
            items = [item for item in self._by_path[path] if item.cause not in _SETTLED]
            refs = self._places.get(path) or tuple(ref for item in items for ref in item.ref.split())
            self._open_by_path[path] = refs, any(item.cause is Cause.UNCERTAIN for item in items)
        return self._open_by_path[path]

    def _new_files_in_place_of(self, path: str) -> list[str]:
        """The agent's new files that have taken this path's place, or that of a folder above it."""
        above = [item for folder in parents(path) for item in self._by_path.get(folder, ())]
        return [item.path for item in (*above, *self._within[path]) if item.cause is Cause.CREATED]

    @cached_property
    def _held_with_git(self) -> set[str]:
        """The entries that go back whole or not at all."""
        return {entry_of(item.ref) for item in self._skipped if item.cause is Cause.SAME_CALL}

    @cached_property
    def _within(self) -> dict[str, list[Skipped]]:
        """For each path, what was left at it or below it."""
        within = defaultdict(list)
        for item in self._skipped:
            for path in (item.path, *parents(item.path)):
                within[path].append(item)
        return within
