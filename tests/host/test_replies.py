"""What our replies put into the conversation, in the real client."""

import pytest

from tests.host.harness import tool
from tests.host.scripting import HISTORY_TOOL, UNDO_TOOL, WITH_UNDO, answers, bash, conversation
from tests.play import numbered


@pytest.mark.parametrize("shim", [True, False])
def test_replies_are_short_hold_no_secret_and_their_commands_can_be_pasted(make_host, shim):
    host = make_host(shim=shim)
    host.write(".env", "API_TOKEN=hunter2x9\n")
    host.write("big.txt", numbered(14_000))
    host.write("it's\n$odd", "odd\n")
    script = [
        bash("cp .env copy; echo MORE=1 >> copy; rm big.txt it*"),
        tool(HISTORY_TOOL, ref="show 1 --json"),
        tool(UNDO_TOOL, ref="--file big.txt", dry_run=True),
    ]
    first = host.run("go", script, allow=WITH_UNDO)
    assert len(first.tool_results[1]["content"][0]["text"]) < 25_000
    assert "would undo 1.1 in big.txt" in answers(first)[2]

    def slash(typed):
        return host.run(f"/agent-undo {typed}", resume=first.session_id).text

    assert "too long to show here" in slash("show 1 --patch")
    assert 20_000 < len(slash("show 1")) < 25_000
    to_paste = slash(r"blame $'it\x27s\x0a$odd'").partition("deleted: /agent-undo ")[2].partition("\n")[0]
    assert "recovered" in slash(to_paste) and host.read("it's\n$odd") == "odd\n"
    assert "hunter" not in conversation(host.run("next", ["ok"], resume=first.session_id).requests)
