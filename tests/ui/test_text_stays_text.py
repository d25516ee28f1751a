"""Names, prompts, commands, reasons and contents never act: on a terminal, in Markdown, or when pasted."""

import json
import os
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from agent_undo.app.hooks import HookDispatcher
from agent_undo.daemon.hook import respond
from agent_undo.system.quoting import quote
from agent_undo.ui import terminal
from agent_undo.ui.vocabulary import COMMANDS
from tests.claude.conversation import Conversation
from tests.play import numbered
from tests.ui.fronts import hook, shim, tool, unfenced
from tests.ui.review.driver import on_a_loop, review

ODD = "\x1b[2J\x9b1m\x07\r\u202e\u2066\u200f[b]*x* ```` <b> $(y) 'q\" \nFORGED"
ACTING = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069]|^FORGED", re.MULTILINE
)
EDITED, GONE, MOVED = (f"-{ODD} {end}" for end in ("edited", "gone", "moved"))
# With ODD for {odd}, and a file's name for the others.
ASKED = {
    "list": [
        "",
        "--all",
        "--grep {odd}",
        "--file={edited}",
        "--turn={odd}",
        "--session={odd}",
        "{odd}",
        "2",
        "--file={odd}",
        "--before={odd}",
        "--steps",
    ],
    "undo": [
        "1 --why={odd}",
        "2 --dry-run",
        "2 --why={odd}",
        "{odd}",
        "3",
        "--{odd}",
        "--dry-run -- {edited}",
        "t1 --dry-run",
    ],
    "redo": ["--dry-run", ""],
    "show": ["t1 t2", "t1 --stat", "t1 --patch"],
    "turns": [""],
    "diff": ["t0", "t0 --stat", "{odd}", "--agent-only", "--agent-only --stat"],
    "mark": ["{odd}"],
    "goto": ["t0 --dry-run", "t0 --why={odd}"],
    "rewind": ["t1 --conversation", "t0 --dry-run"],
    "fork": ["t0 --conversation"],
    "summarize": ["t2 {odd}"],
    "blame": ["-- {edited}", "-- {gone}"],
    "recover": ["--dry-run -- {gone}", "--at={odd} -- {gone}", "-- {edited}", "{odd}"],
    "review": [""],
    "keep": ["{odd}"],
    "mine": ["2", "2 --clear", "{odd}"],
    "terminal": [""],
    "statusline": [""],
    "sessions": ["--all"],
    "doctor": [""],
    "gc": ["{odd}"],
    "purge": ["{odd}"],
    "demo": ["{odd}"],
    "help": ["{odd}"],
}


@pytest.fixture
def odd(make_play, home, monkeypatch):
    """A session in which every text that a user, a file or a command supplies is odd."""
    monkeypatch.setenv("PATH", os.defpath)
    play = make_play(home.parent / f"project {ODD}")
    conversation = Conversation(home, play.transcript)

    def prompt():
        conversation.ask(ODD)
        conversation.reply("done")
        play.prompt_id = conversation.prompt_id
        play.hook("UserPromptSubmit", prompt=ODD)

    play.save(EDITED, numbered(9))
    play.save(GONE, f"{ODD}\n")
    play.save(f"{MOVED} from", "moved\n")
    prompt()
    play.edit(EDITED, "number 2", ODD, "number 9", f"mine {ODD}", agent_id=ODD)
    with play.call("Bash", {"command": f": {ODD}", "description": ODD}):
        (play.root / GONE).unlink()
        (play.root / f"{MOVED} from").rename(play.root / MOVED)
        (play.root / "link").symlink_to(ODD)
    prompt()
    with play.call(f"mcp__{ODD}__{ODD}", {}):
        play.save(f"{ODD} new", f"{ODD}\n")
    play.change(EDITED, "mine", "changed")
    return play


def command_lines():
    texts = {"odd": ODD, "edited": EDITED, "gone": GONE}
    for command in COMMANDS:
        for arguments in ASKED[command]:
            yield [command, *(word.format(**texts) for word in arguments.split())]


def assert_only_text_and_fences(markdown):
    for block in MarkdownIt("gfm-like").parse(markdown):
        assert block.type in ("paragraph_open", "inline", "paragraph_close", "fence"), markdown
        assert [child.content for child in block.children or ()] in ([], [block.content]), markdown
        assert block.type != "inline" or block.map == [0, 1], markdown


@pytest.mark.parametrize("front", [terminal, hook, shim, tool], ids=["terminal", "hook", "shim", "tool"])
def test_no_command_passes_odd_text_on(odd, front, capfd, monkeypatch):
    monkeypatch.chdir(odd.root)
    replies = []
    for words in command_lines():
        if front is not terminal:
            replies.append(front(odd, " ".join(map(quote, words))))
        elif "--patch" not in words:  # in a pipe it is exact
            terminal.run(["--session", odd.session, *words])
            replies.append("".join(capfd.readouterr()))

    for reply in replies:
        assert reply and not ACTING.search(reply) and "a fault in" not in reply, reply
        if front is shim:
            assert_only_text_and_fences(reply)
    assert sum(r"\x1b[2J" in reply for reply in replies) > 20


def test_nor_does_the_status_line_or_what_claude_is_told(odd):
    head = ("statusline", "0", str(odd.root), "", "", json.dumps({"session_id": odd.session}))
    status = respond(HookDispatcher(), os.fsencode("\0".join(head))).decode()
    odd.run(f"2 --why={quote(ODD)}")
    told = odd.prompt()["hookSpecificOutput"]["additionalContext"]

    assert r"\x1b[2J" in status and r"Their reason: \x1b[2J" in told
    assert not ACTING.search(status) and not ACTING.search(told)


@on_a_loop
async def test_nor_does_the_review_screen(odd):
    async with review(odd, size=(200, 30)) as screen:
        for key in (*"jjjjjj", "u", "escape", "tab", "j", "d", "escape", "w"):
            await screen.press(key)
            assert r"\x1b[2J" in screen.text and not ACTING.search(screen.text), screen.text


NAMES = [
    *("my file", "it's", 'it\'s "both" $HOME!', "-rf", "~x", "“a”", "a\\x41", "docs/agent-undo"),
    *("a /agent-undo b", "a\nb", "a\tb", "é\u202e1", "$(touch ran)", "$'a'"),
]


def test_a_printed_command_names_the_same_file_in_a_shell_and_in_the_slash_command(play, capfd, monkeypatch):
    monkeypatch.chdir(play.root)
    for name in NAMES:
        play.save(name, f"{name}\n")
    with play.call("Bash", {"command": "make clean"}):
        for name in NAMES:
            (play.root / name).unlink()

    for name in NAMES:
        terminal.run(["blame", f"./{name}"])
        printed = capfd.readouterr().err.partition("If it was deleted: ")[2]
        script = f'agent-undo() {{ printf "%s\\0" "$@"; }}\n{printed}'
        words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
        assert words in (f"recover\0{name}\0", f"recover\0./{name}\0")

        printed = unfenced(shim(play, f"blame {quote(f'./{name}')}")).partition("deleted: /agent-undo ")[2]
        assert play.run(printed).status == 0 and play.read(name) == f"{name}\n"


@pytest.mark.parametrize("name", ["# a", "> a", "1. a", "www.example.com", "me@example.com", "a&amp;b"])
def test_a_name_that_opens_a_reply_is_no_markdown(play, name):
    play.write(name, "one\n")
    reply = shim(play, f"blame '{name}:9'")

    assert f"{name} has no line 9" in reply
    assert_only_text_and_fences(reply)
