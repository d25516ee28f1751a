"""What the other tests here rely on."""

from pathlib import Path

from tests.host.harness import pause, tool

# Leaves a process behind in a session of its own, as a daemon would.
DAEMON = "setsid sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1 & until [ -s pid ]; do :; done"


def daemon_lives(host):
    return Path("/proc", host.read("pid").strip()).exists()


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
