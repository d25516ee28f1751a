"""Whole replies, as the user reads them."""

import re

from tests.play import numbered


def said(play, arguments=""):
    return re.sub(r"\d\d:\d\d:\d\d", "TIME", play.run(arguments).text)


def test_list_shows_edits_by_hunk_and_commands_by_file(either):
    either.save("src/a.py", numbered(30))
    either.save("src/b.py", "b\n")
    either.prompt()
    either.edit("src/a.py", "line number 14\n", "total = 0\ncount = 0\n")
    either.write("src/c.py", "c\n")
    either.bash("echo x > out.txt; sed -i~ 1d src/a.py; rm src/b.py */*~", agent_id="9f31c2d0aa")

    assert said(either, "3.3") == ("agent-undo: undid 3.3 in src/b.py. Changed your mind? /agent-undo redo")
    assert (
        said(either)
        == """\
t1 TIME > go
#1 TIME Edit src/a.py
   1.1 line 14: -1 +2  line number 14 → total = 0
#2 TIME Write src/c.py (new file)
#3 TIME Bash echo x > out.txt; sed -i~ 1d src/a.py; rm src/b.py */*~ (3 files) (subagent 9f31c2d0)
   3.1 new file out.txt
   3.2 changed src/a.py
       3.2.1 line 1: - line number 1
   3.3 deleted src/b.py  (undone)
Undo one: /agent-undo 3.2   all of #3: /agent-undo 3"""
    )


def test_a_refusal_names_the_change_in_the_way_and_what_to_type(play):
    play.save("a.py", numbered(9))
    play.prompt()
    play.edit("a.py", "line number 5", "first try")
    play.prompt()
    play.edit("a.py", "first try", "second try")

    assert (
        said(play, "1.1")
        == """\
agent-undo: cannot undo 1.1 in a.py: 2.1 changed these lines.
     before | line number 5
      after | first try
        now | second try  (line 5)
   Undo 2.1 (turn 2) as well: /agent-undo 1.1 --cascade
   Keep both, between conflict markers: /agent-undo 1.1 --markers
   Overwrite what is there now (redo returns it): /agent-undo 1.1 --force"""
    )
    assert (
        said(play, "1.1 --cascade") == "agent-undo: undid 1.1, 2 in a.py. Changed your mind? /agent-undo redo"
    )
    assert said(play, "redo") == "agent-undo: redid 1.1, 2 in a.py."


def test_the_timeline_says_where_the_code_stands(play):
    play.save("a.py", numbered(9))
    play.prompt("rename it")
    play.edit("a.py", "line number 5", "five")
    play.prompt("add notes")
    play.bash("mkdir docs; echo hi > docs/notes.md; rm a.py")

    assert (
        said(play, "goto t1")
        == """\
agent-undo: moved the code to t1 (2 files). Changed your mind? /agent-undo redo
   restored a.py
   removed  docs/notes.md"""
    )
    assert (
        said(play, "turns")
        == """\
t2 TIME add notes
   2 files, +1 -9: a.py, docs/notes.md (#2)  (undone)
t1 TIME rename it  <- the code is here
   1 file, +1 -1: a.py (#1)
t0 the session's start
Move the code: /agent-undo goto t0   and the conversation: /agent-undo rewind t0"""
    )


def test_a_dry_run_names_whole_files_and_cuts_long_diffs(play):
    play.save("gone.py", numbered(500))
    play.save("long.txt", numbered(50))
    play.prompt()
    play.bash("rm gone.py; seq 50 > long.txt")

    lines = said(play, "goto t0 --dry-run").split("\n")
    assert lines[0] == "agent-undo: would move the code to t0 (2 files). Nothing was changed."
    assert lines[3:7] == ["gone.py (new)", "long.txt", "@@ -1,50 +1,50 @@", "-1"]
    assert lines[-2:] == ["-29", "… 71 more lines"]


def test_new_files_that_stay_are_named_and_ignored_ones_are_counted(play):
    play.save(".gitignore", "*.log\n")
    play.save("a.py", "a\n")
    play.prompt()
    play.bash("echo b > a.py; for name in run.log z.txt NOTES.txt b.log; do echo $name > $name; done")

    assert (
        said(play, "1")
        == """\
agent-undo: undid 1.2 in a.py. Changed your mind? /agent-undo redo
The new files NOTES.txt, z.txt stay. To remove them: /agent-undo 1.1 1.5 --delete-created
2 new ignored files stay."""
    )
