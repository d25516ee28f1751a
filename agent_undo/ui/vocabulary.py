"""Every command and flag, with its help."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.app.reasons import LONGEST_REASON

# Each flag's value, if it takes one, and its help.
FLAGS = {
    "--all": ("", "everything, not only the newest"),
    "--file": ("PATH", "only changes to this file, folder, glob or bare file name"),
    "--turn": ("tN", "only this turn"),
    "--agent": ("ID", "only a subagent's changes, by its id or words of its task; main for the main agent's"),
    "--grep": ("TEXT", "only changes whose lines, path, command or description hold this text"),
    "--all-sessions": ("", "search the project's earlier sessions too"),
    "--before": ("REF", "the next page: only what is older than this entry"),
    "--steps": ("", "list the undos, redos and gotos instead, with their reasons"),
    "--agent-only": ("", "the net effect of the agent's work, since the last review or the given turn"),
    "--since": ("tN", "at a place, only the work since this turn, or since the last review with review"),
    "--clear": ("", "count them as the agent's again"),
    "--pending": ("", "only what is neither kept nor undone"),
    "--dry-run": ("", "show the plan, and change nothing"),
    "--cascade": ("", "also undo the agent's later changes that lie on top"),
    "--markers": ("", "undo what can be, and write conflict markers around the rest"),
    "--force": ("", "overwrite later changes to those lines; redo returns them"),
    "--uncertain": ("", "include changes that may be someone else's"),
    "--delete-created": ("", "remove files that the agent made, if they are unchanged"),
    "--why": ("TEXT", f"tell Claude the reason, in up to {LONGEST_REASON:,} characters"),
    "--stat": ("", "only count the lines"),
    "--patch": ("", "print a patch that git apply takes"),
    "--partial": ("", "move the files that can be moved, even if others cannot"),
    "--exact": ("", "restore the snapshot itself, over your own changes too; redo returns them"),
    "--git": ("", "move branches, HEAD, stashes and work trees too, with the files that followed them"),
    "--code": ("", "move only the code"),
    "--conversation": ("", "leave the code alone"),
    "--at": ("REF", "the version that this entry or turn left"),
    "--to": ("PATH", "write it here instead"),
    "--install": ("", "add it to Claude Code's statusLine setting, keeping what is there"),
    "--uninstall": ("", "take it out again"),
    "--project": ("", "all sessions of this project, and its snapshot"),
    "--session": ("ID", "act on this session"),
    "--live": ("", "with --session: after a /clear there, the session that took its place"),
    "--json": ("", "answer in JSON"),
}
_EVERYWHERE = ("--session", "--live", "--json")
_TRAVEL = "--dry-run --partial --uncertain --markers --force --exact --git"


@dataclass(frozen=True)
class Command:
    operands: str  # as shown: brackets for what is optional, dots for what repeats
    summary: str
    flags: str = ""
    examples: tuple[str, ...] = ()

    @property
    def all_flags(self) -> list[str]:
        return [*self.flags.split(), *_EVERYWHERE]


COMMANDS = {
    "list": Command(
        "[REF...]",
        "the newest changes; also with no command at all",
        "--all --file --turn --agent --grep --pending --all-sessions --before --steps",
        ("", "list t3", "list --file cart.py", "list --grep total --all-sessions", "list 9f31c2d0:"),
    ),
    "undo": Command(
        "[REF...]",
        "take changes back, or those at PATH or PATH:LINE",
        "--dry-run --cascade --markers --force --uncertain --delete-created --why --file --agent --since",
        (
            "3.2",
            '3 5 --why "keep the old API"',
            "last",
            "t2-t4",
            "9f31c2d0:3.1",
            "undo src/cart.py:14-20",
            "undo cart.py --dry-run",
        ),
    ),
    "redo": Command(
        "[REF...]",
        "reverse the latest undo, goto or rewind, or put these back",
        "--dry-run --markers --force",
        ("redo", "redo 3.2"),
    ),
    "show": Command(
        "REF...",
        "what the agent changed there",
        "--stat --patch",
        ("show 3", "show t4 --stat", "show 3.2 --patch"),
    ),
    "turns": Command("", "the timeline: each prompt, and what it changed", "--all", ("turns",)),
    "diff": Command(
        "[tN] [tM]",
        "compare a turn with now, or see the agent's net work",
        "--stat --patch --agent-only",
        ("diff t2", "diff t0 t3 --stat", "diff --agent-only", "diff --agent-only t2"),
    ),
    "mark": Command(
        "NAME [tN]", "name the current turn; the name then works as tN does", "", ("mark tests-green",)
    ),
    "goto": Command(
        "[before] tN",
        "move the code to a turn, keeping your own edits",
        f"{_TRAVEL} --why",
        ("goto t2", "goto t0 --dry-run"),
    ),
    "rewind": Command(
        "[before] tN",
        "move the code and the conversation",
        f"{_TRAVEL} --code --conversation",
        ("rewind t2", "rewind before t3", "rewind t2 --conversation"),
    ),
    "fork": Command(
        "[before] tN",
        "the same, into a second session",
        f"{_TRAVEL} --conversation",
        ("fork t2", "fork t2 --conversation"),
    ),
    "summarize": Command(
        "tN [INSTRUCTIONS...]",
        "replace the turns after it by a summary",
        "",
        ("summarize t3", "summarize t3 keep the errors"),
    ),
    "blame": Command(
        "PATH[:LINE]", "which prompt wrote these lines", "", ("blame src/cart.py", "blame src/cart.py:14")
    ),
    "recover": Command(
        "PATH",
        "bring a lost file back",
        "--at --to --dry-run",
        ("recover notes.txt", "recover a.py --at t2 --to a.old.py"),
    ),
    "review": Command("[tN]", "keep or undo the agent's work on a full screen", "", ("review", "review t2")),
    "keep": Command(
        "REF...", "mark changes, or those at PATH:LINE, as reviewed", "", ("keep 3.2", "keep a.py:14-20")
    ),
    "mine": Command(
        "REF...",
        "say that a change was yours, so nothing undoes it",
        "--clear",
        ("mine 3.2", "mine 3.2 --clear"),
    ),
    "statusline": Command("", "print the status line", "--install --uninstall", ("statusline --install",)),
    "terminal": Command(
        "",
        "put agent-undo in your own shell, with completion",
        "--install --uninstall",
        ("terminal --install",),
    ),
    "sessions": Command("", "what is kept, and its size", "--all", ("sessions", "sessions --all")),
    "doctor": Command("", "check the installation, and say how to mend it", "", ("doctor",)),
    "gc": Command("", "drop expired sessions and free space now", "", ("gc",)),
    "purge": Command(
        "[SESSION]",
        "forget a session, this project or everything",
        "--project --all",
        ("purge 9f31c2d0", "purge --project", "purge --all"),
    ),
    "demo": Command("", "watch an undo in a scratch project; needs no account", "", ("demo",)),
    "help": Command("[COMMAND]", "this, or one command's flags and examples", "", ("help undo",)),
}


# These came after turns could be given any other name, so a turn of that name wins over them.
NEWER_COMMANDS = ("mine", "terminal")


def takes_value(flag: str) -> bool:
    return flag in FLAGS and bool(FLAGS[flag][0])
