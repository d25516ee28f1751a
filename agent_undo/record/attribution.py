"""Whose change it is. The table in docs/how-it-works.md is this module in words."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace

from agent_undo.model import Change, GitKind, git_item
from agent_undo.record import idle_jobs
from agent_undo.scan.reader import STAMPS_LAG
from agent_undo.store import editor_files
from agent_undo.store.calls import Call, Claim, OpenWork, Phase
from agent_undo.store.coverage import AGENT_WORK_TREES
from agent_undo.store.project import Project
from agent_undo.system.naming import Named

OVERLAP = "another call ran at the same time"
LONG = "the command ran long and does not name it, so it may be your save"
JOB = "a background job was running, but it may be your save"
JOB_WROTE_IT = "a background job writes this file too"
JOB_MAY_WRITE_IT = "it changed between calls too, so a background job may have written it"
UNPLACED = "its time cannot be placed, so it may be your save"
AFTER_THE_END = "it changed just after the command had ended, so it may be your save"
AUTO_SAVE = "your editor writes and removes this file by itself"
UNWATCHED = "it may hold a save of yours from while the permission question was open"

# A start worked out from a call's duration is late by the time that the hook took to start.
USUALLY_LATE_BY = 0.15
_RARELY_LATE_BY = 0.5
AT_MOST_LATE_BY = 3.0
SLOW_START = 1.0
_AGENT_BRANCHES = "worktree-agent-"
_REMOVES_WORK_TREES = re.compile(r"worktree|\.claude|\bgit\b.*\bclean\b")


class Attribution:
    def __init__(self, work: OpenWork, project: Project, root_of: Callable[[str], str | None]) -> None:
        self._work = work
        self._project = project
        self._root_of = root_of
        self._named: dict[str, Named] = {}
        self._idle = idle_jobs.Idleness(project)

    def assign(self, claim: Claim) -> bool:
        """Give a change to the calls or jobs that may have made it. False if it is the user's."""
        path = claim.change.path
        writing = (call for call in self._work.calls if not call.superseded and call.info.may_write(path))
        able = [call for call in writing if _was_able(call, claim)]
        if tree := _tidied_work_tree(claim.change):
            able = [
                call
                for call in able
                if call.info.root == tree or _REMOVES_WORK_TREES.search(call.info.command)
            ]
        if not (able or self._work.jobs):
            return False  # nobody else could have it, so no transcript need be read
        is_housekeeping = editor_files.is_housekeeping(claim.change, self._project.objects)
        if is_housekeeping:
            able = [call for call in able if call.info.path or self._names(call, path)]
        holders = self._holders(able, path)
        for call in holders:
            others = (other for other in holders if other is not call)
            rivals = tuple(
                other.info.id for other in others if self._rank(other, path) >= self._rank(call, path)
            )
            doubt = claim.doubt or self._editor_doubt(call, path) or self._job_doubt(call, path)
            call.claims.append(replace(claim, doubt=doubt, rivals=rivals))
        may_be_a_jobs = not (tree or is_housekeeping or editor_files.is_auto_save(path))
        return bool(holders) or (may_be_a_jobs and self.give_to_jobs(claim))

    def give_to_jobs(self, claim: Claim) -> bool:
        path = claim.change.path
        jobs = [job for job in self._work.jobs if not self._idle.rules_out(job, claim.change)]
        owners = self._likeliest([job.call for job in jobs], path)
        owners = [job.call for job in jobs if job.call in owners and path in job.written] or owners
        for job in jobs:
            if job.call in owners:
                job.call.claims.append(replace(claim, doubt=JOB))
                job.written.add(path)
        return bool(owners)

    def judge(self, call: Call, began: float, long: bool) -> tuple[list[Claim], list[Claim]]:
        """Split a call's claims, now that its times are known, into its own and those that it gives up."""
        own = []
        others = []
        too_early = self._before_the_answer(call, began)
        for claim in call.claims:
            if not _was_able(call, claim) or claim.change.id in too_early:
                others.append(claim)
            else:
                doubt = claim.doubt or call.doubt or self._timing_doubt(call, claim, began, long)
                own.append(replace(claim, doubt=doubt))
        return own, others

    def keep(self, call: Call, claims: list[Claim]) -> list[Claim]:
        """Give a closing call these claims. Less likely calls lose them; with an equal they stay shared."""
        kept = {claim.change.id for claim in claims}
        for other in self._work.calls:
            shared = (claim.change for claim in other.claims if claim.change.id in kept)
            lost = {change.id for change in shared if self._outranks(call, other, change.path)}
            other.claims = [claim for claim in other.claims if claim.change.id not in lost]
            claims = _without_rival(claims, other, lost)
        return [replace(claim, doubt=OVERLAP) if claim.rivals else claim for claim in claims]

    def give_up(self, call: Call, claims: list[Claim]) -> list[Claim]:
        """Pass on claims that were not the call's after all. Returns those that are now nobody's."""
        free = {claim.change.id for claim in claims}
        held = set()
        for other in self._work.calls if free else ():
            other.claims = _without_rival(other.claims, call, free)
            held |= {claim.change.id for claim in other.claims}
        unheld = (claim for claim in claims if claim.change.id not in held and not claim.rivals)
        return [claim for claim in unheld if not self.give_to_jobs(claim)]

    def _before_the_answer(self, call: Call, began: float) -> set[int]:
        """The ids of the changes that were made while the call's permission question was open.

        On a busy machine a guessed start is very late, so a file's last change may be the call's still.
        """
        if not call.asked or call.info.path or call.started >= began:
            return set()
        early = [claim.change for claim in call.claims if claim.latest < began - _RARELY_LATE_BY]
        last = {claim.change.path: claim.change for claim in call.claims}
        has_no_other = len(early) == len(call.claims)
        likely = (each for each in early if has_no_other or self._names(call, each.path))
        return {each.id for each in early} - {each.id for each in likely if last[each.path] is each}

    def _timing_doubt(self, call: Call, claim: Claim, began: float, long: bool) -> str:
        if call.info.path:
            return ""
        guessed = call.asked and call.started < began
        # With no question, only a slow hook or classifier stands between PreToolUse and the start.
        if claim.when < began - (USUALLY_LATE_BY if guessed else SLOW_START):
            return UNPLACED
        if call.ended and claim.latest > call.ended + STAMPS_LAG:
            return UNPLACED
        if guessed and not call.watched and not claim.change.before.absent and began - call.info.opened > 1:
            return UNWATCHED
        return LONG if long and not self._names(call, claim.change.path) else ""

    def _holders(self, able: list[Call], path: str) -> list[Call]:
        """The calls that get a claim on this path.

        A question's answer may come with no sign, so a waiting call holds a claim until it closes.
        """
        running = self._likeliest([call for call in able if not call.is_waiting], path)
        if not running or running[0].info.path:
            return running or able
        unannounced = (call for call in able if call.is_waiting and not call.info.signals)
        return running + [c for c in unannounced if self._rank(c, path) >= self._rank(running[0], path)]

    def _likeliest(self, calls: list[Call], path: str) -> list[Call]:
        if len(calls) < 2:
            return calls
        best = max(self._rank(call, path) for call in calls)
        return [call for call in calls if self._rank(call, path) == best]

    def _outranks(self, call: Call, other: Call, path: str) -> bool:
        may_not_have_run = other.phase in (Phase.AWAITING_PERMISSION, Phase.NEVER_RAN)
        has_not_run = may_not_have_run and bool(other.info.signals or call.info.path)
        return has_not_run or self._rank(call, path) > self._rank(other, path)

    def _rank(self, call: Call, path: str) -> int:
        """How likely the call is to have written a path.

        First comes the Edit of that path, then a command that names it, then one that works in its root.
        """
        if call.info.path:
            return 3
        if self._names(call, path):
            return 2
        return 1 if call.info.root == self._root_of(path) else 0

    def _names(self, call: Call, path: str) -> bool:
        if git_item(path) and call.info.effects.repositories:
            return True
        if call.info.id not in self._named:
            self._named[call.info.id] = Named(call.info.command, call.info.cwd)
        return self._project.locate(path) in self._named[call.info.id]

    def _editor_doubt(self, call: Call, path: str) -> str:
        is_in_doubt = editor_files.is_auto_save(path) and not (call.info.path or self._names(call, path))
        return AUTO_SAVE if is_in_doubt else ""

    def _job_doubt(self, call: Call, path: str) -> str:
        """A job gets what changes between calls, which is a guess. A command that names the file beats it."""
        jobs = [job for job in self._work.jobs if path in job.written]
        if call.info.path or not jobs:
            return ""
        if any(self._names(job.call, path) for job in jobs):
            return JOB_WROTE_IT
        return "" if self._names(call, path) else JOB_MAY_WRITE_IT


def doubted_after(end: float, claims: list[Claim]) -> list[Claim]:
    """The claims, with doubt on those that are dated between a command's end and now.

    Removals and git's state have no time of their own, and a time still to come is another clock's.
    """
    now = time.time()

    def is_late(claim: Claim) -> bool:
        is_dated = not (claim.change.after.absent or claim.change.git_item)
        return is_dated and end + STAMPS_LAG < claim.when <= now

    return [replace(each, doubt=each.doubt or AFTER_THE_END) if is_late(each) else each for each in claims]


def _tidied_work_tree(change: Change) -> str:
    """The agent's work tree that this change removes a file from, if any.

    Claude Code itself removes a finished agent's work tree, while other agents' calls run.
    """
    item = change.git_item
    path = change.before.value if item and item.kind is GitKind.WORK_TREE else change.path
    if item and item.kind is GitKind.BRANCH and item.name.startswith(_AGENT_BRANCHES):
        path = f"{AGENT_WORK_TREES}/{item.name.removeprefix('worktree-')}"
    is_within = change.after.absent and path.startswith(f"{AGENT_WORK_TREES}/")
    return "/".join(path.split("/")[:3]) if is_within else ""


def _without_rival(claims: list[Claim], rival: Call, ids: set[int]) -> list[Claim]:
    return [
        replace(claim, rivals=tuple(each for each in claim.rivals if each != rival.info.id))
        if claim.change.id in ids
        else claim
        for claim in claims
    ]


def _was_able(call: Call, claim: Claim) -> bool:
    if call.phase is Phase.NEVER_RAN or claim.when < call.started:
        return False
    return not call.ended or claim.when <= call.ended + STAMPS_LAG or _is_undated(claim.change, call)


def _is_undated(change: Change, call: Call) -> bool:
    """Whether the change is a deletion, whose time says nothing.

    It has only its folder's time, which any later save in that folder moves on.
    """
    return change.after.absent and call.ended > call.info.opened
