"""Real hooks and a real server, killed at awkward moments."""

import json
import os
import subprocess
import time
from pathlib import Path

from agent_undo.system import processes
from tests.benchmarks.stress import Stress
from tests.record.staging import listed, project_of


def test_no_entry_is_lost_while_hooks_and_server_are_killed(home):
    figures, faults = Stress(home.parent, writers=4, calls=6, kills=4, seed=3).run()

    assert faults == []
    assert figures["calls"] == 24


def test_a_hook_killed_while_it_stores_leaves_nothing_for_long_and_loses_nothing(play):
    play.prompt()
    call = play.begin("Bash", {"command": "generate"})
    for number in range(220):
        play.save(f"out/{number}", os.urandom(20_000))
    git = project_of(play).git.folder
    for _ in range(3):
        known = set(git.glob("objects/pack/*"))
        with subprocess.Popen(processes.own_command("hook"), stdin=subprocess.PIPE) as hook:
            hook.stdin.write(json.dumps(play.payload("PostToolUse", **call)).encode())
            hook.stdin.close()
            while hook.poll() is None and set(git.glob("objects/pack/*")) <= known:
                time.sleep(0.001)
            hook.kill()
    play.end(call)
    before = play.tree()
    play.bash("rm -r out")

    assert [len(paths) for paths in listed(play)] == [220, 220]
    assert play.run("gc").status == 0
    assert len(list(git.glob("objects/pack/*.pack"))) == 1
    assert {path.name for path in git.iterdir()} <= {"HEAD", "config", "index", "objects", "refs"}
    assert play.run("2").status == 0
    assert play.tree() == before


def test_the_socket_is_the_owners_alone(play):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(processes.own_command("serve"), cwd=play.root, umask=0, **pipes) as server:
        server.stdin.write(b'{"id": 1, "method": "ping"}\n')
        server.stdin.flush()
        server.stdout.readline()
        (socket,) = Path(os.environ["AGENT_UNDO_HOME"]).glob("runtime/sockets/*/*")

        assert [path.stat().st_mode & 0o077 for path in (socket, *list(socket.parents)[:4])] == [0] * 5
