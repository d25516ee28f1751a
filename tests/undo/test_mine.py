"""What the user calls their own stays, and an idle background job does not claim their saves."""

import contextlib
import subprocess
import sys
import time

import pytest

from tests.host.scripting import until
from tests.play import numbered

MINE = numbered(30).replace("number 20\n", "mine\n")


@pytest.fixture
def claimed(play):
    """A command changed line 5, and the user's save of line 20 looks like its doing."""
    play.save("a.py", numbered(30))
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.save("a.py", MINE.replace("number 5\n", "five\n"))
    assert play.run("mine 1.1.2").status == 0
    return play


@pytest.mark.parametrize(
    "typed", ["1", "1 --force", "t1", "last", "undo a.py", "a.py:1-30", "goto t0", "goto t0 --force"]
)
def test_no_undo_or_goto_touches_it(claimed, typed):
    assert claimed.run(typed).status == 0
    assert claimed.read("a.py") == MINE


def test_it_is_the_users_in_every_view(claimed):
    assert "(yours)" in claimed.run().text
    assert [line["line"] for line in claimed.json("blame a.py")["lines"]] == [5]
    assert "+line mine" not in claimed.run("diff --agent-only").text
    assert "your own change" in claimed.run("1.1.2").text
    claimed.run("goto t0")
    assert claimed.json("turns")["current"] == "t0"


def test_a_cascade_does_not_take_it(play):
    play.save("a.py", numbered(9))
    play.prompt()
    play.edit("a.py", "number 5", "first")
    play.bash("echo 'line mine' | sed -e '5r /dev/stdin' -e 5d a.py > b; cat b > a.py; rm b")
    play.run("mine 2")

    assert "a change made outside Claude" in play.run("1 --cascade").text
    assert "line mine\n" in play.read("a.py")


def test_the_redo_of_a_goto_that_brought_it_back_does_not_take_it(play):
    play.save("a.py", numbered(9))
    play.prompt()
    play.edit("a.py", "number 5", "mine")
    play.run("goto t0")
    assert "Put it back first" in play.run("mine 1").text
    play.run("goto t1")
    play.run("mine 1")

    assert play.run("redo").status == 1
    assert "line mine\n" in play.read("a.py")


def test_it_holds_in_other_sessions_and_through_a_clean_up(claimed, make_play):
    later = make_play()
    later.prompt()
    later.run("gc")
    assert later.run(f"{claimed.session[:8]}:1").status == 0
    assert later.read("a.py") == MINE


def test_only_the_user_can_say_it_and_take_it_back(claimed):
    assert "for the user alone" in claimed.run("mine 1", is_claude=True).text
    assert claimed.run("mine 1.1.2 --clear").status == 0
    claimed.run("1")
    assert claimed.read("a.py") == numbered(30)


SERVER = """
import os, sys
for order in sys.stdin:
    exec(order)
    print("done", flush=True)
"""


@contextlib.contextmanager
def server(play):
    """A job as Claude Code starts one. It yields a function that has it run a line of Python."""
    task = f"job{play.session}"
    log = play.root.parent / f"tasks/{task}.output"
    log.parent.mkdir()
    play.save("a.py", "one\n")
    play.prompt()
    call = play.begin("Bash", {"command": "serve", "run_in_background": True})
    options = {"stdin": subprocess.PIPE, "cwd": play.root, "start_new_session": True}
    with (
        log.open("wb") as out,
        subprocess.Popen([sys.executable, "-c", SERVER], stdout=out, **options) as job,
    ):

        def order(code):
            size = log.stat().st_size
            job.stdin.write(f"{code}\n".encode())
            job.stdin.flush()
            until(lambda: log.read_bytes()[size:].endswith(b"done\n"))

        order("pass")
        play.end(call, tool_response={"backgroundTaskId": task})
        play.stop(background_tasks=[{"id": task}])
        time.sleep(0.05)  # files are dated by a clock that lags
        yield order


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a process wrote")
def test_a_server_that_only_wakes_and_logs_does_not_claim_a_save(either):
    with server(either) as order:
        either.save("a.py", numbered(9))
        order("print('reloading'); os.write(os.pipe()[1], bytes(8))")
        either.prompt()
        assert either.parts() == []


@pytest.mark.parametrize(
    "code",
    [
        "open('a.py', 'w').write('two')",
        "os.system('echo two > a.py')",
        "open('a.py', 'a').write('2')",
        "os.remove('a.py')",
        "os.rename('a.py', 'b.py')",
        "open('a.py', 'w').close()",
    ],
)
def test_a_server_that_does_change_a_file_still_gets_its_entry(play, code):
    with server(play) as order:
        order(code)
        play.prompt()
        assert play.run("1 --uncertain").status == 0
        assert play.tree().keys() == {"a.py"} and play.read("a.py") == "one\n"
