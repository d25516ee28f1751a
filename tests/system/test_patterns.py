import random
import re
import subprocess

import pytest

from agent_undo.system.patterns import Patterns

NAMES = ["a", "b", "ab", "a.c", "B", "-", "]", "a b", "*", "!a", "#a", "1", "a ", "\\"]
PIECES = [
    *(
        "a",
        "b",
        ".c",
        "B",
        "/",
        "/",
        "/",
        "*",
        "*",
        "**",
        "**/",
        "/**",
        "***",
        "?",
        " ",
        "-",
        "]",
        "[",
        "!",
        "#",
    ),
    *("[ab]", "[!a]", "[^b]", "[a-c]", "[c-a]", "[]]", "[a-]", "[!]a]", r"[\]]", r"[a\-c]", "[[:alpha:]]"),
    *("[[:digit:]B]", "[[:bad:]]", "[a/]", r"\*", r"\!", r"\#", r"\ ", "\\", "\\\\"),
]


@pytest.mark.parametrize("seed", range(3))
def test_patterns_match_what_git_matches(play, seed):
    chance = random.Random(seed)
    folders = {"/".join(chance.choices(NAMES[:4], k=chance.randint(1, 3))) for _ in range(12)}
    for folder in folders:
        (play.root / folder).mkdir(parents=True, exist_ok=True)
    paths = sorted({f"{folder}/{name}".lstrip("/") for folder in ("", *folders) for name in NAMES})
    question = "".join(f"./{path}\0" for path in paths)
    matches = 0
    for _ in range(150):
        lines = ["".join(chance.choices(PIECES, k=chance.randint(1, 4))) for _ in range(chance.randint(1, 4))]
        lines = ["!" * (chance.random() < 0.2) + line for line in lines]
        # Versions of git differ on two stars in the middle of a name, before a slash or the end.
        lines = [line for line in lines if not re.search(r"[^/*]\*\*+(\\?/| *$)", line.removeprefix("!"))]
        play.save(".git/info/exclude", "\n".join(lines) + "\n")
        command = ["git", "-c", "core.ignoreCase=false", "check-ignore", "--no-index", "--stdin", "-z"]
        answer = subprocess.run(command, input=question, cwd=play.root, text=True, capture_output=True).stdout
        patterns = Patterns(lines)

        ours = {path for path in paths if patterns.match(path, (play.root / path).is_dir())}
        assert ours == {path[2:] for path in answer.split("\0") if path}, lines
        matches += bool(ours)
    assert matches > 30


@pytest.mark.parametrize(
    ("pattern", "folder", "reaches"),
    [
        ("build/gen/*.c", "build", True),
        ("build/gen/*.c", "build/gen", True),
        ("build/gen/*.c", "build/other", False),
        ("build/**/*.c", "build/deep/deeper", True),
        ("*.c", "build", False),
        ("**/*.c", "build", False),
        ("!build/a", "build", False),
    ],
)
def test_only_a_pattern_that_spells_the_way_reaches_into_a_folder(pattern, folder, reaches):
    assert Patterns([pattern]).reach_into(folder) == reaches
