"""Calls that ran unrecorded, as the real client's transcript and hooks tell of them."""

import json

from tests.host.harness import tool
from tests.host.scripting import bash, edit, entries
from tests.record.full_disk import mounts, own_disk


def story(host):
    """Each entry's turn, its paths, and whether it has a gap."""
    return [
        (entry["turn"], [part["path"] for part in entry["parts"]], bool(entry["gap"]))
        for entry in entries(host)
    ]


@mounts
def test_a_run_on_a_full_disk_is_listed_from_its_transcripts(make_host):
    host = make_host()
    host.env["AGENT_UNDO_HOME"] = str(store := host.root / "store")
    host.write("a.py", "one\n")
    host.write("b.py", "two\n")
    with own_disk(store) as disk:
        session = host.run("first", [bash("touch x")]).session_id
        helper = tool("Agent", description="d", prompt="SUB1", run_in_background=False)
        script = [bash("rm a.py"), *edit(host, "b.py", "two", "TWO"), helper]
        with disk.full():
            host.run("second", script, subagents={"SUB1": [bash("touch z"), "ok"]}, resume=session)
        host.run("third", [bash("touch y")], resume=session)

        assert story(host) == [
            (1, ["x"], False),
            (2, ["a.py"], True),
            (2, ["b.py"], True),
            (2, ["z"], True),
            (3, ["y"], False),
        ]
        turns = json.loads(host.undo("turns", "--json").stdout)["turns"]
        assert [turn["prompt"] for turn in turns] == ["first", "second", "third"]
        host.undo("2.1")
        assert host.read("a.py") == "one\n"
