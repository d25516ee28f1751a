"""`sessions`, `gc`, `purge` and `doctor`."""

import os
import shutil
import time

import pytest

from agent_undo.app import doctor
from agent_undo.app.context import Caller
from agent_undo.store import retention
from agent_undo.store.objects import name_of
from agent_undo.system import files, places, processes
from tests.record.staging import listed, project_of, start, store_holds

SECRET = "hunter2-4f9a"
SIZE = 300_000


def finished(make_play, days_ago=0, **options):
    """A session that alone holds SIZE bytes which do not compress."""
    play = make_play(**options)
    play.save("data", os.urandom(SIZE))
    play.prompt()
    play.bash("rm data")
    play.hook("SessionEnd", reason="other")
    then = time.time() - days_ago * 86400
    os.utime(project_of(play).journal(play.session).path, (then, then))
    return play


def kept(play):
    return {view["session"] for view in play.json("sessions --all")["sessions"]}


def used():
    return files.disk_usage(places.store())


def test_sessions_shows_what_each_holds(make_play):
    play = finished(make_play)
    (view,) = play.json("sessions")["sessions"]

    assert (view["entries"], view["alive"], view["prompt"]) == (1, False, "go")
    assert SIZE < view["size"] < SIZE * 1.1


def test_purging_a_session_frees_its_space_and_spares_the_others(make_play):
    one, other = finished(make_play), finished(make_play)
    before = used()

    assert one.run(f"purge {one.session}", session=None).status == 0
    assert before - used() > SIZE * 0.9
    assert kept(other) == {other.session}
    assert other.run("1").status == 0


def test_a_secret_is_gone_after_its_session_is_purged(either, make_play):
    other = make_play()
    other.prompt()
    either.prompt(f"the key is {SECRET}")
    either.bash(f"echo {SECRET} > .env")
    either.edit(".env", SECRET, f"{SECRET}!")
    assert either.run("2").status == 0
    either.run("gc")
    either.bash("rm .env")
    start(either, f"login {SECRET}")
    assert store_holds(either, SECRET)

    assert either.run(f"purge {either.session}").status == 0
    assert not store_holds(other, SECRET)


@pytest.mark.parametrize("scope", ["--project", "--all"])
def test_a_running_session_records_on_after_a_purge(either, make_play, home, scope):
    elsewhere = finished(make_play, root=home / "elsewhere")
    either.save(".env", SECRET)
    either.bash("rm .env; echo 1 > a")

    assert either.run(f"purge {scope}").status == 0
    assert not store_holds(either, SECRET)
    assert kept(either) == ({elsewhere.session} if scope == "--project" else set())
    either.bash("rm a")
    assert either.run("1").status == 0
    assert either.read("a") == "1\n"


def test_purging_a_parent_leaves_its_fork_able_to_redo(play, make_play):
    play.save("a", "a\n")
    with play.call("Bash", {"command": "rm a"}) as call:
        play.sh("rm a")
    play.result(call)
    assert play.run("1").status == 0
    child = make_play()
    shutil.copy(play.transcript, child.transcript)
    child.hook("SessionStart", source="fork")

    assert play.run(f"purge {play.session}").status == 0
    assert child.run("redo").status == 0
    assert not (play.root / "a").exists()


def test_old_sessions_expire_but_a_running_one_stays(make_play, home):
    old, recent = finished(make_play, 31, root=home / "old"), finished(make_play, 29)
    running = finished(make_play, 40)
    running.hook("SessionStart", source="resume")

    assert recent.json("gc")["removed"] == [old.session]
    assert kept(recent) == {recent.session, running.session}
    assert not project_of(old).folder.exists()


def test_a_full_store_drops_the_oldest_and_no_more_than_it_must(make_play, home):
    plays = [finished(make_play, 9 - number, root=home / f"project{number % 2}") for number in range(5)]
    plays[-1].run("gc")
    plays[-1].settings(max_store_mib=(limit := used() - SIZE * 1.5) / 2**20)

    assert plays[-1].json("gc")["removed"] == [play.session for play in plays[:2]]
    assert used() < limit
    assert plays[2].run("1").status == 0


def test_a_running_session_is_kept_over_the_limit_and_that_is_said(play):
    play.settings(max_store_mib=0.01)
    play.bash("echo 1 > a")

    assert "running sessions" in play.run("gc").text
    assert listed(play) == [["a"]]


def test_upkeep_is_started_in_the_background_once_an_hour(play, monkeypatch):
    jobs = []
    monkeypatch.setattr(processes, "start_in_background", lambda *words: jobs.append(words))
    play.stop()
    os.utime(places.store() / "upkeep", (1, 1))
    play.bash("ls")
    assert jobs == []
    play.stop()
    play.stop()
    assert jobs == [("upkeep",)]


def test_background_upkeep_sweeps_what_killed_processes_left(make_play):
    play = finished(make_play)
    git = project_of(play).git.folder
    leftovers = [git / "objects/pack/tmp_pack_1", git / f"objects/{files.TEMP_PREFIX}1", git / "tmpab/index"]
    for path in leftovers:
        files.replace_file(path, b"half")
        for each in (path, path.parent):
            os.utime(each, (1, 1))

    assert play.cli("upkeep").returncode == 0
    assert [path for path in leftovers if path.exists()] == []


@pytest.mark.parametrize("left", [0, 10, SIZE // 2])
def test_a_copy_cut_short_keeps_nothing_else_from_being_freed_or_undone(make_play, left):
    play = finished(make_play)
    stored = max(project_of(play).git.folder.glob("objects/??/*"), key=os.path.getsize)
    play.save("a", "mine\n")
    play.bash("rm a")
    other = finished(make_play)
    os.truncate(stored, left)
    before = used()

    assert other.run(f"purge {other.session}").status == 0
    assert used() < before - SIZE * 0.9
    assert (play.run("gc").status, stored.stat().st_size) == (0, left)
    assert "damaged" in play.run("1").text
    assert (play.run("2").status, play.read("a")) == (0, "mine\n")


def test_a_damaged_project_does_not_keep_the_others_from_expiring(make_play, home):
    broken = finished(make_play, root=home / "a")
    assert broken.run("gc").status == 0
    old = finished(make_play, 31, root=home / "b")
    with next(project_of(broken).git.folder.glob("objects/pack/*.pack")).open("r+b") as pack:
        pack.seek(SIZE // 2)
        pack.write(bytes(100))
    said = old.run("gc")

    assert (said.status, str(broken.root) in said.text) == (3, True)
    assert not project_of(old).folder.exists()
    assert broken.run("purge --project").status == 0


@pytest.mark.parametrize("moment", ["_object_files", "JournaledBlobs", "object_sizes", "_pack"])
@pytest.mark.parametrize("count", [1, 205], ids=["loose", "packed"])
def test_compacting_keeps_the_blobs_that_hooks_come_to_need_meanwhile(play, monkeypatch, moment, count):
    play.prompt()
    project, real, calls = project_of(play), getattr(retention, moment), []
    versions = {name: [f"{name} {n}\n".encode() for n in range(count)] for name in ("open", "closed")}
    for contents in versions.values():  # stored already, and named by nothing
        with project.objects.batch(count) as put:
            for data in contents:
                put(data)

    def interfere(*arguments):
        found = real(*arguments)
        if not calls:
            calls.append(start(play, "make", agent_id="x"))
            for name, contents in versions.items():
                for number, data in enumerate(contents):
                    play.save(f"{name}/{number}", data)
                play.bash(f"rm -r {name}") if name == "closed" else play.bash("ls")
            play.sh("rm -r open")
            play.bash("ls")
        return found

    monkeypatch.setattr(retention, moment, interfere)
    retention.compact(project)
    project.close()

    needed = {name_of(data) for contents in versions.values() for data in contents}
    assert needed <= retention.object_sizes(project).keys()


class TestDoctor:
    @pytest.fixture
    def quick(self, make_play, monkeypatch):
        """With no round trip, and a client that tells no process id, so that no server is expected."""
        monkeypatch.setattr(doctor, "_round_trip", lambda: doctor.Check("left out"))
        return make_play(pid=0)

    def faults(self, play):
        report = doctor.doctor(Caller(str(play.root), play.session))
        assert all(bool(check.fix) != check.ok for check in report.checks)
        return {check.name: check.detail for check in report.checks if not check.ok}

    def test_a_sound_installation_passes_and_the_round_trip_leaves_nothing(self, make_play):
        play = make_play(pid=0)
        play.bash("echo 1 > a")
        said = play.run("doctor")

        assert (said.status, "a command was recorded and undone" in said.text) == (0, True)
        assert "<module" not in said.text
        assert "~/store/projects" in said.text
        assert kept(play) == {play.session}

    def test_it_lists_gaps(self, quick):
        quick.hook("PostToolUse", tool_name="Bash", tool_use_id="toolu_1")

        assert "#1 Bash: its start was missed" in quick.run("doctor").text

    def test_it_misses_the_server_of_a_running_client(self, quick, make_play):
        make_play().prompt()

        assert list(self.faults(quick)) == ["server"]

    @pytest.mark.parametrize(
        ("fault", "check", "words"),
        [
            ("echo '{' > $AGENT_UNDO_HOME/settings.json", "settings", "not valid JSON"),
            (
                """mkdir ~/.claude; echo '{"disableAllHooks": true}' > ~/.claude/settings.json""",
                "hooks",
                "dis",
            ),
            ("chmod 755 $AGENT_UNDO_HOME/projects/*", "store", "others can read"),
            ("rm -r $AGENT_UNDO_HOME/projects/*/git/objects/??", "store", "1 missing"),
            ("echo junk | tee -a $AGENT_UNDO_HOME/projects/*/sessions/*", "store", "1 damaged"),
            ("echo [ | tee $AGENT_UNDO_HOME/projects/*/git/config", "store", "git"),
        ],
    )
    def test_each_fault_is_named_with_its_fix(self, quick, fault, check, words):
        quick.bash("echo 1 > a")
        quick.sh(fault)
        faults = self.faults(quick)

        assert (list(faults), words in faults[check]) == ([check], True)

    def test_it_says_when_there_is_no_git(self, quick, monkeypatch):
        monkeypatch.setenv("PATH", "/nowhere")

        assert self.faults(quick) == {"git": "git was not found."}


def test_purge_passes_over_a_stray_copy_of_a_journal(play):
    play.write("a", "one\n")
    journal = project_of(play).journal(play.session).path
    journal.with_name("a copy.jsonl").write_bytes(journal.read_bytes())

    assert play.run("purge --project").status == 0
    assert not journal.parent.exists()
