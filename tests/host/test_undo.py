"""Recording, listing and undoing, in the real client."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.host.harness import ALLOW, tool
from tests.host.harness.client import client
from tests.host.harness.tui import Tui
from tests.host.scripting import (
    HISTORY_TOOL,
    UNDO_TOOL,
    WITH_UNDO,
    answers,
    bash,
    changed,
    conversation,
    edit,
    entries,
)
from tests.play import numbered


@pytest.mark.parametrize("shim", [True, False])
@pytest.mark.smoke
def test_one_hunk_goes_and_the_users_edit_stays(make_host, shim):
    host = make_host(shim=shim)
    text = numbered(40).replace("line number 10\n", "old call\n").replace("line number 30\n", "old call\n")
    host.write("a.py", text)
    subagent = tool("Agent", description="d", prompt="SUBTASK", run_in_background=False)
    script = [*edit(host, "a.py", "number 2\n", "two\n"), *edit(host, "a.py", "old", "new", replace_all=True)]
    first = host.run(
        "go", [*script, subagent], subagents={"SUBTASK": edit(host, "a.py", "number 20", "twenty")}
    )
    assert [bool(entry["agent"]) for entry in entries(host)] == [False, False, True]
    host.write("a.py", host.read("a.py").replace("line number 11", "the user's line"))
    with_all = host.read("a.py")

    undone = host.run("/agent-undo 2.1", resume=first.session_id)
    assert "undid 2.1 in a.py. Changed your mind? /agent-undo redo" in undone.text
    assert undone.requests == []
    assert host.read("a.py") == with_all.replace("new call", "old call", 1)

    assert "redid 2.1 in a.py" in host.run("/agent-undo redo", resume=first.session_id).text
    assert host.read("a.py") == with_all


@pytest.mark.smoke
def test_claudes_tool_undoes_one_file_of_a_command(host):
    host.write("src/greet.py", "hello\n")
    host.write("src/shout.py", "HEY\n")
    command = bash("echo howdy > src/greet.py; rm src/shout.py; echo n > notes.txt")
    result = host.run("go", [command, tool(UNDO_TOOL), tool(UNDO_TOOL, ref="1.2")], allow=WITH_UNDO)

    assert "1.2 changed src/greet.py" in answers(result)[1]
    assert "undid 1.2 in src/greet.py" in answers(result)[2]
    assert (host.read("src/greet.py"), host.read("notes.txt")) == ("hello\n", "n\n")
    assert not Path(host.path("src/shout.py")).exists()
    assert len(entries(host)) == 1
    assert UNDO_TOOL in [each["name"] for each in result.requests[-1]["tools"]]


def test_another_servers_write_is_listed_by_server_and_tool(host):
    host.write("a.txt", "mine\n")
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("writer_server.py"))]}
    config = ["--mcp-config", json.dumps({"mcpServers": {"agent-undo_undo": server}})]
    call = tool("mcp__agent-undo_undo__save", path=host.path("a.txt"), text="theirs\n")
    first = host.run("go", [bash("sleep 1"), call], allow=[*ALLOW, "mcp__agent-undo_undo"], args=config)

    assert "MCP agent-undo_undo:save (1 file)" in host.run("/agent-undo", resume=first.session_id).text
    host.run("/agent-undo 1", resume=first.session_id)
    assert host.read("a.txt") == "mine\n"


@pytest.mark.smoke
def test_work_that_git_wiped_comes_back(host):
    host.write("a.py", "committed\n")
    host.sh("git add . && git commit -qm a")
    host.write("a.py", "uncommitted\n")
    host.write("new/b.py", "untracked\n")
    first = host.run("go", [bash("git reset --hard; git clean -fd")])
    assert host.read("a.py") == "committed\n"

    host.run("/agent-undo 1", resume=first.session_id)
    assert (host.read("a.py"), host.read("new/b.py")) == ("uncommitted\n", "untracked\n")


def test_bytes_come_from_the_disk_not_from_the_payload(host):
    original = b"\tone\r\n\ttwo\n\tthree\r\n\tfour\r\n"
    notebook = {"cells": [{"cell_type": "code", "id": "c", "source": "1", "metadata": {}}], "metadata": {}}
    host.write("mixed.txt", original)
    host.write("n.ipynb", json.dumps({**notebook, "nbformat": 4, "nbformat_minor": 5}))
    before = host.read("n.ipynb")
    cell = tool("NotebookEdit", notebook_path=host.path("n.ipynb"), cell_id="c", new_source="2")
    script = [*edit(host, "mixed.txt", "three", "3"), tool("Read", file_path=host.path("n.ipynb")), cell]
    host.run("go", [*script, bash("echo x > failed.txt; exit 3")])

    assert [entry["tool"] for entry in entries(host)] == ["Edit", "NotebookEdit", "Bash"]
    assert host.undo("1", "2").returncode == 0
    assert (host.read("mixed.txt").encode(), host.read("n.ipynb")) == (original, before)


@pytest.mark.parametrize("shim", [True, False])
def test_claude_hears_once_what_was_undone_and_no_shell_sees_the_reason(make_host, shim):
    host = make_host(shim=shim)
    host.write("a.txt", "one\n")
    session = host.run("go", [bash("echo two >> a.txt")]).session_id
    host.run("/agent-undo 1 --why don't; $(touch pwned) `touch pwned` KEEP-IT-SHORT", resume=session)
    host.run("next", resume=session)
    later = conversation(host.run("again", resume=session).requests)

    assert later.count("undid your change 1.1 in a.txt") == 1
    assert later.count("Their reason: don't; $(touch pwned) `touch pwned` KEEP-IT-SHORT") == 1
    assert not Path(host.path("pwned")).exists()


def test_listing_needs_no_permission_and_undoing_does(host):
    host.write("a.txt", "one\n")
    result = host.run("go", [bash("echo two >> a.txt"), tool(UNDO_TOOL), tool(UNDO_TOOL, ref="1")])

    assert "1.1 changed a.txt" in answers(result)[1]
    assert "undid" not in answers(result)[2]
    assert host.read("a.txt") == "one\ntwo\n"


@pytest.mark.smoke
def test_plan_mode_reads_and_does_not_undo(host):
    host.write("a.txt", "one\n")
    session = host.run("go", [bash("echo two >> a.txt")]).session_id
    script = [tool(HISTORY_TOOL), tool(UNDO_TOOL, ref="1")]
    result = host.run("think", script, resume=session, mode="plan", allow=WITH_UNDO)

    assert "1.1 changed a.txt" in answers(result)[-2]
    assert host.read("a.txt") == "one\ntwo\n"


@pytest.mark.smoke
def test_the_command_works_in_claudes_bash_but_not_with_force(host):
    host.write("a.txt", "one\n")
    host.write(".env", "KEY=old-secret\n")
    script = ["echo two >> a.txt; sed -i s/old/new/ .env", "agent-undo show 1", "agent-undo 1 --force"]
    result = host.run("go", [*map(bash, script), bash("agent-undo purge --all"), bash("agent-undo 1")])

    assert "+two" in answers(result)[1] and "secret" not in answers(result)[1]
    assert all("for the user alone" in answer for answer in answers(result)[2:4])
    assert host.read("a.txt") == "one\n", answers(result)[4]
    assert changed(host) == [{".env": False, "a.txt": False}]


def test_the_tool_follows_the_conversation_through_clear_and_resume(host):
    host.write("a.txt", "one\n")
    host.write("b.txt", "one\n")
    scripts = {
        "FIRST": [bash("echo two >> a.txt"), "first done"],
        "SECOND": [bash("echo two >> b.txt"), tool(UNDO_TOOL, ref="1"), "second done"],
        "THIRD": [tool(UNDO_TOOL, ref="1"), "third done"],
    }
    with host.tui(scripts, allow=WITH_UNDO) as tui:
        tui.say("FIRST")
        tui.wait("first done")
        session = json.loads(host.undo("--json").stdout)["session"]
        tui.say("/clear")
        tui.until(lambda: "first done" not in tui.screen())
        tui.say("/agent-undo")
        tui.wait("Nothing has changed in this session yet")
        tui.say("SECOND")
        tui.wait("second done")
        assert (host.read("a.txt"), host.read("b.txt")) == ("one\ntwo\n", "one\n")
        tui.say(f"/resume {session}")
        tui.wait("first done")
        tui.say("THIRD")
        tui.wait("third done")
        assert host.read("a.txt") == "one\n"


@pytest.mark.shim
@pytest.mark.smoke
def test_the_shim_shows_a_status_line_and_keeps_markdown_as_text(host):
    host.write("**a**.md", "one\n")
    with host.tui({"GO": [bash("printf '+ two\\n```\\n' >> '**a**.md'"), "all done"]}) as tui:
        tui.say("GO")
        tui.wait("#1 Bash (1 file) · /agent-undo")
        tui.wait("all done")
        tui.say("/agent-undo show 1")
        shown = [line.strip() for line in tui.wait("++ two").splitlines()]
        assert {"1.1 **a**.md", "++ two", "+```"} <= set(shown)
        tui.say("/agent-undo 1")
        tui.wait("#1 Bash (1 file, undone) · /agent-undo")


def test_the_status_line_setting_keeps_the_one_that_was_there(make_host):
    host = make_host(shim=False, settings={"statusLine": {"type": "command", "command": "echo MY-OWN-LINE"}})
    host.write("cart.py", numbered(9))
    assert host.undo("statusline", "--install").returncode == 0
    with host.tui({"GO": [*edit(host, "cart.py", "number 5", "five"), "all done"]}) as tui:
        tui.say("GO")
        assert "MY-OWN-LINE" in tui.wait("#1 cart.py (1 hunk) · /agent-undo")
        tui.wait("all done")
        tui.say("/agent-undo doctor")
        screen = tui.wait("recent gaps")
        assert "FAULT" not in screen and "it answers" in screen


def test_under_tmux_the_review_opens_beside_claude_code_and_claude_hears_of_its_undo(host):
    host.write("a.txt", "one\n")
    claude = [
        client(),
        "--plugin-dir",
        host.plugins[0],
        "--allowedTools",
        "Bash",
        "--permission-mode",
        "default",
    ]
    scripts = {"GO": [bash("echo two >> a.txt"), "all done"], "NEXT": ["next done"]}
    tmux = ["tmux", "-u", "-f", os.devnull, "-S", host.root / "inner"]
    with Tui(host.job([*tmux, "new-session", *claude], scripts), (180, 40)) as tui:
        tui.say("GO")
        tui.wait("all done")
        tui.say("/agent-undo review")
        tui.wait("1 pending")
        tui.press("u", lambda: host.read("a.txt") == "one\n")
        # The pane goes blank before it closes, and takes the keys until then.
        tui.press("q", lambda: subprocess.check_output([*tmux, "list-panes"], env=host.env).count(b"\n") == 1)
        tui.say("NEXT")
        tui.wait("next done")

        assert "undid your change 1.1" in conversation(tui.requests)


def test_claude_undoes_a_formatter_at_once_though_its_entry_is_finished_in_the_background(host):
    names = [f"src/{number}.py" for number in range(400)]
    for name in names:
        host.write(name, f"old {name}\n")
    script = [bash("sed -i s/old/new/ src/*.py"), tool(UNDO_TOOL, ref="1"), "done"]
    result = host.run("go", script, allow=WITH_UNDO)

    assert "in 400 files" in answers(result)[-1]
    assert [name for name in names if host.read(name) != f"old {name}\n"] == []


def test_an_undo_gets_through_everyday_work_in_the_terminal_ui(host):
    source = "def total(price):\n    rate = 1\n    note = 'a'\n    fee = 2\n    return price * rate + fee\n"
    host.write("a.py", source)
    cells = [{"cell_type": "code", "id": name, "source": [f"{name} = 1"], "metadata": {}} for name in "xy"]
    host.write("n.ipynb", json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}))
    script = [
        *edit(
            host, "a.py", "1\n    note = 'a'\n    fee = 2", "10\n    note = 'a'\n    fee = max(20,  price)"
        ),
        bash(f"{sys.executable} -m ruff format -q --no-cache a.py"),
        tool("Read", file_path=host.path("n.ipynb")),
        tool("NotebookEdit", notebook_path=host.path("n.ipynb"), cell_id="x", new_source="x = 2"),
        "all done",
    ]
    with host.tui({"GO": script, "NEXT": ["next done"]}) as tui:
        tui.say("GO")
        tui.wait("all done")
        tui.say("/agent-undo a.py:4")
        tui.wait("old layout")
        assert host.read("a.py") == source.replace("= 1", "= 10").replace("'", '"')

        host.write("n.ipynb", host.read("n.ipynb").replace("y = 1", "y = 3"))
        tui.say("/agent-undo")
        tui.wait("(partly undone)")
        tui.wait("cell 1: x = 1 → x = 2")
        tui.say("/agent-undo 3")
        tui.wait("undid 3 in n.ipynb")
        assert [cell["source"] for cell in json.loads(host.read("n.ipynb"))["cells"]] == [
            ["x = 1"],
            ["y = 3"],
        ]

        host.write("a.py", host.read("a.py").replace("= 10", "= 11"))
        tui.say("/agent-undo 1 --force --dry-run")
        tui.wait("1 line of yours")
        tui.say("/agent-undo 1 --markers")
        tui.wait("lines 2-6")
        tui.say("NEXT")
        tui.wait("next done")
        assert "conflict markers in a.py" in conversation(tui.requests)
