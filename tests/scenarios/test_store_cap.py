"""`max_store_mib` holds while a session runs, and what it took is said."""

import random
import time

import pytest

from agent_undo.app import doctor, upkeep
from agent_undo.app.context import Caller
from agent_undo.app.tidying import store_size
from agent_undo.store import cap, retention
from agent_undo.store.objects import Dropped
from agent_undo.system.locks import is_held
from tests.play import numbered
from tests.record.staging import later, project_of

SIZE = 200_000
CAP = 2**20


def contents(number):
    return random.Random(number).randbytes(SIZE)


def churn(play, numbers, name="data"):
    for number in numbers:
        with play.call("Bash", {"command": f"make {name}"}):
            play.save(name, contents(number))


def dropped(play):
    return [part["dropped"] for part in play.parts()]


@pytest.fixture
def capped(play, jobs):
    play.settings(max_store_mib=1)
    play.save("data", contents(0))
    play.prompt()
    return play


def test_a_running_session_is_brought_under_the_cap_with_no_command_typed(either):
    either.settings(max_store_mib=1)
    either.prompt()
    churn(either, range(12))
    deadline = time.monotonic() + 60
    while store_size() > CAP and time.monotonic() < deadline:
        later()

    assert store_size() <= CAP
    assert (either.run("12").status, (either.root / "data").read_bytes()) == (0, contents(10))


def test_a_store_under_the_cap_starts_no_clean_up_and_loses_nothing(capped, jobs):
    churn(capped, range(1, 3))

    assert (jobs, capped.json("gc")["dropped"], dropped(capped)) == ([], 0, [False, False])


def test_the_oldest_contents_go_first_and_the_rest_stays_undoable(capped, jobs):
    churn(capped, range(1, 11))
    assert ("upkeep",) in jobs
    upkeep.collect_in_background()
    size = store_size()
    marks = dropped(capped)
    kept = marks.count(False)

    assert CAP - 2 * SIZE < size <= CAP
    assert marks == [True] * (10 - kept) + [False] * kept
    for number in range(10, 10 - kept, -1):
        assert capped.run(str(number)).status == 0
        assert (capped.root / "data").read_bytes() == contents(number - 1)


@pytest.mark.parametrize("command", ["1", "1 --force", "show 1", "goto t0", "recover data"])
def test_what_was_dropped_is_named_as_such_and_nothing_is_written(capped, command):
    capped.bash("rm data")
    churn(capped, range(1, 11), "other")
    assert "old copies" in capped.run("gc").text
    before = capped.tree()
    said = capped.run(command)

    assert "max_store_mib" in said.text
    assert ("damaged" in said.text, capped.tree()) == (False, before)


def test_the_list_says_what_can_no_longer_be_undone(capped):
    churn(capped, range(1, 11))
    capped.run("gc")

    assert capped.parts()[0]["unrecorded"] == Dropped.reason
    assert f"(can no longer be undone: {Dropped.reason})" in capped.run("list --all").text


def test_the_doctor_takes_no_dropped_copy_for_damage(capped, monkeypatch):
    monkeypatch.setattr(doctor, "_round_trip", lambda: doctor.Check("left out"))
    churn(capped, range(1, 11))
    capped.run("gc")
    checks = {check.name: check for check in doctor.doctor(Caller(str(capped.root))).checks}

    assert checks["store"].ok


def test_contents_that_are_stored_again_are_no_longer_marked(capped):
    capped.bash("rm data")
    churn(capped, range(1, 11), "other")
    capped.run("gc")
    churn(capped, [0], "other")

    assert (dropped(capped)[0], capped.run("1").status) == (False, 0)


def test_your_work_that_a_forced_undo_overwrote_outlasts_newer_history(capped):
    churn(capped, [1])
    capped.save("data", contents(99))
    assert capped.run("1 --force").status == 0
    churn(capped, range(2, 12), "other")
    capped.run("gc")

    assert store_size() <= CAP
    assert (capped.run("redo").status, (capped.root / "data").read_bytes()) == (0, contents(99))


def test_the_cap_does_not_make_a_copy_of_a_removed_secret_public(capped):
    secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    capped.save(".env", f"API_KEY={secret}\n")
    capped.bash("cp .env env.bak; echo DEBUG=1 >> env.bak; rm .env")
    churn(capped, range(1, 11))
    assert capped.json("gc")["dropped"]
    capped.bash("rm env.bak")

    assert secret in capped.run("show 12").text
    assert secret not in capped.run("show 12", seen_by_claude=True).text


def test_holding_the_cap_rewrites_only_the_pack_that_something_must_leave(capped):
    capped.sh("rm -r .git/hooks")  # their copies would be in the pack too
    capped.save("stays", "packed with the first version\n")
    capped.bash("rm stays")
    capped.run("1")
    capped.run("gc")
    churn(capped, range(1, 11))
    upkeep.collect_in_background()
    (pack,) = project_of(capped).git.folder.glob("objects/pack/*.pack")

    assert (pack.stat().st_size < 1000, store_size() <= CAP) == (True, True)
    assert (capped.run("11").status, capped.run("recover stays --to copy").status) == (0, 0)


def test_copies_that_are_held_twice_do_not_keep_the_store_over_the_cap(capped):
    churn(capped, range(1, 3))
    capped.run("gc")
    churn(capped, range(3))
    assert store_size() > CAP
    upkeep.collect_in_background()

    assert (store_size() <= CAP, any(dropped(capped))) == (True, False)


def test_ended_sessions_go_before_a_running_one_loses_anything(capped, make_play, home):
    ended = make_play(root=home / "ended")
    churn(ended, range(20, 24))
    ended.hook("SessionEnd", reason="other")
    churn(capped, range(1, 3))
    freed = capped.json("gc")

    assert (freed["removed"], freed["dropped"]) == ([ended.session], 0)


def test_the_oldest_contents_go_first_across_projects(capped, make_play, home):
    other = make_play(root=home / "other")
    churn(other, range(20, 24))
    churn(capped, range(1, 3))
    capped.run("gc")

    assert (dropped(other)[0], dropped(capped)) == (True, [False, False])


def test_a_snapshot_that_is_over_the_cap_by_itself_stays_and_that_is_said(capped, jobs):
    for number in range(8):
        capped.save(f"big{number}", contents(number + 20))
    capped.save("small", "small\n")
    capped.bash("rm small")
    freed = capped.json("gc")
    jobs.clear()
    capped.bash("rm big0")

    assert (freed["over_limit"], freed["needed"] > CAP, jobs) == (True, True, [])
    assert "exclude large files" in capped.run("sessions").text
    assert (capped.run("1 2").status, capped.read("small")) == (0, "small\n")


@pytest.mark.parametrize("step", ["_remaining_steps", "_names_in", "object_sizes", "_pack"])
def test_the_slow_steps_of_a_clean_up_leave_the_lock_free_for_tool_calls(capped, monkeypatch, step):
    churn(capped, range(1, 11))
    real = getattr(retention, step)
    held = []

    def watched(project, *arguments):
        if arguments != (set(),):  # nothing to pack
            held.append(is_held(project.lock_file("lock")))
        return real(project, *arguments)

    monkeypatch.setattr(retention, step, watched)
    capped.run("gc")

    assert set(held) == {False}


def test_an_undo_during_the_trimming_of_the_steps_is_kept(play, make_play, monkeypatch):
    other = make_play()
    for each, name in ((other, "a"), (play, "b")):
        each.save(name, "old\n")
        each.bash(f"rm {name}")
    assert other.run("1").status == 0
    real = retention._remaining_steps
    undone = []

    def interrupted(project):
        remaining = real(project)
        if not undone:
            undone.append(play.run("1").status)
        return remaining

    monkeypatch.setattr(retention, "_remaining_steps", interrupted)
    other.run(f"purge {other.session}")

    assert other.session.encode() not in project_of(play).steps.raw()
    assert (undone, play.run("redo").status, (play.root / "b").exists()) == ([0], 0, False)


def overflow(play):
    churn(play, range(1, 11))
    assert play.json("gc")["dropped"]


@pytest.mark.parametrize("command", ["1 --delete-created", "goto t0 --partial"])
def test_a_copy_stays_when_its_deleted_original_is_no_longer_stored(capped, command):
    capped.save("notes", numbered(30))
    capped.bash("cp notes copy; echo more >> copy")
    capped.bash("rm notes")
    overflow(capped)

    assert "may hold the last copy of what was in notes" in capped.run(command).text
    assert capped.read("copy") == numbered(30) + "more\n"


@pytest.mark.parametrize(
    ("room", "size", "age"), [(-50_000, 50_000, 7200), (30_000, 50_000, 7200), (0, 600_000, 0)]
)
def test_what_force_overwrote_stays_when_the_snapshot_fills_the_cap(play, jobs, monkeypatch, room, size, age):
    play.save("asset", random.Random(1).randbytes(2_000_000))
    play.save("a", numbered(5))
    play.prompt()
    play.edit("a", "number 2", "two")
    play.change("a", "line two", random.Random(2).randbytes(size).hex())
    mine = play.read("a")
    play.run("1 --force")
    play.run("gc")
    needed, _ = retention.weigh(project_of(play))
    play.settings(max_store_mib=(needed + room) / 2**20)
    monkeypatch.setattr(cap, "_REDO_HOLDS", 3600 - age)
    play.run("gc")

    assert (play.run("redo").status, play.read("a")) == (0, mine)


def test_a_patch_names_what_was_dropped_and_holds_the_rest(capped):
    overflow(capped)
    capped.write("a", "new\n")

    assert Dropped.next_step in capped.run("show 1 --patch").text
    patch = capped.run("diff t0 --patch").text
    assert f"# Left out, as {Dropped.reason}: 'data'" in patch
    assert "+new" in patch


def test_blame_keeps_its_lines_when_an_old_version_is_dropped_and_says_so(capped):
    capped.save("a", numbered(5))
    capped.edit("a", "number 3", "three")
    overflow(capped)

    assert [line["line"] for line in capped.json("blame a")["lines"]] == [3]
    assert "not every author is known" in capped.run("blame a:1").text
