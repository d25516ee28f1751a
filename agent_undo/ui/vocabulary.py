"""Every command and flag, with its help."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.app.reasons import LONGEST_REASON

# Each flag's value, if it takes one, and its help.
FLAGS = {
    "--all": ("", "everything, not only the newest"),
    "--file": ("PATH", "only changes to this file or folder"),
    "--turn": ("tN", "only this turn"),
    "--agent": ("ID", "only this subagent's changes; main for the main agent's"),
    "--grep": ("TEXT", "only changes whose lines, path or command hold this text"),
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
    "--json": ("", "answer in JSON"),
}
_EVERYWHERE = ("--session", "--json")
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
        "",
        "the newest changes; also with no command at all",
        "--all --file --turn --agent --grep --pending",
        ("", "list --file src/cart.py", "list --grep total"),
    ),
    "undo": Command(
        "[REF...]",
        'take changes back, or those at PATH:LINE; "undo" is optional',
        "--dry-run --cascade --markers --force --uncertain --delete-created --why --file --agent",
        (
            "3.2",
            '3 5 --why "keep the old API"',
            "t4",
            "undo src/cart.py:14-20",
            "undo --file src/cart.py --dry-run",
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
        "tN [tM]",
        "compare a turn with now, or with another",
        "--stat --patch",
        ("diff t2", "diff t0 t3 --stat"),
    ),
    "mark": Command(
        "NAME [tN]", "name the current turn; the name then works as tN does", "", ("mark tests-green",)
    ),
    "goto": Command(
        "tN",
        "move the code to how that turn left it, keeping your own edits",
        f"{_TRAVEL} --why",
        ("goto t2", "goto t0 --dry-run"),
    ),
    "rewind": Command(
        "tN",
        "move the code and the conversation",
        f"{_TRAVEL} --code --conversation",
        ("rewind t2", "rewind t2 --conversation"),
    ),
    "fork": Command(
        "tN",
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
    "review": Command("", "go through the changes on a full screen", "", ("review",)),
    "keep": Command("REF...", "mark changes as reviewed, for list --pending", "", ("keep 3.2",)),
    "statusline": Command("", "print the status line", "--install --uninstall", ("statusline --install",)),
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


def takes_value(flag: str) -> bool:
    return flag in FLAGS and bool(FLAGS[flag][0])
