"""Undo cases whose right answers are known by construction.

for case in generate(standard_library(), count=3000, seed=1):
    case.judge(undo(case.versions[1:], case.wanted))  # bytes, or None to refuse
"""

import random
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.answer import answer
from tests.benchmarks.story import CHANGES, Retry, Story, texts

KINDS = (*CHANGES, "mixed")
LARGEST_FILE = 30_000  # bytes; working out an answer takes quadratic time


@dataclass
class Case:
    name: str  # Generator(paths).case(name) rebuilds it
    path: str
    kind: str  # one of KINDS
    shape: str  # replace, insert, delete, multi (all hunks) or one-of-multi
    changes: list  # [(change, "user" or "agent")], oldest first
    versions: list  # bytes: before the edit, after it, later known versions, current
    by_agent: list  # by_agent[i]: versions[i] -> versions[i + 1] is a recorded edit
    hunks: list  # to undo: (start, end, old line texts), 0-based in versions[1]
    wanted: bytes  # versions[1] with those hunks undone
    expect: str  # exact: must give accept[0]. either: refuse or give one of accept.
    accept: list  # refuse: must refuse. open: the bytes allow another history.

    def judge(self, result):
        """'correct', 'refused', 'wrong', or 'unscored' (open, and not what happened)."""
        if result is None or result == self.versions[-1]:
            return "refused"
        if result in self.accept:
            return "correct"
        return "unscored" if self.expect == "open" else "wrong"


class Generator:
    def __init__(self, paths):
        # latin-1 keeps every byte, and lines end at LF only.
        self.files = {str(p): Path(p).read_bytes().decode("latin-1") for p in sorted(paths)}
        self.files = {p: s for p, s in self.files.items() if s.count("\n") >= 30 and "\0" not in s}
        self.groups, self.donors = {}, {}
        for path, source in self.files.items():
            self.groups.setdefault(Path(path).suffix, []).append(path)
            self.donors.setdefault(Path(path).suffix, []).append(source.replace("\r\n", "\n").split("\n"))
        if not self.files:
            raise ValueError("no text file of 30 lines or more")

    def case(self, name):
        """The case called KIND/SEED/NUMBER; the same files always give the same case."""
        rng = random.Random(name)
        for _ in range(1000):
            try:
                return self.attempt(rng, name, name.split("/")[0])
            except Retry:
                pass
        raise ValueError(f"these files have no room for {name}")

    def attempt(self, rng, name, kind):
        suffix = rng.choice(sorted(self.groups))  # each file type is equally likely
        path = rng.choice(self.groups[suffix])
        story = Story(rng, self.files[path], self.donors[suffix])
        shape = rng.choice(["replace"] * 3 + ["insert"] * 2 + ["delete", "multi", "one-of-multi"])
        story.edit(shape, twin=kind == "decoy" or rng.random() < 0.2)
        docs, by_agent = [list(story.doc)], [True]
        earlier = [story.undone(story.old), story.undone(story.targets)]
        versions = [story.encode(earlier[0]), story.encode(texts(story.doc))]
        wanted = story.encode(earlier[1])
        hunks = [(*story.place(story.doc, h), story.old[h]) for h in story.targets]

        plan = [rng.choice(["far", "far", "above"]) for _ in range(rng.randint(1, 5))]
        if kind == "mixed":
            plan = [
                rng.choice([c for c in CHANGES if c != "restored"] + ["adjacent", "near", "copy"])
                for _ in range(rng.randint(2, 5))
            ]
        elif kind == "far":
            plan = ["far"] * len(plan)
        elif kind == "restored":
            plan = ["rewrite", *plan[:3], "restored"]
        else:
            plan[rng.randrange(len(plan))] = kind
        changes = [(change, "agent" if rng.random() < 0.4 else "user") for change in plan]
        for change, who in changes:
            getattr(story, change)()
            if who == "user" and not by_agent[-1]:  # nobody saw the file between the two
                del docs[-1], versions[-1], by_agent[-1]
            docs.append(list(story.doc))
            versions.append(story.encode(texts(story.doc)))
            by_agent.append(who == "agent")
        if not story.closed and any(lines[-1:] in ([], [""]) for lines in [*earlier, *map(texts, docs)]):
            raise Retry  # a last line with no text and no newline is no line
        return Case(name, path, kind, shape, changes, versions, by_agent, hunks, wanted, *answer(story, docs))


def generate(paths, count=3000, seed=1, kinds=KINDS):
    generator = Generator(paths)
    for i in range(count):
        yield generator.case(f"{kinds[i % len(kinds)]}/{seed}/{i}")


def standard_library():
    """Real text that every machine has: the running Python's own modules, less its tests."""
    root = Path(sysconfig.get_path("stdlib"))
    skipped = {"site-packages", "dist-packages", "test", "encodings"}
    packages = [path for path in root.iterdir() if path.is_dir() and path.name not in skipped]
    paths = [*root.glob("*.py"), *(path for package in packages for path in package.glob("*.py"))]
    return [path for path in paths if path.stat().st_size <= LARGEST_FILE]
