"""Any bytes, any name and any kind of file come back exactly, and read properly."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.play import numbered
from tests.undo.checks import arrives, does, refuses, shape, suggestion, unprivileged

TEXT = "".join(f"\tcafé {number}\n" for number in range(1, 31))
FORMATS = {
    "tabs": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed endings": lambda text: text.replace("2\n", "2\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "odd separators": lambda text: text.replace(" 7", "\f\r\u2028 7").encode(),
}
# A Mac's disk takes only UTF-8 names.
UNPRINTABLE, AS_SHOWN = (
    ("caf\t", "caf\\t") if sys.platform == "darwin" else (os.fsdecode(b"caf\xe9"), "caf\\xe9")
)
NAMES = ["new\nline", "-rf", UNPRINTABLE, "n" * 255, 'a "b" \\c\t*', " ", "\u00e9"]


def applied(play, arguments, copy):
    """The project's files, as git makes them from an earlier copy and the patch."""
    patch = os.fsencode(play.run(f"{arguments} --patch").text)
    subprocess.run(["git", "apply"], input=patch, cwd=copy.root, check=True)
    return copy.tree()


@pytest.fixture
def copy_of(make_play):
    def copy(play, name="copy"):
        shutil.copytree(play.root, play.root.with_name(name), symlinks=True)
        return make_play(play.root.with_name(name))

    return copy


@pytest.mark.parametrize("encode", FORMATS.values(), ids=FORMATS)
def test_one_hunk_goes_in_any_format(play, copy_of, encode):
    first, last = TEXT.replace("café 1\n", "thé\n"), TEXT.replace("café 30", "fin")
    play.save("a.txt", encode(TEXT))
    copy = copy_of(play)
    play.prompt()
    play.write("a.txt", encode(first.replace("café 30", "fin")))
    assert "-\tcafé 1\n+\tthé\n" in play.run("show 1").text
    assert "1.1 line 1: café 1 → thé" in play.run().text
    assert applied(play, "show 1.2", copy)["a.txt"][0] == encode(last)

    def mine(text):
        return encode(text.replace("café 15", "à moi"))

    play.save("a.txt", mine(first.replace("café 30", "fin")))
    does(play, "1.2", {"a.txt": mine(first)})
    does(play, "1", {"a.txt": mine(TEXT)})
    does(play, "redo 1.2", {"a.txt": mine(last)})


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (b"a\nb\n", b"", "-a\n-b"),
        (b"", b"a\n", "+a"),
        (b"a", b"a\n", "-a\n\\ No newline at end of file\n+a"),
        (b"a\r\n", b"a\n", "-a\\r\n+a"),
        (b"-- a\n", b"++ b\n", "--- a\n+++ b"),
        (b"\0\1\2", b"\0\3", "(binary)"),
        (b"text\n", b"\0", "(binary)"),
        (b'{\n "cells": []\n}\n', b'{\n "cells": [1]\n}\n', '+ "cells": [1]'),
    ],
)
def test_the_exact_bytes_return(play, copy_of, old, new, shown):
    play.save("a.ipynb", old)
    copy = copy_of(play)
    play.prompt()
    play.write("a.ipynb", new)
    assert shown in play.run("show 1").text
    assert applied(play, "show 1", copy) == play.tree()
    does(play, "1", {"a.ipynb": old})
    does(play, "redo", {"a.ipynb": new})


def test_a_binary_that_changed_since_is_refused_until_forced(play):
    play.save("a.bin", b"\0old")
    play.prompt()
    play.write("a.bin", b"\0agent")
    play.save("a.bin", b"\0mine")
    does(play, suggestion(refuses(play, "1")), {"a.bin": b"\0old"})
    does(play, "redo", {"a.bin": b"\0mine"})


def test_any_name_works(play, copy_of):
    for name in NAMES:
        play.save(f"changed/{name}", "old\n")
        play.save(f"deleted/{name}", f"gone {name!a}\n")
    before, copies = shape(play), [copy_of(play, name) for name in ("one", "two")]
    play.prompt()
    with play.call("Bash", {"command": "tidy"}):
        shutil.rmtree(play.root / "deleted")
        for name in NAMES:
            play.save(f"changed/{name}", "new\n")
            play.save(name, "made\n")
    after = shape(play)
    assert "changed/new\\nline" in play.run("show 1").text
    assert f"changed/{AS_SHOWN}" in play.run("show 1 --stat").text
    assert applied(play, "show 1", copies[0]) == applied(play, "diff t0", copies[1]) == play.tree()
    arrives(play, "1 --delete-created", before)
    arrives(play, "redo", after)
    for name in NAMES[:4]:
        does(play, f'undo --file "changed/{name}"', {f"changed/{name}": "old\n"})


COMMANDS = {
    "mode": ("chmod 755 a.py", "mode 644 -> 755"),
    "mode and lines": ("chmod 755 a.py; echo more >> a.py", "mode 644 -> 755"),
    "folder's mode": ("chmod 700 lib", "lib (folder, mode 750 -> 700)"),
    "new link": ("ln -s nowhere dangling", "it points to nowhere"),
    "deleted link": ("rm link", "link (deleted, link, it pointed to a.py)"),
    "changed link": ("ln -sf lib/b.py link", "it points to lib/b.py"),
    "link for file": ("rm a.py; ln -s lib/b.py a.py", "it points to lib/b.py"),
    "file for link": ("rm link; echo text > link", "it pointed to a.py"),
    "link for folder": ("mv lib elsewhere; ln -s elsewhere lib", "lib/b.py -> elsewhere/b.py"),
    "folder for file": ("rm a.py; mkdir -p a.py/in; echo x > a.py/in/x; echo y > a.py/y", "a.py/in/x (new)"),
    "empty folder for file": ("rm a.py; mkdir a.py", "a.py"),
    "file for folder": ("rm -r lib; echo text > lib", "lib (new)"),
    "file for empty folder": ("rmdir empty; echo text > empty", "empty"),
    "file into its namesake folder": ("mv a.py x; mkdir a.py; mv x a.py/x", "a.py -> a.py/x (renamed)"),
    "deleted folders": ("rm -r lib empty", "empty (deleted, folder)"),
    "rename": ("mv a.py z.py", "a.py -> z.py (renamed)"),
    "renamed folder": ("mv lib src", "lib/deep/c.py -> src/deep/c.py"),
    "rename over another": ("mv a.py lib/b.py", "a.py -> lib/b.py"),
    "exchange": ("mv a.py x; mv lib/b.py a.py; mv x lib/b.py", "+b"),
    "empty files": ("rm lib/__init__.py; touch new.py", "new.py (new)"),
}


@pytest.fixture
def furnished(play):
    play.save("a.py", numbered(30))
    play.save("lib/b.py", "b\n")
    play.save("lib/deep/c.py", "c\n")
    play.save("lib/__init__.py", "")
    play.sh("ln -s a.py link; mkdir -m 711 empty; chmod 750 lib; chmod 700 lib/deep; chmod 644 a.py")
    play.prompt()
    return play


@pytest.mark.parametrize(("command", "shown"), COMMANDS.values(), ids=COMMANDS)
def test_every_kind_of_change_comes_back(furnished, copy_of, command, shown):
    play, before, copy = furnished, shape(furnished), copy_of(furnished)
    play.bash(command)
    after = shape(play)
    assert shown in play.run("show 1").text
    if play.tree() != copy.tree():
        assert applied(play, "show 1", copy) == play.tree()
    arrives(play, "1 --delete-created", before)
    arrives(play, "redo", after)
    arrives(play, "goto t0 --exact", before)
    assert len(play.json()["entries"]) == 1


@pytest.mark.parametrize("swap", ["folder for file", "file for folder"])
def test_a_swap_says_how_to_clear_the_way(furnished, swap):
    before = shape(furnished)
    furnished.bash(COMMANDS[swap][0])
    arrives(furnished, suggestion(refuses(furnished, "1", "Move that away")), before)


def test_a_folder_that_holds_the_users_file_is_not_swapped_away(furnished):
    furnished.bash(COMMANDS["folder for file"][0])
    furnished.save("a.py/mine", "mine\n")
    refuses(furnished, "goto t0 --force", "a folder stands there")


def test_later_edits_travel_with_a_rename(furnished):
    furnished.bash("mv lib src")
    furnished.edit("src/b.py", "b\n", "b\nagent\n")
    furnished.save("src/deep/c.py", "c\nmine\n")
    gone = dict.fromkeys(["src/b.py", "src/deep/c.py", "src/__init__.py"])
    does(
        furnished,
        "1",
        {**gone, "lib/b.py": "b\nagent\n", "lib/deep/c.py": "c\nmine\n", "lib/__init__.py": ""},
    )
    assert not (furnished.root / "src").exists()
    does(furnished, "2", {"lib/b.py": "b\n"})
    does(furnished, "redo", {"lib/b.py": "b\nagent\n"})
    does(furnished, "goto t0", {"lib/b.py": "b\n"})


def test_an_edit_is_undone_under_the_files_new_name(furnished):
    furnished.edit("a.py", "number 5\n", "five\n")
    furnished.bash("mv a.py y.py")
    furnished.change("y.py", "number 20", "mine")
    furnished.bash("mv y.py z.py")
    mine = numbered(30).replace("number 20", "mine")
    does(furnished, "1", {"z.py": mine})
    does(furnished, "2", {"z.py": None, "a.py": mine})
    does(furnished, "redo 1", {"a.py": mine.replace("number 5\n", "five\n")})


def test_what_happened_under_another_name_is_followed_and_named(furnished):
    furnished.edit("a.py", "number 5\n", "five\n")
    furnished.bash("mv a.py z.py")
    furnished.change("z.py", "number 6\n", "mine\n")
    furnished.edit("z.py", "five", "cinq")
    refuses(furnished, "1 2", "3.1 changed these lines")
    assert "moved    z.py -> a.py" in furnished.run("2").text
    said = refuses(furnished, "1", "3.1 changed these lines")
    does(furnished, suggestion(said), {"a.py": numbered(30).replace("number 6\n", "mine\n")})


def test_an_edit_is_not_looked_for_in_another_file_that_had_the_name(furnished):
    furnished.edit("lib/b.py", "b", "agent")
    furnished.bash("rm lib/b.py")
    furnished.save("lib/b.py", "agent\nmine\n")
    furnished.bash("mv lib/b.py mine.py")
    refuses(furnished, "1", "the file is gone")


def test_a_rename_never_lands_on_a_new_file(furnished):
    furnished.bash("mv a.py z.py")
    furnished.save("a.py", "mine\n")
    refuses(furnished, "1 --force", "there is a new a.py")
    does(furnished, "goto t0 --exact", {"a.py": numbered(30), "z.py": None})
    does(furnished, "redo", {"a.py": "mine\n", "z.py": numbered(30)})


def test_a_patch_of_a_turn_holds_its_successive_changes(furnished, copy_of):
    copy = copy_of(furnished)
    furnished.edit("a.py", "number 5\n", "five\n")
    furnished.edit("a.py", "five", "cinq")
    furnished.bash("mv a.py z.py")
    furnished.edit("z.py", "cinq", "fünf")
    furnished.write("a.py", "anew\n")
    assert applied(furnished, "show t1", copy) == furnished.tree()


def test_folders_that_a_turn_made_go_with_its_last_file(furnished):
    before = shape(furnished)
    furnished.write("pkg/sub/a.py", "a\n")
    furnished.write("pkg/sub/b.py", "b\n")
    furnished.write("pkg/c.py", "c\n")
    arrives(furnished, "goto t0", before)


def test_a_read_only_folder_comes_back_read_only_even_file_by_file(play):
    play.save("vendor/a", "a\n")
    play.save("vendor/in/b", "b\n")
    play.sh("chmod -R a-w vendor")
    before = shape(play)
    play.prompt()
    play.bash("chmod -R u+w vendor; rm -r vendor")
    after = shape(play)

    def there_and_back():
        arrives(play, "1", before)
        arrives(play, "redo", after)
        does(play, "1.1", {"vendor/a": "a\n"})
        arrives(play, "1.2", before)

    unprivileged(there_and_back)


@pytest.mark.parametrize(("old", "new"), [(555, 755), (755, 555)])
def test_a_folders_mode_and_its_files_return_together(play, old, new):
    play.save("d/a", "a\n")
    play.sh(f"chmod {old} d")
    before = shape(play)
    play.prompt()
    play.bash(f"echo more >> d/a; chmod {new} d")
    unprivileged(lambda: arrives(play, "1", before))
