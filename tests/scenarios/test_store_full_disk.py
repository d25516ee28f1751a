"""`gc` and `purge` are what one reaches for when the disk is full, so they need no room."""

import os

import pytest

from agent_undo.app.tidying import store_size
from tests.record.full_disk import mounts, own_disk
from tests.record.staging import store_holds
from tests.scenarios.test_store_upkeep import SECRET, SIZE, finished, kept

pytestmark = pytest.mark.parametrize("names_too", [True, False], ids=["no new file", "no new byte"])


@mounts
@pytest.mark.parametrize("packed", [False, True], ids=["loose", "packed"])
def test_gc_frees_an_expired_project(make_play, home, names_too, packed):
    with own_disk(home / "store") as disk:
        old = finished(make_play, 20, root=home / "old")
        recent = finished(make_play)
        if packed:
            recent.run("gc")
        recent.settings(keep_days=10)
        with disk.full(names_too):
            freed = recent.json("gc")

        assert (freed["removed"], freed["freed"] > SIZE) == ([old.session], True)
        assert recent.run("1").status == 0


@mounts
@pytest.mark.parametrize("command", ["gc", "purge {}"])
def test_one_session_of_a_project_is_freed_and_the_other_stays_whole(make_play, home, names_too, command):
    with own_disk(home / "store") as disk:
        old = finished(make_play, 31)
        recent = finished(make_play)
        before = store_size()
        with disk.full(names_too):
            said = recent.run(command.format(old.session), session=None)

        assert (said.status, before - store_size() > SIZE * 0.9) == (0, True), said.text
        assert (kept(recent), recent.run("1").status) == ({recent.session}, 0)


@mounts
@pytest.mark.parametrize("scope", ["--project", "--all"])
def test_purge_removes_everything(make_play, home, names_too, scope):
    with own_disk(home / "store") as disk:
        play = finished(make_play)
        with disk.full(names_too):
            said = play.run(f"purge {scope}")

        assert (said.status, store_size()) == (0, 0), said.text


@mounts
def test_gc_holds_the_cap_of_a_running_session(play, home, jobs, names_too):
    with own_disk(home / "store") as disk:
        play.settings(max_store_mib=1)
        for _ in range(8):
            with play.call("Bash", {"command": "make"}):
                play.save("data", os.urandom(SIZE))
        with disk.full(names_too):
            freed = play.json("gc")

        assert (store_size() <= 2**20, freed["dropped"] > 0) == (True, True), freed
        assert "max_store_mib" in play.run("2 --force").text
        assert play.run("8").status == 0


@mounts
def test_a_purge_that_cannot_repack_says_so_and_gc_finishes_it(make_play, home, names_too):
    with own_disk(home / "store") as disk:
        staying = finished(make_play)
        going = make_play()
        going.save(".env", SECRET)
        going.bash("rm .env")
        going.run("gc")
        with disk.full(names_too):
            said = going.run(f"purge {going.session}")

        assert (said.status, "still in it" in said.text) == (0, True), said.text
        assert (staying.run("gc").status, store_holds(staying, SECRET)) == (0, False)
        assert staying.run("1").status == 0
