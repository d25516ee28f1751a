"""Limits, privacy and faults of the store."""

import json
import os
import shutil
import stat
import subprocess
import time

import pytest

from agent_undo.app.hooks import take_first_snapshot
from agent_undo.record import handlers, recorder
from agent_undo.scan import roots
from agent_undo.store import index
from agent_undo.system import files, places, processes
from agent_undo.system.locks import locked
from tests.record.staging import (
    commit,
    entries,
    gaps,
    listed,
    project_of,
    stamps,
    start,
    store_holds,
    unprivileged,
)

SECRET = "hunter2-4f9a"


def history_size():
    """The store, less the database, whose lists of the latest calls grow up to a limit."""
    databases = places.store().rglob("state.db*")
    return files.disk_usage(places.store()) - sum(path.stat().st_size for path in databases)


def test_in_a_home_folder_edits_are_recorded_and_the_user_hears_once_what_is_not(make_play, home):
    play = make_play(home, git=False, resident=True)
    play.save("notes", "old\n")
    told = [play.hook("SessionStart", source="startup"), play.prompt()]
    play.edit("notes", "old", "new")
    play.bash("ls")
    size = history_size()
    for _ in range(50):
        play.end(start(play, "ls"))

    assert ["home folder" in answer.get("systemMessage", "") for answer in told] == [True, False]
    assert "home folder" in play.run().text
    assert history_size() == size
    assert play.run("1").status == 0


def test_a_store_inside_the_project_is_not_recorded(either, monkeypatch):
    monkeypatch.setenv("AGENT_UNDO_HOME", str(either.root / "tools/store"))
    either.prompt()
    either.bash("echo 1 > a")
    either.bash("ls")

    assert listed(either) == [["a"]]


def test_a_huge_file_is_listed_and_never_read(either):
    with open(either.root / "app.db", "wb") as database:
        database.truncate(2 << 30)
    os.utime(either.root / "app.db", (1, 1))
    either.prompt()
    for _ in range(2):
        either.bash("echo row >> app.db")

    assert [part["unrecorded"] for part in either.parts()] == ["it is too large (over 16 MiB)"] * 2
    assert (either.root / "app.db").stat().st_atime == 1
    assert either.run("2").status == 1


def test_without_save_ignored_such_files_are_stored_up_to_their_own_limit(either):
    either.settings(save_ignored=False)
    either.save(".gitignore", "*.bin\n")
    either.save("fits.bin", b"x" * 256 * 1024)
    either.save("over.bin", b"x" * (256 * 1024 + 1))
    either.bash("rm *.bin")

    assert [part["unrecorded"] for part in either.parts()] == [
        "",
        "it is ignored and too large (over 256 KiB)",
    ]


@pytest.mark.parametrize("limit", [{"max_project_files": 5}, {"max_project_mib": 0.001}])
def test_past_a_limit_edits_are_still_recorded_and_the_user_is_told(either, limit):
    either.settings(**limit)
    either.save("a", "old\n")
    either.prompt()
    edit = either.begin("Edit", {"file_path": str(either.root / "a")}, agent_id="sub")
    call = start(either, "generate")
    either.sh("for name in 1 2 3 4 5 6; do seq 100 > $name; done")
    told = either.end(call)
    either.save("a", "new\n")
    either.end(edit)

    assert "over" in told["systemMessage"]
    assert ["over" in gap for gap in gaps(either)] == [True, False]
    assert either.run("2").status == 0
    assert either.read("a") == "old\n"

    either.sh("rm 1 2 3 4 5 6")
    either.hook("SessionStart", source="resume")
    either.bash("rm a")
    assert listed(either)[2:] == [["a"]]


def test_an_edit_that_comes_upon_too_many_files_is_recorded(either):
    either.settings(max_project_files=5)
    either.prompt()
    either.sh("mkdir many; for name in 1 2 3 4 5 6; do echo old > many/$name; done")
    either.edit("many/1", "old", "new")

    assert either.run("1").status == 0
    assert either.read("many/1") == "old\n"


def test_settings_that_change_under_open_calls_lose_nothing_silently(either):
    either.save("a", "old\n")
    either.prompt()
    edit, call = (
        either.begin("Edit", {"file_path": str(either.root / "a")}, agent_id="x"),
        start(either, "make"),
    )
    either.sh("echo new > a; echo built > b")
    either.settings(exclude=["*.tmp"])
    either.end(edit)
    either.end(call)

    assert (listed(either), gaps(either)) == ([["a"], []], ["", recorder.SETTINGS_CHANGED])


def test_damaged_settings_are_reported_once_and_the_last_good_ones_apply(either):
    either.settings(exclude=["private"])
    either.prompt()
    places.settings_file().write_text("{")
    told = [either.prompt(), either.prompt()]
    either.save("private", SECRET)
    either.bash("rm private; echo 1 > a")
    refused = either.run("1")

    assert ["line 1 is not valid JSON" in answer.get("systemMessage", "") for answer in told] == [True, False]
    assert (refused.status, refused.text.count("\n")) == (2, 0)
    assert not store_holds(either, SECRET)


def test_damaged_settings_that_exclude_stop_the_recording_of_a_new_project(either):
    either.save("private", SECRET)
    either.settings()
    places.settings_file().write_text('{"exclude": ["private"],}')
    told = either.prompt()
    either.bash("echo 1 > a")
    either.settings(exclude=["private"])
    either.prompt()

    assert "is not recording" in told["systemMessage"]
    assert ["line 1 is not valid JSON" in gap for gap in gaps(either)] == [True]
    assert not store_holds(either, SECRET)


class TestFirstSnapshot:
    @pytest.fixture
    def large(self, either):
        for number in range(320):
            either.save(f"src/{number}", f"{number}\n")
        return either

    @pytest.fixture
    def started(self, monkeypatch):
        """The background jobs that were asked for. None of them runs."""
        jobs = []
        monkeypatch.setattr(processes, "start_in_background", lambda *words: jobs.append(words))
        return jobs

    def test_the_first_command_waits_for_it(self, large):
        large.bash("rm src/7")

        assert gaps(large) == [""]
        assert large.run("1").status == 0
        with locked(project_of(large).lock_file("first"), 30):
            assert large.read("src/7") == "7\n"

    def test_past_the_wait_a_command_runs_and_is_listed_as_not_recorded(self, large, started, monkeypatch):
        monkeypatch.setattr(roots, "FIRST_WAIT", 0.1)
        large.bash("rm $(echo sr)c/7")
        large.edit("src/8", "8", "eight")
        take_first_snapshot(str(large.root))
        large.bash("rm src/9")

        assert listed(large) == [[], ["src/8"], ["src/9"]]
        assert gaps(large) == ["the first snapshot was not finished", "", ""]
        assert large.run("2 3").status == 0

    def test_one_that_was_killed_half_way_is_started_again(self, large, monkeypatch):
        for number in range(40):  # enough to be caught at it
            large.save(f"src/{number}", os.urandom(200_000))
        with monkeypatch.context() as patch:
            patch.setattr(processes, "start_in_background", lambda *words: None)
            large.hook("SessionStart", source="startup")
        with subprocess.Popen(processes.own_command("first-snapshot", str(large.root))) as job:
            packs = project_of(large).git.folder / "objects/pack"
            while job.poll() is None and not any(packs.iterdir()):
                time.sleep(0.001)
            job.kill()
        monkeypatch.setattr(roots, "_RESTART_AFTER", 0.1)
        before = large.tree()
        large.bash("rm src/7")

        assert large.run("1").status == 0
        assert large.tree() == before
        with locked(project_of(large).lock_file("first"), 30):
            index.update_index(project_of(large), timeout=30)
        assert large.run("gc").status == 0
        assert {path.suffix for path in packs.iterdir()} <= {".idx", ".pack", ".rev"}
        assert not list(project_of(large).git.folder.glob("*crash*"))


class TestPrivacy:
    VIEWS = ("list", "list --all --json", "show t1", "show t1 --json", "diff t0", "t1 --dry-run")

    def shown(self, play):
        return "".join(play.run(view, seen_by_claude=True).text for view in self.VIEWS)

    @pytest.mark.parametrize("name", [".env", "deploy/id_rsa", "ignored.txt", "mine.cfg"])
    def test_claude_never_sees_a_private_files_contents(self, play, name):
        play.settings(secrets=["*.cfg"])
        play.save(".gitignore", "ignored.txt\n")
        play.save(name, f"old {SECRET}\n")
        play.prompt()
        play.edit(name, "old", "new")
        play.bash(f"echo more {SECRET} >> {name}")
        play.bash(f"rm {name}")

        assert listed(play) == [[name]] * 3
        assert SECRET not in self.shown(play)
        assert SECRET in play.run("show 1").text

    def test_a_file_that_became_ignored_is_private_when_it_is_deleted(self, either):
        either.save("local.txt", f"{SECRET}\n")
        either.prompt()
        either.save(".gitignore", "local.txt\n")
        either.bash("rm local.txt")

        assert SECRET not in self.shown(either)

    def test_what_is_excluded_is_nowhere_in_the_store(self, either):
        either.settings(exclude=["/config/.env"])
        either.save("config/.env", f"old {SECRET}\n")
        commit(either)
        either.sh("git worktree add -q .claude/worktrees/agent-1")
        either.prompt()
        either.edit("config/.env", "old", "new")
        either.bash(f"echo {SECRET} >> config/.env")
        either.bash("ls", cwd=str(either.root / ".claude/worktrees/agent-1"))
        call = {"tool_name": "Bash", "tool_input": {"command": f"echo {SECRET} > .env"}, "tool_use_id": "x"}
        either.hook("PostToolUse", **call)

        assert len(entries(either)) == 3
        assert not store_holds(either, SECRET)

    def test_the_store_is_the_owners_alone_under_any_umask(self, play):
        previous = os.umask(0)
        try:
            play.hook("SessionStart", source="startup")
            play.bash("for name in $(seq 210); do echo $name > $name; done")
            play.bash("echo 1 >> 1")
            assert [play.run(words).status for words in ("2", "show 2 --patch")] == [0, 0]
            index.write_tree(project_of(play))
            modes = {path: path.lstat().st_mode for path in stamps(places.store())}
            play.run("gc")
            modes.update((path, path.lstat().st_mode) for path in stamps(places.store()))
        finally:
            os.umask(previous)

        assert {path: stat.filemode(mode) for path, mode in modes.items() if mode & 0o077} == {}


def garble(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xaa" * (len(data) - 4096))


DAMAGE = {
    "deleted": lambda project: (project.folder / "state.db").unlink(),
    "emptied": lambda project: (project.folder / "state.db").write_bytes(b""),
    "overwritten": lambda project: (project.folder / "state.db").write_bytes(b"junk" * 5000),
    "garbled": lambda project: garble(project.folder / "state.db"),
    "bad note": lambda project: spoil(project, "UPDATE notes SET value = '{' WHERE name = 'roots'"),
    "odd note": lambda project: spoil(project, "UPDATE notes SET value = '{\"x\":1}' WHERE name = 'open'"),
    "no objects": lambda project: shutil.rmtree(project.git.folder),
}


def spoil(project, statement):
    with project.locked():
        project.db.execute(statement)
    project.close()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_working_state_costs_one_call_which_is_listed(either, damage):
    either.save("a", "a\n")
    either.save("b", "b\n")
    either.prompt()
    either.bash("echo 1 >> a")
    with either.call("Bash", {"command": "make"}):
        either.save("c", "built\n")
        DAMAGE[damage](project_of(either))
    either.prompt()
    either.bash("rm b")

    assert [(entry["ref"], entry["turn"]) for entry in entries(either)] == [("1", 1), ("2", 1), ("3", 2)]
    assert gaps(either)[1] or listed(either)[1] == ["c"]
    assert either.run("3").status == 0
    assert either.read("b") == "b\n"


@pytest.mark.parametrize("contents", [None, b"junk"])
def test_a_lost_or_damaged_index_is_made_anew(play, contents):
    play.bash("echo 1 > a")
    project = project_of(play)
    tree = index.write_tree(project)
    project.git.index.write_bytes(contents) if contents else project.git.index.unlink()
    (project.git.folder / "index.lock").touch()

    assert index.write_tree(project) == tree


@pytest.mark.parametrize(
    "spoiled",
    [
        lambda line: line[:60],
        lambda line: b"\0" * len(line),
        lambda line: line.replace(b'"number":2', b'"number":"2"'),
        lambda line: line.replace(b'"blob":"', b'"blob":"../'),
        lambda line: line.replace(b"Bash", b"\xff\xfe"),
    ],
)
def test_a_damaged_line_costs_that_line_only_and_is_reported(play, spoiled):
    play.save("a", "a\n")
    for name in "abc":
        play.bash(f"echo 1 >> {name}")
    journal = project_of(play).journal(play.session).path
    lines = journal.read_bytes().split(b"\n")
    journal.write_bytes(b"\n".join(spoiled(line) if b'"number":2,' in line else line for line in lines))

    assert listed(play) == [["a"], ["c"]]
    assert "damaged" in play.run().text
    assert play.run("1").status == 0


def test_a_torn_last_line_does_not_take_the_next_with_it_or_give_up_its_number(either):
    either.bash("echo 1 > a")
    journal = project_of(either).journal(either.session).path
    journal.write_bytes(journal.read_bytes()[:-20])
    either.bash("echo 1 > b")

    assert [(entry["ref"], entry["parts"][0]["path"]) for entry in entries(either)] == [("2", "b")]


def test_a_journal_from_a_newer_version_is_refused_and_never_rewritten(either, make_play):
    either.bash("echo 1 > a")
    start(either, "make")
    either.save("made", "made\n")
    journal = project_of(either).journal(either.session).path
    journal.write_bytes(newer := journal.read_bytes().replace(b'"format":1', b'"format":99'))
    os.utime(journal, (1, 1))
    other = make_play()

    assert "newer agent-undo" in either.prompt()["systemMessage"]
    assert either.run("1").status == 3
    other.bash("echo 1 > b")
    assert other.run("gc").status == 0
    assert (listed(other), journal.read_bytes()) == ([["b"]], newer)


def test_a_working_state_from_a_newer_version_is_left_alone(play):
    play.bash("echo 1 > a")
    spoil(project_of(play), "PRAGMA user_version = 99")
    before = stamps(project_of(play).folder)

    assert "newer agent-undo" in play.prompt()["systemMessage"]
    assert play.run("gc").status == 0
    assert stamps(project_of(play).folder) == before


def test_with_a_read_only_store_the_user_is_told_once_and_the_call_is_listed_later(play):
    play.prompt()
    database = project_of(play).folder / "state.db"
    database.chmod(0o400)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "toolu_1"}
    with unprivileged():
        told = [play.hook(event, **call) for event in ("PreToolUse", "PostToolUse")]
    database.chmod(0o600)

    assert [list(answer) for answer in told] == [["systemMessage"], []]
    assert ["permission denied" in gap for gap in gaps(play)] == [True]


def test_with_no_git_the_user_is_told_and_recording_resumes_with_it(either, monkeypatch):
    either.prompt()
    call = start(either, "make")
    either.save("a", "built\n")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "/nowhere")
        if either.dispatcher:
            either.dispatcher.reset()
        told = either.end(call)

    assert "git was not found" in told["systemMessage"]
    assert listed(either) == [["a"]]


@pytest.mark.parametrize("payload", [b"", b"not JSON", b"[]", b'{"hook_event_name": 1}', b"\xff"])
def test_input_that_is_no_event_is_reported_once(play, payload):
    assert [list(play.send(payload)) for _ in range(2)] == [["systemMessage"], []]


def test_a_payload_with_odd_fields_is_no_fault(play):
    odd = {
        "tool_name": "Bash",
        "tool_input": 3,
        "tool_use_id": "\ud800",
        "duration_ms": "x",
        "tool_calls": [1],
    }

    assert [play.hook(event, **odd) for event in handlers.HANDLERS] == [{}] * len(handlers.HANDLERS)


def test_the_projects_own_modules_and_pythonpath_do_not_reach_a_hook(play):
    for name in ("json.py", "sitecustomize.py", "filelock.py"):
        play.save(name, "raise SystemExit(2)\n")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm json.py"}, "tool_use_id": "toolu_1"}
    env = {**os.environ, "PYTHONPATH": str(play.root)}
    for event, command in (("PreToolUse", "rm json.py"), ("PostToolUse", "true")):
        done = play.cli("hook", input=json.dumps(play.payload(event, **call)), env=env)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        play.sh(command)

    assert listed(play) == [["json.py"]]


def test_the_index_is_brought_up_to_date_when_the_turn_ends_and_not_before(play):
    def hook(event, **fields):
        play.cli("hook", input=json.dumps(play.payload(event, **fields)), check=True)

    def indexed():
        return project_of(play).git.run("ls-files").split()

    call = {"tool_name": "Bash", "tool_input": {"command": "touch a"}, "tool_use_id": "id"}
    hook("PreToolUse", **call)
    play.save("a", "")
    hook("PostToolUse", **call)
    assert indexed() == []
    hook("Stop")
    assert indexed() == [b"project/a"]
