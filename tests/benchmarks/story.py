"""One file, one agent edit, and the changes that follow. Every line carries an identity."""

import re
from collections import Counter, namedtuple
from itertools import accumulate, count

CHANGES = (
    "far",
    "near",
    "adjacent",
    "above",
    "copy",
    "move",
    "decoy",
    "rewrite",
    "delete",
    "overwrite",
    "restored",
    "crlf",
    "reindent",
)

# text None marks the seam a deletion left; hunk is set on what the target edit wrote;
# copy_of is the id of the line this one was pasted from.
Line = namedtuple("Line", "id text hunk copy_of", defaults=(None, None))


class Retry(Exception):
    """The dice chose something this file has no room for."""


def visible(doc):
    return [line for line in doc if line.text is not None]


def texts(doc):
    return [line.text for line in visible(doc)]


def lcs_row(a, b):
    """row[j] is the length of the longest common subsequence of a and b[:j]."""
    masks, full = {}, (1 << len(b)) - 1
    for j, text in enumerate(b):
        masks[text] = masks.get(text, 0) | 1 << j
    v = full
    for text in a:
        u = v & masks.get(text, 0)
        v = ((v + u) | (v - u)) & full
    return [0, *accumulate(bit == "0" for bit in bin(v | full + 1)[:2:-1])]


class Story:
    """One file, one agent edit, and what happened next."""

    def __init__(self, rng, source, donors):
        self.rng, self.donors, self.ids = rng, donors, count()
        self.eol = "\r\n" if "\r\n" in source else "\n"
        self.closed = source.endswith("\n") and rng.random() > 0.05
        self.source = source.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self.often = Counter(self.source)
        self.words = re.findall(r"[A-Za-z_]{3,}", source) or ["word"]
        self.doc = self.lines(self.source)
        self.old, self.new = {}, {}  # hunk -> texts it removed, Lines it wrote
        self.stale = None  # self.old before any re-indent
        self.moved = False

    def lines(self, strings, hunk=None):
        return [Line(next(self.ids), text, hunk) for text in strings]

    def encode(self, strings):
        return (self.eol.join(strings) + self.eol * self.closed).encode("latin-1")

    def material(self, most=6):
        """Real lines: a common one, a run from this file, or a run from a similar file."""
        rng, roll = self.rng, self.rng.random()
        if roll < 0.2:
            return [rng.choice(self.often.most_common(6))[0]]
        pool = self.source if roll < 0.4 else rng.choice(self.donors)
        at = rng.randrange(len(pool))
        return pool[at : at + rng.randint(1, most)]

    def tweak(self, text):
        words = list(re.finditer(r"\w+", text, re.ASCII))
        if not words:
            return text + " " + self.rng.choice(self.words)
        m = self.rng.choice(words)
        word = self.rng.choice(self.words)
        return text[: m.start()] + word + "_" * (word == m.group()) + text[m.end() :]

    # The agent's edit

    def edit(self, shape, twin):
        rng, size = self.rng, len(self.doc)
        repeated = [i for i, text in enumerate(self.source) if self.often[text] > 1]
        at = rng.choice(repeated) if repeated and rng.random() < 0.3 else rng.randrange(size)
        at = rng.choice([0, size - 1]) if rng.random() < 0.04 else at
        for h in range(rng.randint(2, 3) if "multi" in shape else 1):
            op = rng.choice(["replace", "insert", "delete"]) if "multi" in shape else shape
            if at >= len(self.doc):
                raise Retry
            old = [] if op == "insert" else texts(self.doc[at : at + rng.choice([1, 1, 2, 3, 5])])
            new = [] if op == "delete" else self.material()
            if op == "replace" and rng.random() < 0.5:
                new = [self.tweak(text) for text in old]
            self.old[h], self.new[h] = old, self.lines(new or [None], h)
            self.doc[at : at + len(old)] = self.new[h]
            at += len(self.new[h]) + rng.choice([1, 2, 5, 12, 30])
        self.targets = [rng.choice(list(self.old))] if shape == "one-of-multi" else list(self.old)
        self.focus = rng.choice(self.targets)
        self.margin = rng.choice([0, 1, 3, 3, 5])
        if twin:  # a look-alike that was there all along
            self.copy()
        if not all(self.place(self.doc, h) for h in self.old):
            raise Retry
        before, after = self.undone(self.old), texts(self.doc)
        kept = len(after) - sum(len(visible(new)) for new in self.new.values())
        if lcs_row(before, after)[-1] != kept:
            raise Retry  # the edit must be a shortest diff of its own bytes

    def undone(self, hunks, old=None, seams=None):
        """The file's lines with these hunks undone, read off the identities."""
        out, left, seams = [], {h: (old or self.old)[h] for h in hunks}, seams or {}
        for i, line in enumerate([*self.doc, Line(-1, None)]):
            for h in [h for h in left if seams.get(h) == i or (h not in seams and line.hunk == h)]:
                out += left.pop(h)
            if line.text is not None and line.hunk not in hunks:
                out.append(line.text)
        return out

    # Later changes, one method for each of CHANGES

    def span(self, margin=0):
        at = [i for i, line in enumerate(self.doc) if line.hunk == self.focus]
        if not at:
            raise Retry
        if margin is None:  # a seam can only be copied or moved with its sides
            margin = max(self.margin, self.doc[at[0]].text is None)
        return max(0, at[0] - margin), min(len(self.doc), at[-1] + 1 + margin)

    def spot(self, lo=0, hi=None, clear=1):
        """A place in lo..hi at least `clear` lines from everything the edit wrote."""
        marks = [i for i, line in enumerate(self.doc) if line.hunk is not None]
        for _ in range(30):
            at = self.rng.randint(max(lo, 0), len(self.doc) if hi is None else hi)
            if at <= len(self.doc) and all(at <= i - clear or at > i + clear for i in marks):
                return at
        raise Retry

    def splice(self, lo, hi, new):
        seams = [line for line in self.doc[lo:hi] if line.text is None]
        self.doc[lo:hi] = seams + self.lines(new)

    def retype(self, i):
        if self.doc[i].text is None:
            raise Retry
        self.doc[i] = self.doc[i]._replace(text=self.tweak(self.doc[i].text))

    def change(self, at, upward=False):
        op = self.rng.choice(["insert", "delete", "retype", "replace"])
        n = 0 if op == "insert" else self.rng.randint(1, 3)
        lo, hi = (at - n, at) if upward else (at, at + n)
        if lo < 0 or hi > len(self.doc) or any(x.hunk is not None for x in self.doc[lo:hi]):
            raise Retry
        if op == "retype":
            for i in range(lo, hi):
                self.retype(i)
        else:
            self.splice(lo, hi, [] if op == "delete" else self.material())

    def beside(self, gap):
        lo, hi = self.span()
        for upward in self.rng.choice([[False], [True], [False], [True], [False, True]]):
            self.change(lo - gap if upward else hi + gap, upward)

    def far(self):
        self.change(self.spot(clear=10))

    def near(self):
        self.beside(self.rng.randint(1, 3))

    def adjacent(self):
        self.beside(0)

    def above(self):
        at = self.spot(hi=self.span()[0], clear=4)
        self.splice(at, at, self.material(30))

    def elsewhere(self, lo, hi):
        close = self.rng.random() < 0.4
        at = self.spot(lo - 12, hi + 12, clear=0) if close else self.spot()
        if lo < at < hi:
            raise Retry
        return at

    def copy(self):
        lo, hi = self.span(None)
        at = self.elsewhere(lo, hi)
        self.doc[at:at] = [Line(next(self.ids), x.text, None, x.id) for x in visible(self.doc[lo:hi])]

    def move(self):
        lo, hi = self.span(None)
        at, doc = self.elsewhere(lo, hi), self.doc
        if at in (lo, hi):
            raise Retry
        p, q, r = sorted([at, lo, hi])
        doc[p:r], self.moved = doc[q:r] + doc[p:q], True

    def decoy(self):
        self.splice(*self.span(None), [])

    def rewrite(self):
        self.retype(self.rng.randrange(*self.span()))

    def delete(self):
        lo, hi = self.span(self.rng.choice([0, 0, 2]))
        lo = self.rng.choice([lo, self.rng.randrange(*self.span())])
        if not visible(self.doc[lo:hi]):
            raise Retry
        self.splice(lo, hi, [])

    def overwrite(self):
        self.splice(*self.span(self.rng.randint(1, 6)), self.material(20))

    def restored(self):
        """Second half of a pair: puts back what an earlier rewrite changed."""
        first = {line.id: line for line in self.new[self.focus]}
        self.doc = [first.get(line.id, line) for line in self.doc]

    def crlf(self):
        if self.eol == "\r\n":
            raise Retry
        self.eol = "\r\n"

    def reindent(self):
        if self.rng.random() < 0.5:  # the whole file, twice as deep
            (lo, hi), shift = (0, len(self.doc)), lambda t: re.sub(r"^[ \t]+(?=\S)", r"\g<0>\g<0>", t)
        else:  # the surrounding lines, one level in
            (lo, hi), shift = self.span(self.rng.randint(2, 10)), lambda t: "    " * bool(t) + t
        inside = {line.hunk for line in self.doc[lo:hi]}
        self.stale = self.stale or self.old
        self.old = {h: [shift(t) for t in old] if h in inside else old for h, old in self.old.items()}
        self.doc[lo:hi] = [x._replace(text=x.text and shift(x.text)) for x in self.doc[lo:hi]]

    # Finding the edit again

    def key(self, text):
        return text.lstrip() if self.stale and text else text

    def place(self, doc, h):
        """The hunk's (start, end) among doc's visible lines, or None if it was damaged."""
        want = [(x.id, self.key(x.text)) for x in self.new[h]]
        at = next((i for i, x in enumerate(doc) if x.id == want[0][0]), 0)
        if [(x.id, self.key(x.text)) for x in doc[at : at + len(want)]] != want:
            return None
        start = len(visible(doc[:at]))
        return start, start + len(visible(self.new[h]))
