"""What the tests of losses ask of a project and its store."""

import os
import random

from agent_undo.store.objects import Damaged, name_of
from tests.record.staging import project_of

MIB = 1 << 20


def noise(size, seed=0):
    return random.Random(seed).randbytes(int(size))


def git_state(play):
    """All that a user would look at."""
    questions = (
        "status --porcelain=v2 --branch",
        "for-each-ref",
        "stash list --format='%H %gs'",
        "worktree list --porcelain",
        "ls-files --stage",
    )
    return [play.sh(f"git --no-optional-locks {question}").decode() for question in questions]


def is_sound(play):
    return play.sh("git fsck --full --no-dangling 2>&1") == b""


def done(play, command):
    said = play.run(command)
    assert said.status == 0, said.text
    return said.text


def refused(play, command):
    said = play.run(command)
    assert said.status == 1, said.text
    return said.text


def paths(play):
    """Each entry's paths, oldest first."""
    return [
        [part["path"] for part in entry["parts"]] for entry in reversed(play.json("list --all")["entries"])
    ]


def is_stored(play, data):
    project = project_of(play)
    try:
        project.objects.check(name_of(data))
    except Damaged:
        return False
    finally:
        project.close()
    return True


def store_size(play):
    return sum(path.lstat().st_size for path in project_of(play).folder.rglob("*") if not path.is_dir())


def make_sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, size)
