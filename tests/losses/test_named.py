"""What a command names outside the project, or too large for the snapshot."""

import json
import os
import time

import pytest

from agent_undo.app.hooks import HookDispatcher
from agent_undo.daemon import hook
from agent_undo.scan import passing
from agent_undo.system import wire
from tests.losses.asking import MIB, done, is_stored, make_sparse, noise, paths, refused

RC = "export PATH=$HOME/bin:$PATH\nalias secret=quietly\n"


@pytest.fixture
def rc(either, home):
    (home / ".zshrc").write_text(RC)
    either.prompt()
    return home / ".zshrc"


@pytest.fixture
def copies(monkeypatch):
    """The paths that were copied for a command."""
    made = []
    real = passing.capture
    monkeypatch.setattr(
        passing, "capture", lambda objects, at, *rest: made.append(at) or real(objects, at, *rest)
    )
    return made


@pytest.mark.parametrize(
    "command",
    [
        "sed -n -i /nothing/p ~/.zshrc",
        "echo x > $HOME/.zshrc",
        'cd ~ && rm ".zshrc"',
        "(cd /; true); cd; : >.zshrc",
        'F=~/.zs; rm "${F}hrc"',
        "for f in ~/.zsh*; do rm $f; done",
        "cp /dev/null ~/.zshrc",
        "echo x > .zshrc; mv .zshrc ~",
        "echo x | tee ~/.zshrc",
        "ls -d ~/.zs* | xargs rm",
        "rm $(ls -d ~/.zs*)",
        "bash -c 'rm ~/.{zshrc,nothing} -f'",
        "python3 - <<'END'\nimport os\nos.remove(os.path.expanduser('~/.zshrc'))\nEND",
        "mv ~/.zshrc ~/.zshrc.bak && cp /dev/null ~/.zshrc",
        'echo x > ~/.zshrc.new; for f in ~/.zshrc*.new; do mv "$f" "${f%.new}"; done',
        "dd if=/dev/null of=$HOME/.zshrc",
    ],
)
def test_a_file_in_the_home_folder_comes_back(either, rc, command):
    either.bash(command)
    either.stop()
    either.run("gc")
    done(either, "1")
    assert rc.read_text() == RC


def test_so_does_the_file_behind_a_link(either, rc, home):
    (home / "linked").symlink_to(rc)
    either.bash("echo x > ~/linked")
    done(either, "1")
    assert (rc.read_text(), (home / "linked").is_symlink()) == (RC, True)


def test_a_folder_beside_the_project_comes_back_after_a_failed_move_and_a_removal(either, make_play):
    beside = make_play(either.root.parent / "my notes", git=False)
    beside.save("a", "a\n")
    beside.save("deep/b", noise(2 * MIB))
    beside.sh("mkdir empty; ln -s a link; chmod 700 deep; chmod +x a")
    before = beside.tree()
    either.prompt()
    either.bash("mv '../my notes' /nowhere/at/all || true")
    either.bash("rm -rf ../my\\ notes")

    done(either, "1")
    assert beside.tree() == before
    assert ((beside.root / "empty").is_dir(), (beside.root / "deep").stat().st_mode & 0o777) == (True, 0o700)
    done(either, "redo")
    assert not beside.root.exists()


def test_it_is_private_and_no_goto_touches_it(either, rc):
    either.save("a", "a\n")
    either.bash("echo b >> a; echo x > ~/.zshrc")

    assert paths(either) == [["a", str(rc)]]
    for command in ("list", "show 1", "1 --dry-run", "diff t0"):
        assert "quietly" not in either.run(command, seen_by_claude=True).text
    assert "lies outside the project" in done(either, "goto t0")
    either.run("goto t0 --exact")
    assert rc.read_text() == "x\n"
    done(either, "1.2")
    assert rc.read_text() == RC


def test_a_copy_of_what_did_not_change_is_made_once_and_gone_by_the_turns_end(either, rc, copies):
    time.sleep(0.06)
    for _ in range(3):
        either.bash("python3 -c pass ~/.zshrc")
    assert (copies, is_stored(either, RC.encode())) == ([str(rc)], True)
    either.stop()
    assert (paths(either), is_stored(either, RC.encode())) == ([], False)


def test_a_command_that_only_reads_copies_nothing(either, rc, copies):
    either.bash(
        "cat ~/.zshrc | grep PATH > found; ls ~; cp ~/.zshrc mine; sed -n 1p ~/.zshrc; find ~ -name x"
    )
    assert copies == []


def test_no_part_of_the_command_is_run(either, rc, home):
    either.begin("Bash", {"command": "rm $(touch ~/ran) `touch ~/ran` <(touch ~/ran) ${X:-$(touch ~/ran)}"})
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    "command", ["rm -rf ~", "rm -rf $UNSET/*", "rm -rf /", "rm -rf ~/*", "shred /dev/zero"]
)
def test_no_whole_home_or_disk_is_walked(either, rc, home, copies, command):
    either.save(home / "documents/a", "a")
    either.begin("Bash", {"command": command})  # and never run
    assert [path for path in copies if os.path.dirname(path) != "/"] == []


def test_a_large_file_of_the_project_is_saved_once_in_a_session(either, copies):
    either.save("dump.sql", old := noise(17 * MIB))
    time.sleep(0.06)
    for _ in range(2):
        either.prompt()
        either.bash("python3 -c pass dump.sql")
        either.stop()
    assert len(copies) == 1
    either.bash("echo more >> dump.sql")
    either.bash("rm dump.sql")

    done(either, "goto t0")
    assert (either.root / "dump.sql").read_bytes() == old


def test_what_is_over_the_budget_is_listed_with_its_name_and_reason(either, home):
    either.settings(max_named_mib=1)
    for name, size in (("a", 0.6), ("b", 0.7), ("c", 2)):
        either.save(home / "films" / name, noise(size * MIB))
    either.bash("rm -r ~/films")

    reasons = [part["unrecorded"] for part in either.parts()]
    assert reasons == ["", "the command names over 1 MiB", "it is too large (over 1 MiB)"]
    assert "not all recorded: the command names over 1 MiB (b)" in either.run("statusline").text
    assert "films/c: it was not recorded" in refused(either, "1")
    assert (home / "films/a").exists()


def test_with_no_time_the_loss_is_still_listed(either, home):
    either.settings(named_wait_seconds=1e-9)
    either.save(home / "films/a", "a")
    either.bash("rm -r ~/films")
    assert [part["unrecorded"] for part in either.parts()] == ["there was no time to store it"]


def test_a_background_jobs_removal_is_listed_when_it_ends(either, rc):
    either.end(
        either.begin("Bash", {"command": "sleep 1; rm ~/.zshrc"}), tool_response={"backgroundTaskId": "b"}
    )
    rc.unlink()
    either.stop(background_tasks=[])
    assert "may be your save" in refused(either, "1")
    done(either, "1.1")
    assert rc.read_text() == RC


def test_with_save_named_off_nothing_is_copied(either, rc, copies):
    either.settings(save_named=False)
    either.bash("rm ~/.zshrc")
    assert (copies, paths(either)) == ([], [])


def test_files_that_a_loop_moves_onto_one_name_come_back(either, home):
    for name in "abc":
        either.save(home / f"pictures/{name}.jpg", name)
    either.bash('cd ~/pictures; for f in *.jpg; do mv "$f" missing; done')
    done(either, "1")
    assert {path.name: path.read_text() for path in (home / "pictures").iterdir()} == {
        f"{name}.jpg": name for name in "abc"
    }


def test_a_folder_that_a_link_replaced_comes_back(either, home):
    either.save(home / "notes/a", "mine")
    either.save(home / "backup/a", "older")
    either.bash("rm -rf ~/notes && ln -s ~/backup ~/notes")
    done(either, "1 --delete-created")
    assert [(home / name).read_text() for name in ("notes/a", "backup/a")] == ["mine", "older"]


def test_a_moved_folder_moves_back_once_its_removal_is_undone(either, home):
    either.save(home / "notes/a", "mine")
    either.bash("mv ~/notes ~/old")
    either.bash("rm -rf ~/old")
    assert "undo that first" in refused(either, "1")
    done(either, "2")
    done(either, "1")
    assert (home / "notes/a").read_text() == "mine"


def test_a_named_file_in_a_build_folder_comes_back(either):
    either.save(".gitignore", "out/\n")
    either.save("out/results.csv", "results")
    either.bash("echo x > out/results.csv")
    done(either, "1")
    assert either.read("out/results.csv") == "results"


class TestTheQuestion:
    def decision(self, play, monkeypatch, command, attended="1", **fields):
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", attended)
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(play.root))
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command, **fields}
        request = wire.request("hook", time.time(), json.dumps(play.payload("PreToolUse", **call)).encode())
        dispatcher = HookDispatcher()
        answer = json.loads(hook.respond(dispatcher, request) or "{}").get("hookSpecificOutput", {})
        dispatcher.reset()
        return answer.get("permissionDecision"), answer.get("permissionDecisionReason")

    @pytest.fixture
    def asking(self, play):
        play.settings(ask_before_unsaved=True)
        play.save(".gitignore", "data/\nnode_modules/\n")
        play.save("small", "small")
        play.save("node_modules/a", "a")
        make_sparse(play.root / "data/film.mov", 300 * MIB)
        play.prompt()
        return play

    @pytest.mark.parametrize(
        "command",
        [
            "rm -rf data",
            "git clean -fdx",
            ": > data/film.mov",
            "cp small data/film.mov",
            "rsync -a --delete node_modules/ data/",
        ],
    )
    def test_says_what_and_how_large(self, asking, monkeypatch, command):
        reason = "agent-undo could not bring back data/film.mov (300.0 MiB): it is too large (over 256 MiB)."
        assert self.decision(asking, monkeypatch, command) == ("ask", reason)

    @pytest.mark.parametrize(
        "command",
        [
            "rm small",
            "rm -rf node_modules",
            "mv data d",
            "ffprobe data/film.mov",
            "git clean -fd",
            "find . -name '*.pyc' -delete",
            "git rm -r --cached .",
            "rm data/**/*.tmp",
            "cp -n small data/film.mov",
        ],
    )
    def test_is_not_put_when_nothing_unsaved_would_go(self, asking, monkeypatch, command):
        assert self.decision(asking, monkeypatch, command) == (None, None)

    @pytest.mark.parametrize("who", [{"attended": "0"}, {"permission_mode": "dontAsk"}])
    def test_nor_when_nobody_would_answer(self, asking, monkeypatch, who):
        assert self.decision(asking, monkeypatch, "rm -rf data", **who) == (None, None)

    def test_nor_by_default(self, asking, monkeypatch):
        asking.settings()
        assert self.decision(asking, monkeypatch, "rm -rf data") == (None, None)
