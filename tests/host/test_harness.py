"""What the other tests here rely on."""

import os
import signal
import threading
from pathlib import Path

import pytest

from tests.host.harness import pause, tool
from tests.host.scripting import bash, conversation

# Leaves a process behind in a session of its own, as a daemon would.
DAEMON = "setsid sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1 & until [ -s pid ]; do :; done"


def daemon_lives(host):
    return Path("/proc", host.read("pid").strip()).exists()


@pytest.mark.smoke
def test_the_client_sees_only_loopback_and_leaves_no_process(make_host):
    host = make_host(load=False)
    turns = [tool("Bash", command="cat /proc/net/dev >net"), [pause(0.1), tool("Bash", command=DAEMON)], "ok"]

    result = host.run("look around", turns, mode="bypassPermissions", allow=())

    assert result.text == "ok"
    assert [line.split(":")[0].strip() for line in host.read("net").splitlines()[2:]] == ["lo"]
    assert len(result.arrivals) == len(result.requests)
    assert not daemon_lives(host)


def test_the_terminal_ui_leaves_no_process(make_host):
    host = make_host(load=False)

    with host.tui({"start it": [tool("Bash", command=DAEMON), "STARTED"]}, mode="bypassPermissions") as ui:
        ui.say("start it")
        ui.wait("STARTED")
        assert daemon_lives(host)

    assert not daemon_lives(host)


def test_a_prompt_arrives_whole_and_alone_when_the_client_stalls_with_text_in_its_box(make_host):
    host = make_host(load=False)

    with host.tui({"FIRST": [bash("echo $PPID >pid"), "first done"], "SECOND": ["second done"]}) as ui:
        ui.say("FIRST")
        ui.wait("first done")
        ui.type("LEFTOVER")
        client = int(host.read("pid"))
        os.kill(client, signal.SIGSTOP)
        waking = threading.Timer(3, os.kill, (client, signal.SIGCONT))
        waking.start()
        ui.say("SECOND")
        waking.join()
        ui.wait("second done")

        assert '"SECOND"' in conversation(ui.requests) and "LEFTOVER" not in conversation(ui.requests)
