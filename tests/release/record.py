"""Made the fixtures in c8d38f7/, which never change. It runs on a checkout of that commit:

    cd OLD && PYTHONPATH=OLD:NEW unshare -rm .venv/bin/python -m tests.release.record

It mounts an empty /mnt of its own, so that the store names no path of a real machine.
"""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

from agent_undo.record import outbox
from agent_undo.undo.writing import Writer
from tests.claude.conversation import Conversation
from tests.play import Play, numbered
from tests.release import names
from tests.release.released import CASES, FIXTURES, FORK, MAIN, QUEUED, RECORDED_IN, Released, pin

NO_PROCESS = 2**22 + 1  # above the highest id that Linux gives


def main():
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", RECORDED_IN], check=True)
    os.umask(0o022)
    os.environ.clear()
    os.environ.update(
        PATH=os.defpath, HOME=f"{RECORDED_IN}/home", AGENT_UNDO_HOME=f"{RECORDED_IN}/home/store"
    )
    Path.home().mkdir()
    Path(RECORDED_IN, "project").mkdir()
    with mock.patch("os.kill"):  # so that the session counts as running
        record_store()
    FIXTURES.mkdir(exist_ok=True)
    left_out = ("--exclude=.git", "--exclude=locks", "--exclude=runtime")
    anonymous = ("--owner=0", "--group=0", "--numeric-owner", "--sort=name")
    archive = FIXTURES / "store.tar.gz"
    subprocess.run(["tar", "-czf", archive, *left_out, *anonymous, "-C", RECORDED_IN, "."], check=True)
    pin("answers", {case: fresh_copy().answers(case) for case in CASES})
    pin("tools", fresh_copy().tools())
    pin("names", {module: names.describe_module(module) for module in names.OFFERED})


def fresh_copy():
    return Released(Path(tempfile.mkdtemp(dir=RECORDED_IN)))


def record_store():
    play = Play(Path(RECORDED_IN, "project"), resident=True, session=MAIN, pid=NO_PROCESS)
    talk = Conversation(None, play.transcript)
    talk.id = MAIN
    play.sh("git init -q; mkdir old; ln -s cart.py link")
    for name in ("cart.py", "tax.py", "left.py", "right.py"):
        play.save(name, numbered(30))
    for name in ("notes.txt", "lost.txt", "old/a.txt", "run.sh", "open.txt", "queued.txt"):
        play.save(name, f"{name}\n")
    play.save(".gitignore", "*.log\n.env\n")
    play.save(".env", "KEY=1\n")
    play.settings(max_file_mib=0.001)
    play.hook("SessionStart", source="startup")
    for turn in (edits_and_commands, stacked_edits, unusual_calls):
        with prompted(play, talk, turn.__name__.replace("_", " ")):
            turn(play)
    every_verb(play)
    with prompted(play, talk, "work in the background"):
        background_work(play)
    interrupted_undo(play)
    with mock.patch.object(outbox, "deliver"):
        leave_work_open(play, talk)


@contextlib.contextmanager
def prompted(play, talk, text):
    prompt(play, talk, text)
    yield
    talk.reply("done")
    play.stop()


def prompt(play, talk, text):
    talk.clock = time.time() - 5
    talk.ask(text)
    play.prompt_id = talk.prompt_id
    play.hook("UserPromptSubmit", prompt=text)


def edits_and_commands(play):
    play.edit("cart.py", "line number 2\n", "TAX = 0.25\n", "line number 20\n", "total = round(total)\n")
    play.bash(
        "mv notes.txt moved.txt; rm -r old lost.txt; chmod +x run.sh; ln -sf tax.py link;"
        r" mkdir new; echo made > new/made.txt; echo log > out.log; printf '\0\1' > data.bin"
    )
    play.edit(".env", "KEY=1", "KEY=2")


def stacked_edits(play):
    play.edit("tax.py", "line number 5\n", "rate = 1\n")
    play.edit("tax.py", "rate = 1\n", "rate = 2\n", agent_id="helper")
    play.edit("tax.py", "line number 25\n", "by the agent\n")
    time.sleep(0.1)
    play.hook("Stop")
    play.change("tax.py", "by the agent", "by the user")


def unusual_calls(play):
    play.bash("seq 1000 > large.txt")
    with play.call("mcp__files__write", {"path": "served.txt"}):
        play.save("served.txt", "served\n")
    play.bash("sed -i 1d left.py right.py")
    unseen = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "toolu_unseen"}
    play.hook("PostToolBatch", tool_calls=[unseen])


def every_verb(play):
    for typed in ("keep 1.1", "mark start t1", "6 --force", "redo", "goto t2", "redo", "recover lost.txt"):
        play.run(typed)
    with mock.patch("uuid.uuid4", return_value=FORK):
        play.run("fork t2")
    play.run("redo")
    play.run('1.1 --why "keep the old rate"', is_claude=True)


def background_work(play):
    call = play.begin("Bash", {"command": "watch"})
    play.end(call, tool_response={"backgroundTaskId": "job"})
    time.sleep(0.1)
    play.change("cart.py", "line number 10\n", "from the job\n")
    play.run("list")
    play.stop(background_tasks=[])


def interrupted_undo(play):
    commit = Writer.commit

    def commit_only_the_first(writer):
        if writer.write.path != "left.py":
            raise KeyboardInterrupt
        commit(writer)

    with mock.patch.object(Writer, "commit", commit_only_the_first), contextlib.suppress(KeyboardInterrupt):
        play.run("9")


def leave_work_open(play, talk):
    """A job, a recent Edit, a running command and a question, with every new record left in the outbox."""
    play.sh("rm large.txt; echo by the user > saved.txt")
    prompt(play, talk, "leave work open")
    play.end(play.begin("Bash", {"command": "serve"}), tool_response={"backgroundTaskId": "server"})
    play.edit("queued.txt", "queued", "edited")
    play.begin("mcp__plugin_agent-undo_undo__history", {})
    play.stop()
    asking = {"file_path": str(play.root / "cart.py")}
    play.begin("Edit", asking, agent_id="helper")
    play.hook("PermissionRequest", tool_name="Edit", tool_input=asking, agent_id="helper")
    play.begin("Bash", {"command": "echo more >> open.txt"})
    play.sh("echo more >> open.txt")
    play.send(json.dumps({**play.payload("UserPromptSubmit", prompt="hello"), "session_id": QUEUED}).encode())


if __name__ == "__main__":
    main()
