"""The server and the hooks go by the same variables, also where Claude Code gives servers hardly any."""

import pytest

from tests.host.harness import tool
from tests.host.scripting import UNDO_TOOL, WITH_UNDO, answers, bash

BARE = {"CLAUDE_CODE_MCP_ALLOWLIST_ENV": "1"}
XDG = {"XDG_DATA_HOME": "{home}/data", "XDG_CONFIG_HOME": "{home}/config", "XDG_CACHE_HOME": "{home}/cache"}


@pytest.mark.parametrize(
    "variables",
    [
        pytest.param({**BARE, "AGENT_UNDO_HOME": "{home}/my $store"}, marks=pytest.mark.smoke),
        {**BARE, **XDG, "GIT_CONFIG_GLOBAL": "{home}/elsewhere"},
        {},
    ],
    ids=["home", "xdg", "none"],
)
def test_claudes_tool_uses_the_store_and_the_ignore_rules_of_the_hooks(host, variables):
    host.env.update({name: value.format(home=host.home) for name, value in variables.items()})
    (host.home / "rules").write_text("private.txt\n")
    host.sh("git config --global core.excludesFile ~/rules")
    host.write("private.txt", "the secret\n")

    turns = [bash("rm private.txt"), tool(UNDO_TOOL, ref="show 1"), tool(UNDO_TOOL, ref="1")]
    _, shown, undone = answers(host.run("tidy up", turns, allow=WITH_UNDO))

    assert "private.txt" in shown and "the secret" not in shown
    assert host.read("private.txt") == "the secret\n", undone
