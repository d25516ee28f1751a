"""What is recorded, and that it comes back."""

import os
import shlex
import threading

import pytest

from agent_undo.record import handlers
from agent_undo.scan import scanner
from agent_undo.store import coverage
from agent_undo.system import processes
from tests.play import numbered
from tests.record.staging import commit, entries, gaps, later, listed, start


def test_a_command_that_changes_nothing_has_no_entry(either):
    either.save("a", "a\n")
    either.prompt()
    either.bash("touch a; cp a b; rm b; cat a > c; mv c a")

    assert entries(either) == []


def test_a_command_that_fails_after_writing_has_one(either):
    either.prompt()
    call = start(either, "make")
    either.save("a", "half\n")
    either.end(call, "PostToolUseFailure", error="Exit code 3")

    assert listed(either) == [["a"]]


@pytest.mark.parametrize("kind", ["git", "jj", "none"])
@pytest.mark.parametrize("resident", [False, True])
def test_the_very_first_call_can_be_undone(make_play, kind, resident):
    play = make_play(git=kind == "git", resident=resident)
    play.save("a.py", "a\n")
    if kind == "jj":
        play.save(".jj/repo/op", "first")
    play.bash("rm a.py; if [ -d .jj ]; then echo second > .jj/repo/op; fi")

    assert listed(play) == [["a.py"]]
    assert play.run("1").status == 0
    assert play.read("a.py") == "a\n"


def test_every_kind_of_change_comes_back(either):
    for name in ("text", "mode", "moved", "gone/deep/file", "swap", "swapped/inner", "new\nline", "-dash"):
        either.save(name, f"{name}\n")
    either.save("binary", b"\0\1\2")
    either.sh("ln -s text link; chmod 600 gone/deep/file; mkfifo pipe")
    before = either.tree()
    either.prompt()
    either.bash(
        "echo 1 >> text; chmod +x mode; mv moved there; rm -r gone swap swapped new?line ./-dash;"
        "mkdir swap; echo 1 > swap/inner; echo 2 > swapped; printf '\\0\\3' > binary; ln -sf mode link"
    )

    assert either.run("1 --delete-created").status == 0
    assert either.tree() == before


def test_a_command_may_change_more_files_than_go_into_loose_objects(either):
    either.prompt()
    for number in range(250):
        either.save(f"src/{number}", numbered(number + 1))
    before = either.tree()
    either.bash("perl -pi -e s/line/row/ src/*")

    assert either.run("1").status == 0
    assert either.tree() == before


def test_a_same_size_edit_with_its_mtime_put_back_is_seen(either):
    either.save("a", "old\n")
    later()
    either.prompt()
    either.bash("touch -r a .git/stamp; echo new > a; touch -r .git/stamp a")

    assert listed(either) == [["a"]]


def test_our_own_undo_inside_a_command_is_not_the_agents_change(either):
    either.save("src/a", "a\n")
    either.prompt()
    either.bash("rm -r src")
    either.bash(f"{shlex.join(processes.own_command('1'))}; echo b > b")

    assert either.read("src/a") == "a\n"
    assert listed(either) == [["src/a"], ["b"]]


def test_our_own_tool_is_not_recorded_but_a_server_with_a_similar_name_is(either):
    either.save("a", "a\n")
    either.prompt()
    with either.call("mcp__plugin_agent-undo_undo2__undo", {"ref": "1"}):
        either.save("a", "theirs\n")
    with either.call("mcp__plugin_agent-undo_undo__undo", {"ref": "1"}):
        assert either.run("1", is_claude=True).status == 0

    assert [entry["tool"] for entry in entries(either)] == ["mcp__plugin_agent-undo_undo2__undo"]


def test_an_ignored_file_returns_after_git_clean_and_an_ignored_folder_is_named(either):
    either.save(".gitignore", ".env\nbuild/\n")
    commit(either)
    either.save(".env", "KEY=1\n")
    either.save("build/out", "out\n")
    either.prompt()
    either.bash("git clean -fdx")
    said = either.run("1")

    assert either.read(".env") == "KEY=1\n"
    assert (said.status, "build" in said.text, "an ignored folder" in said.text) == (1, True, True)


def test_an_ignored_folder_is_never_listed(either, monkeypatch):
    either.save(".gitignore", "node_modules/\n")
    either.save("node_modules/left-pad/index.js", "pad\n")
    visited, real = set(), scanner.Scanner._list
    monkeypatch.setattr(scanner.Scanner, "_list", lambda self, path: visited.add(path) or real(self, path))
    either.prompt()
    either.bash("echo 1 >> node_modules/left-pad/index.js")

    assert (visited, entries(either)) == ({""}, [])


def test_a_folder_under_no_version_control_skips_the_usual_clutter(make_play):
    play = make_play(git=False)
    play.bash("mkdir node_modules src; echo 1 > node_modules/a; echo 2 > src/a")

    assert listed(play) == [["src/a"]]


def test_logs_are_folded_in_the_list(either):
    either.save(".gitignore", "*.log\n")
    either.prompt()
    either.bash("for name in a debug; do echo 1 > $name.log; done; echo 2 > b")

    assert "debug.log" not in either.run().text
    assert "2 ignored files" in either.run().text


def test_files_in_a_folder_that_is_no_longer_ignored_were_not_created(either):
    either.save(".gitignore", "build/\n")
    either.save("build/deep/out", "out\n")
    either.prompt()
    either.bash("rm .gitignore")
    either.bash("rm build/deep/out")

    assert listed(either) == [[".gitignore"], ["build/deep/out"]]
    assert either.run("2").status == 0


def test_a_folder_that_becomes_ignored_was_not_deleted_and_stays_covered(either):
    either.save("gen/a", "a\n")
    either.prompt()
    either.bash("echo gen/ > .gitignore")
    either.bash("rm gen/a")

    assert listed(either) == [[".gitignore"], ["gen/a"]]
    assert either.run("2").status == 0


def test_a_tracked_file_is_covered_whatever_the_rules_say(either):
    either.save(".gitignore", "vendor/\n*.dat\n")
    either.save("vendor/deep/kept", "kept\n")
    either.save("big.dat", "x" * 300_000)
    either.sh("git add -f vendor big.dat")
    before = either.tree()
    either.prompt()
    either.bash("rm -r vendor big.dat")

    assert either.run("1").status == 0
    assert either.tree() == before


def test_the_users_own_ignore_files_count_as_soon_as_they_change(either, home):
    (home / "ignores").write_text("global/\n")
    either.sh("git config --global core.excludesFile '~/ignores'")
    either.prompt()
    either.bash("mkdir global; echo 1 > global/a; echo 1 > a")
    either.bash("echo /local/ >> .git/info/exclude; mkdir local; echo 1 > local/a")

    assert listed(either) == [["a"]]


def test_include_reaches_into_an_ignored_folder_and_exclude_keeps_out(either):
    either.settings(include=["build/gen/*.c"], exclude=["data/", "*.db"])
    either.save(".gitignore", "build/\n")
    for name in ("build/gen/a.c", "build/obj/a.o", "data/rows", "app.db"):
        either.save(name, "x" * 300_000)
    either.prompt()
    either.bash("for name in build/*/* data/rows app.db; do echo 1 >> $name; done")

    unrecorded = {part["path"]: part["unrecorded"] for part in either.parts()}
    assert unrecorded == {"app.db": coverage.EXCLUDED, "build/gen/a.c": ""}


def test_a_pipe_named_gitignore_holds_nothing_up(either):
    either.save("src/a", "a\n")
    os.mkfifo(either.root / "src/.gitignore")
    either.prompt()
    either.bash("echo 1 >> src/a")

    assert (listed(either), gaps(either)) == ([["src/a"]], [""])


def test_a_folder_that_a_link_replaced_is_recorded_as_gone(either):
    either.save(".gitignore", "*.log\n")
    either.save("src/a", "a\n")
    either.prompt()
    either.edit("src/a", "a", "b")
    either.save("run.log", "log\n")
    either.bash("rm -r src run.log; ln -s .git src")

    assert listed(either)[1] == ["run.log", "src", "src/a"]


def test_an_edit_outside_the_project_or_in_an_ignored_folder_is_undone(either, home):
    (home / "notes").write_text("old\n")
    either.save(".gitignore", "node_modules/\n")
    either.save("node_modules/a.js", "old\n")
    either.prompt()
    either.edit(home / "notes", "old", "new")
    either.edit("node_modules/a.js", "old", "new")

    assert listed(either) == [[str(home / "notes")], ["node_modules/a.js"]]
    assert either.run("1 2").status == 0
    assert (either.read(home / "notes"), either.read("node_modules/a.js")) == ("old\n", "old\n")


def test_an_edit_under_git_is_listed_as_not_recorded(either):
    either.prompt()
    either.edit(".git/HEAD", "main", "other")

    assert (listed(either), gaps(either)) == ([[]], [handlers.UNDER_VERSION_CONTROL])


def test_a_file_has_one_name_through_any_link(make_play, home):
    real = make_play()
    real.save("src/a", numbered(20))
    (home / "link").symlink_to(real.root)
    (real.root / "alias").symlink_to("src")
    play = make_play(home / "link")
    play.edit("alias/a", "number 1\n", "one\n")
    play.bash("perl -pi -e s/number.20/twenty/ src/a")

    assert listed(play) == [["src/a"], ["src/a"]]
    assert play.run("1 2").status == 0
    assert real.read("src/a") == numbered(20)


@pytest.mark.parametrize("how", ["settings", "cwd"])
def test_an_added_directory_is_covered(either, home, how):
    added = home / "library"
    either.save(added / "a", "a\n")
    if how == "settings":
        either.save(".claude/settings.json", '{"permissions": {"additionalDirectories": ["~/library"]}}')
    either.hook("SessionStart", source="startup")
    either.bash(f"rm {added}/a", cwd=str(added if how == "cwd" else either.root))

    assert listed(either) == [[f"{added}/a"]]
    assert either.run("1").status == 0
    assert (added / "a").read_text() == "a\n"


def test_an_added_directory_is_let_go_once_no_session_has_it(play, make_play, home):
    play.save(home / "library/a", "a\n")
    play.bash("ls", cwd=str(home / "library"))
    (second := make_play()).hook("SessionStart", source="startup")
    play.save("append", f"echo 1 >> {home}/library/a")
    play.bash("sh append")
    for each in (play, second):
        each.hook("SessionEnd", reason="other")
    (third := make_play()).hook("SessionStart", source="startup")
    third.bash("sh append")

    assert (listed(play), listed(third)) == ([[f"{home}/library/a"]], [])


def test_an_added_directory_above_the_project_lists_no_file_twice(make_play, home):
    play = make_play(home / "work/project")
    play.save("a", "a\n")
    play.bash("echo 1 >> a; echo 2 > ../b", cwd=str(home / "work"))

    assert listed(play) == [[f"{home}/work/b", "a"]]


def test_recording_goes_on_while_the_user_commits(either):
    either.save("a", "0\n")
    commit(either)
    either.prompt()
    failures, done = [], threading.Event()

    def keep_committing():
        while not done.is_set():
            failures.append(either.sh("git commit -qam more --allow-empty 2>&1", check=False))

    thread = threading.Thread(target=keep_committing)
    thread.start()
    try:
        for number in range(8):
            either.bash(f"echo {number} >> a")
    finally:
        done.set()
        thread.join()

    assert listed(either) == [["a"]] * 8
    assert set(failures) == {b""}
