"""What a command's words say that it may write."""

import os
import random

import pytest

from agent_undo.system.effects import effects_of
from agent_undo.system.shell import literal


def written(command):
    effects_of.cache_clear()
    return {os.path.normpath(literal(each)) for each in effects_of(command, "/p").written}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -rf -- -odd 'a b' c\\ d \"e f\"", {"/p/-odd", "/p/a b", "/p/c d", "/p/e f"}),
        ("echo a >o 2>>/e 2>&1 <in &>/dev/null", {"/p/o", "/e"}),
        ("(cd /; rm a); rm b # rm c", {"/a", "/p/b"}),
        ("cd /nowhere; rm a", {"/nowhere/a", "/p/a"}),
        ("D=/x; export E=$D/y; rm ${E}/z '$D'", {"/x/y/z", "/p/$D"}),
        ('rm ${UNSET:-/fallback} "$(pwd)/a"', {"/fallback", "/p/a"}),
        ("D='/a /b'; rm $D", {"/a /b", "/a", "/b"}),
        ("rm /x/{a,b}{1..2}", {"/x/a1", "/x/a2", "/x/b1", "/x/b2"}),
        ("if true; then sudo -n /bin/rm /a; fi", {"/a"}),
        ("cat > /a <<'END'\nrm /b\nEND\nrm /c", {"/a", "/c"}),
        ("sh <<END\nrm /b\nEND", {"/b"}),
        ('echo "$(rm /a)" `rm /b`', {"/a", "/b"}),
        ("rm /a \\\n /b\r\n", {"/a", "/b"}),
        ("git -C /r clean -fd", {"/r"}),
        ("pushd /; popd; rm a; cd /; cd /usr; cd -; rm b", {"/p/a", "/b"}),
        ("cd /usr && ls | xargs rm", {"/usr"}),
        ("cd /usr && find -delete", {"/usr"}),
        ('all=(/a /b); rm "${all[@]}"', {"/a", "/b"}),
        ('f=/d/a.txt; rm "${f%.txt}" "${f##*/}" "${f%/*}/b"', {"/d/a", "/p/a.txt", "/d/b"}),
        ("mv /a /b", set()),
        ("mv /a /b && rm /c", {"/a", "/c"}),
    ],
)
def test_words_lead_to_paths_as_in_a_shell(command, expected):
    assert written(command) == expected


@pytest.mark.parametrize(
    "command",
    [
        "ls -la ~ | wc -l",
        "git -C /x log -3; git stash list",
        "find / -name a",
        "sed -n 1p /a",
        "cd /x && cat a 2>&1",
    ],
)
def test_a_command_that_only_reads_is_known_as_such(command):
    assert effects_of(command, "/p").only_reads


@pytest.mark.parametrize(
    "command", ["git branch -D a", "find . -delete", "sed -Ei s/a/b/ a", "./run", "mkdir a"]
)
def test_any_other_is_not(command):
    assert not effects_of(command, "/p").only_reads


def test_any_text_is_read_without_a_fault():
    pieces = [
        *"\"'`\\$(){}[]<>|&;#~*=\n \0",
        "rm ",
        "cd ",
        "for a in ",
        "git ",
        "mv ",
        "<<",
        "$(",
        "sh -c ",
        "\ud800",
    ]
    pieces += ["a", "/", "..", "-t", "-C", "{a,b}", "eval "]
    chance = random.Random(1)
    for _ in range(3000):
        assert all(map(os.path.isabs, written("".join(chance.choices(pieces, k=12)))))
