"""Ignored data: what is kept, what stays out, moves of any size, and apps that keep writing."""

import pytest

from agent_undo.app.hooks import store_data
from tests.losses.asking import MIB, done, is_stored, make_sparse, noise, paths, refused, store_size
from tests.undo.checks import suggestion

WIPE = "sh ../wipe"  # it names nothing


def wipe(play, script):
    play.save("../wipe", script)
    play.bash(WIPE)


def test_a_clean_that_takes_more_than_it_names_is_undone(repo):
    for name in ("config/a.yml", "config/b.yml", "config/old/c.yml"):
        repo.save(name, f"{name}\n")
    before = repo.tree()
    repo.prompt()
    repo.bash("git clean -fdX -- config/old; rm -rf config")

    assert "   ignored data in config/: 3 deleted: /agent-undo show 1 --stat\n" in repo.run().text
    done(repo, "1")
    assert repo.tree() == before


@pytest.mark.parametrize("undo", ["t1", "goto t0", "2"])
def test_images_of_any_size_come_back_after_a_move_and_a_removal(repo, undo):
    for number, size in enumerate((2000, MIB, 20 * MIB)):
        repo.save(f"gen/{number}.png", noise(size, number))
    before = repo.tree()
    repo.prompt()
    wipe(repo, "mkdir gen/log; mv gen/*.png gen/log/")
    moved = repo.tree()
    wipe(repo, "rm -rf gen")
    repo.stop()
    repo.run("gc")

    assert [part["change"] for part in repo.parts()] == ["renamed"] * 3 + ["deleted"] * 3
    done(repo, undo)
    assert repo.tree() == (moved if undo == "2" else before)
    done(repo, "redo")
    assert repo.tree("gen") == {}


def test_data_that_the_agent_made_is_covered_from_its_next_command(repo):
    repo.prompt()
    repo.bash("mkdir data; head -c 3000000 /dev/urandom > data/a; echo b > data/b")
    before = repo.tree()
    wipe(repo, "rm -rf data")
    done(repo, "1")
    assert repo.tree() == before


def test_an_overwritten_large_file_comes_back_unless_it_was_written_since(repo):
    repo.save("data/big", old := noise(17 * MIB))
    repo.prompt()
    wipe(repo, "head -c 18000000 /dev/urandom > data/big")
    repo.save("data/big", mine := noise(17 * MIB, 1))

    done(repo, suggestion(refused(repo, "1"), "--force"))
    assert (repo.root / "data/big").read_bytes() == old
    done(repo, "redo")
    assert (repo.root / "data/big").read_bytes() == mine


def test_the_store_never_links_to_the_users_files(repo):
    repo.save("data/big", noise(MIB))
    repo.prompt()
    repo.bash("make --version || true")
    assert is_stored(repo, noise(MIB))
    assert (repo.root / "data/big").stat().st_nlink == 1


@pytest.mark.parametrize(
    "name",
    [
        "node_modules/x/a",
        "build/a",
        "logs/a",
        "data/__pycache__/a",
        "any/pyvenv.cfg",
        "any/CACHEDIR.TAG",
        "a.log",
    ],
)
def test_what_a_tool_can_make_again_stays_out(play, name):
    play.save(".gitignore", "*\n!.gitignore\n")
    play.save(name, contents := noise(300_000))
    play.prompt()
    play.bash("make --version || true")
    play.bash(f"rm -rf {name.partition('/')[0]}")

    assert not is_stored(play, contents)
    assert all(part["unrecorded"] for part in play.parts())
    assert play.parts()


def test_small_files_come_first_and_what_is_over_a_limit_is_named(repo):
    repo.settings(max_data_mib=1, max_data_file_mib=2)
    for name, size in (("small", 0.3), ("medium", 0.6), ("large", 0.9), ("huge", 3)):
        repo.save(f"data/{name}", noise(size * MIB))
    repo.prompt()
    doctor = repo.run("doctor").text
    wipe(repo, "rm -rf data")

    reasons = {part["path"]: part["unrecorded"] for part in repo.parts()}
    assert reasons == {
        "data/small": "",
        "data/medium": "",
        "data/large": "the ignored data is over max_data_mib",
        "data/huge": "it is too large (over 2 MiB)",
    }
    assert "not recorded: data/huge, data/large, as it is too large" in repo.run().text
    assert "it is too large (over 2 MiB) (huge)" in repo.run("statusline").text
    assert "Covered: ignored data in data/ (2 files, 922 KiB)." in doctor
    assert "Not covered: data/huge (1 file, 3.0 MiB): it is too large (over 2 MiB)." in doctor


@pytest.fixture
def much(repo, jobs):
    """More data than a hook stores by itself, and no background job yet."""
    repo.settings(data_wait_seconds=0.1)
    repo.prompt()
    for number in range(800):
        repo.save(f"data/{number % 2}/{number}", str(number))
    repo.bash("make --version || true")
    assert ("store-data", str(repo.root)) in jobs
    return repo


def test_much_data_is_stored_in_the_background(much):
    before = much.tree()
    store_data(str(much.root))
    wipe(much, "rm -rf data")
    done(much, "1")
    assert much.tree() == before


def test_what_goes_before_it_was_stored_is_listed_as_lost(much):
    wipe(much, "rm -rf data")
    assert "it had not been stored yet" in refused(much, "1")


def test_a_command_that_names_waiting_data_has_it_saved_first(much):
    before = much.tree()
    much.bash("rm -rf data")
    done(much, "1")
    assert much.tree() == before


def test_a_folder_of_too_many_files_is_left_out(repo):
    repo.settings(max_data_files=350)
    repo.save("data/few/a", "a")
    for number in range(400):
        repo.save(f"data/many/{number}", "")
    repo.prompt()
    repo.bash("make --version || true")
    store_data(str(repo.root))
    wipe(repo, "rm -rf data")
    assert {part["path"]: bool(part["unrecorded"]) for part in repo.parts()} == {
        "data/few/a": False,
        "data/many": True,
    }


def test_a_goto_is_not_held_up_by_data_that_has_changed_since(repo):
    repo.save("data/state", "1\n")
    repo.prompt()
    repo.bash("echo 2 > data/state; echo agent >> b.txt")
    repo.save("data/state", "3\n")

    assert "data/state" in done(repo, "goto t0")
    assert (repo.read("data/state"), repo.read("b.txt")) == ("3\n", "b\nmore\n")


def test_data_is_never_shown_to_claude(repo):
    repo.save("data/people.csv", "name,salary\nsomebody,123456\n")
    repo.prompt()
    wipe(repo, "echo gone > data/people.csv")
    for command in ("list", "show 1", "1 --dry-run", "diff t0", "show 1 --patch"):
        assert "123456" not in repo.run(command, seen_by_claude=True).text


def test_a_folder_that_is_no_longer_ignored_is_ordinary(repo):
    repo.save("data/a", "a\n")
    repo.prompt()
    repo.change(".gitignore", "data/\n", "")
    repo.prompt()
    repo.bash("echo b >> data/a")
    assert [(part["path"], part["ignored"]) for part in repo.parts()] == [("data/a", False)]


MOVES = [
    "mkdir media && mv film.mov media/",
    "sh ../move",
    "mv film.mov ../away/",
    "mv film.mov data/film.mov",
    "mv film.mov b.txt",
    "mv ../away/other.mov .",
    "mv ../away/other.mov ../away/renamed.mov",
    "mv ../away ../moved",
    "mv data ../away/",
    "mv node_modules build",
]


@pytest.mark.parametrize("command", MOVES)
def test_a_move_is_undone_at_any_size_without_the_bytes(repo, command):
    def where():
        found = (
            path for path in repo.root.parent.rglob("*") if path.suffix == ".mov" or path.name == "b.txt"
        )
        return {str(path): path.stat().st_size for path in found}

    repo.save(".git/info/exclude", "node_modules/\nbuild/\n")
    repo.save("../move", "mv film.mov clip.mov")
    for size, name in enumerate(("film.mov", "../away/other.mov", "data/raw.mov", "node_modules/x.mov"), 300):
        make_sparse(repo.root / name, size * MIB)
    before = where()
    repo.prompt()
    repo.bash(command)
    after = where()

    assert [part["change"] for part in repo.parts()] == ["renamed"]
    done(repo, "1")
    assert where() == before
    done(repo, "redo")
    assert where() == after
    assert store_size(repo) < MIB


def test_another_file_under_the_moved_name_is_not_moved_back(repo):
    make_sparse(repo.root / "film.mov", 300 * MIB)
    repo.prompt()
    repo.bash("mv film.mov clip.mov")
    repo.sh("rm clip.mov; echo other > clip.mov")
    refused(repo, "1")
    assert not (repo.root / "film.mov").exists()


class TestARunningApp:
    @pytest.fixture
    def beat(self, repo):
        """Each call is one round of the app's writing."""
        rounds = iter(range(10_000))

        def write():
            number = next(rounds)
            repo.save("data/state.bin", noise(MIB, number))
            repo.save(f"data/frames/{number}", "frame")

        write()
        repo.prompt()
        return write

    def calls(self, repo, beat, count, command="make"):
        for _ in range(count):
            beat()
            with repo.call("Bash", {"command": command}):
                beat()

    def test_floods_neither_the_list_nor_the_store(self, repo, beat):
        self.calls(repo, beat, 15)
        assert len(paths(repo)) <= 2
        assert store_size(repo) < 10 * MIB

    def test_nor_does_it_as_the_agents_background_job(self, repo, beat):
        repo.end(repo.begin("Bash", {"command": "serve"}), tool_response={"backgroundTaskId": "b1"})
        self.calls(repo, beat, 10, "ls")
        assert len(paths(repo)) <= 2

    @pytest.mark.parametrize("command", ["echo x | dd of=data/state.bin conv=notrunc", WIPE])
    def test_what_the_agent_does_to_its_file_still_comes_back(self, repo, beat, command):
        repo.save("../wipe", ": > data/state.bin")
        self.calls(repo, beat, 4)
        beat()
        latest = (repo.root / "data/state.bin").read_bytes()
        repo.bash(command)
        repo.stop()
        repo.run("gc")

        done(repo, repo.json()["entries"][0]["ref"])
        assert (repo.root / "data/state.bin").read_bytes() == latest

    def test_a_stale_copy_of_a_large_file_is_said_to_be(self, repo):
        for number in range(6):
            repo.save("data/big", noise(17 * MIB, number))
            repo.bash("true")
        wipe(repo, "rm data/big")
        assert "some minutes older" in repo.parts()[-1]["doubt"]

    def test_a_command_that_names_it_gets_a_fresh_copy(self, repo):
        for number in range(6):
            repo.save("data/big", noise(17 * MIB, number))
            repo.bash("true")
        repo.bash("rm data/big")
        done(repo, repo.json()["entries"][0]["ref"])
        assert (repo.root / "data/big").read_bytes() == noise(17 * MIB, 5)


def test_idle_projects_give_up_their_copies_before_any_history_goes(repo):
    repo.save("data/big", noise(3 * MIB))
    repo.prompt()
    repo.bash("echo x >> b.txt; make --version || true")
    repo.hook("SessionEnd", reason="other")
    repo.settings(max_store_mib=2)

    assert repo.json("gc")["removed"] == []
    assert store_size(repo) < 2 * MIB


@pytest.mark.parametrize("name", ["data/people.csv", "config/.env"])
def test_a_person_who_saves_between_turns_is_no_app(repo, name):
    for number in range(5):
        repo.save(name, f"saved {number}\n")
        repo.prompt()
        repo.stop()
    repo.prompt()
    wipe(repo, f"echo damaged > {name}")
    done(repo, "1")
    assert repo.read(name) == "saved 4\n"


def test_a_script_that_clears_more_than_the_app_does_is_listed(repo):
    repo.save("data/uploads/keep", "")
    repo.prompt()
    for number in range(6):
        repo.sh(
            f"cd data/uploads; echo {number} > {number}.jpg; echo > {number}.tmp; rm -f ./{number - 1}.tmp"
        )
        repo.bash("true")
    before = repo.tree()
    wipe(repo, "rm data/uploads/*.jpg")
    done(repo, "1")
    assert repo.tree() == before


def test_a_large_file_moves_back_though_a_new_one_has_its_name(repo):
    make_sparse(repo.root / "data/a", 300 * MIB)
    repo.prompt()
    repo.bash("mv data/a data/a.bak; echo new > data/a")
    done(repo, "1")
    assert [(path.name, path.stat().st_size) for path in (repo.root / "data").iterdir()] == [("a", 300 * MIB)]


def test_under_the_cap_versions_between_two_rewrites_go_before_older_history(repo):
    repo.settings(max_store_mib=16)
    repo.save("data/precious", noise(MIB))
    repo.save("data/churn", noise(3 * MIB, 1))
    repo.prompt()
    repo.bash("rm data/precious")
    for _ in range(6):
        repo.bash("head -c 3000000 /dev/urandom > data/churn")
    repo.run("gc")
    done(repo, "1")
    assert store_size(repo) < 16 * MIB
