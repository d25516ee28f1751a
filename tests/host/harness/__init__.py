"""Drive the real Claude Code against a scripted model, with no account and no network. Linux only.

    def test_something(host):                  # a scratch home and git project, with this plugin loaded
        first = host.run("go", [
            tool("Write", file_path=host.path("a.txt"), content="one"),              # one turn
            [tool("Bash", command="touch x"), tool("Bash", command="touch y")],      # two calls at once
            [pause(2), tool("Agent", description="d", prompt="SUB1")],               # a late answer
            "done",
        ], subagents={"SUB1": [tool("Bash", command="touch z"), "ok"]})
        host.run("/agent-undo 2", resume=first.session_id).text
        host.undo("list", "--json").stdout

        with host.tui({"go": [...]}) as screen:                                      # the terminal UI
            screen.say("go")
            screen.wait("done")

Script keys match as substrings of the prompt, so make them distinctive.
"""

from .client import VERSION, has_mods
from .host import ALLOW, Host
from .model import pause, tool
from .plugin import CHECKOUT, copy_plugin
from .result import Result
from .tui import Tui

__all__ = [
    "ALLOW",
    "CHECKOUT",
    "VERSION",
    "Host",
    "Result",
    "Tui",
    "copy_plugin",
    "has_mods",
    "pause",
    "tool",
]
