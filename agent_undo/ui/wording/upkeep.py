"""Sessions, clean-ups, the doctor's report, the status line's set-up and the demo."""

from __future__ import annotations

from collections.abc import Iterator

from agent_undo.app.cover import Cover
from agent_undo.app.demo import Demo
from agent_undo.app.doctor import Check, Report
from agent_undo.app.statusline_setup import SetUp
from agent_undo.app.terminal_setup import TerminalSetUp
from agent_undo.app.upkeep import Freed, Sessions
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import listing, outcomes
from agent_undo.ui.wording.entries import Look
from agent_undo.ui.wording.phrases import SLASH, clock, count, shorten, size, some


def sessions(result: Sessions, command: str, everywhere: bool) -> Iterator[Line]:
    if not result.sessions:
        yield Line(f"agent-undo: no sessions are kept{'' if everywhere else ' for this project'}.")
    for project in dict.fromkeys(view.project for view in result.sessions):
        yield Line(project, Style.TITLE)
        for view in (view for view in result.sessions if view.project == project):
            entries_held = count(view.entries, "entry", "entries")
            facts = f"{clock(view.time):>12} {entries_held:>13} {size(view.size):>9}"
            running = "(running) " if view.alive else ""
            yield Line(f"   {view.session} {facts}  {running}{shorten(view.prompt, 30)}".rstrip())
    yield Line(
        f"The store holds {size(result.size)} of at most {size(result.limit)}, in {result.store}", Style.DIM
    )
    if result.needed > result.limit:
        yield _snapshot_is_too_large(result.needed)
    if not everywhere:
        yield Line(f"Other projects: {command} sessions --all", Style.DIM)


def freed(result: Freed) -> Iterator[Line]:
    removed = f"removed {count(len(result.removed), 'session')} and freed {size(result.freed)}"
    yield Line(f"agent-undo: {removed}. The store holds {size(result.size)}.")
    if result.dropped:
        dropped = count(result.dropped, "old copy", "old copies")
        yield Line(
            f"Running sessions lost {dropped} to max_store_mib. Their lists mark what cannot be undone.",
            Style.WARNING,
        )
    if result.cramped:
        yield Line(
            "The disk is too full to repack the store, so some unwanted contents are still in it.",
            Style.WARNING,
        )
        yield Line(
            "Free some space and run gc. Only purge --project and purge --all need no room.", Style.DIM
        )
    elif result.over_limit:
        yield _snapshot_is_too_large(result.needed)


def _snapshot_is_too_large(needed: int) -> Line:
    return Line(
        f"That is over max_store_mib: the snapshots and records of running sessions take {size(needed)}."
        " Only the latest changes stay undoable. Raise that setting, or exclude large files.",
        Style.WARNING,
    )


def report(result: Report) -> Iterator[Line]:
    for check in result.checks:
        verdict, style = _verdict(check)
        yield Line(f"{verdict:5} {check.name:10} {check.detail}", style)
        if check.fix:
            yield Line(f"{'':16} Fix: {check.fix}", Style.WARNING)
    yield from map(_cover, result.cover)
    yield Line("Recent gaps in the recording:" if result.gaps else "No recent gaps in the recording.")
    yield from (Line(f"   {gap}", Style.WARNING) for gap in result.gaps)


def _cover(cover: Cover) -> Line:
    amount = f"{'over ' * cover.is_more}{count(cover.files, 'file')}, {size(cover.size)}"
    if cover.reason:
        return Line(f"Not covered: {some(cover.paths)} ({amount}): {cover.reason}.")
    what = {"files": "the project's files", "data": "ignored data in "}.get(cover.what, "")
    return Line(f"Covered: {what}{some(cover.paths)} ({amount}).")


def _verdict(check: Check) -> tuple[str, Style]:
    if not check.ok:
        return "FAULT", Style.REMOVED
    return ("warn", Style.WARNING) if check.fix else ("ok", Style.PLAIN)


def set_up(result: SetUp, command: str) -> Iterator[Line]:
    if not result.changed:
        state = "already" if result.installed else "not"
        yield Line(f"agent-undo: the status line is {state} in {result.settings}.")
    elif result.installed:
        below = ", below the one that you had" if result.previous else ""
        yield Line(f"agent-undo: added the status line to {result.settings}{below}.")
        yield Line(f"To take it out: {command} statusline --uninstall", Style.DIM)
    else:
        back = "; yours is back" if result.previous else ""
        yield Line(f"agent-undo: took the status line out of {result.settings}{back}.")


def terminal(result: TerminalSetUp, command: str) -> Iterator[Line]:
    if not result.installed and result.changed:
        yield Line("agent-undo: took the command and its completion out of your terminal.")
    elif not result.installed:
        yield Line(f"agent-undo: your terminal is not set up. To do that: {command} terminal --install")
    elif result.shell:
        yield Line(f"agent-undo: a new {result.shell} has the command agent-undo, with completion.")
        yield Line(f"It is {result.command}, and one line in {result.startup_file} sets it up.", Style.DIM)
    else:
        yield Line(f"agent-undo: the command is {result.command}. Put its folder on your PATH.")
        yield Line("Completion needs bash, zsh or fish, and SHELL names none of them.", Style.WARNING)
    if result.installed:
        yield Line(f"To take it out: {command} terminal --uninstall", Style.DIM)


def demo(result: Demo) -> Iterator[Line]:
    yield Line(
        f'In a scratch project you ask Claude: "{result.prompt}". It edits cart.py and deletes a file.',
        Style.PLACE,
    )
    yield Line(
        "Then you lower the shipping cost in cart.py yourself, and notice that the tax rate has changed.",
        Style.PLACE,
    )
    yield from (
        Line(""),
        Line(f"> {SLASH}", Style.PLACE),
        *listing.screenful(result.listing, Look(SLASH, 80)),
    )
    yield from (
        Line(""),
        Line(f"> {SLASH} {result.ref}", Style.PLACE),
        *outcomes.outcome(result.outcome, SLASH),
    )
    yield from (Line(""), Line("cart.py now:", Style.PLACE))
    for was, now in zip(result.before.splitlines(), result.after.splitlines()):
        if note := _demo_note(was, now):
            yield Line(f"   {now}   <- {note}", Style.ADDED)
        else:
            yield Line(f"   {now}".rstrip())


def _demo_note(was: str, now: str) -> str:
    if was != now:
        return "undone"
    if "3.50" in now:
        return "your edit stays"
    return "Claude's other hunk stays" if "round" in now else ""
