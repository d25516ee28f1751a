"""Reads the right result of an undo off the identities of a story's lines. No merge tool is asked."""

from itertools import product

from tests.benchmarks.story import lcs_row, texts, visible


def readings(a, b, lo, hi):
    """Where the shortest diffs of a -> b put a[lo:hi]. Used only to excuse a tool."""
    head, tail = lcs_row(a[:lo], b), lcs_row(a[hi:][::-1], b[::-1])[::-1]
    best, n = lcs_row(a, b)[-1], hi - lo
    return {
        j for j in range(len(b) - n + 1) if head[j] + n + tail[j + n] == best and b[j : j + n] == a[lo:hi]
    }


def droppable(a, b, lo, hi):
    """Whether some shortest diff of a -> b says that a line of a[lo:hi] went away."""
    best = lcs_row(a, b)[-1]
    return any(lcs_row(a[:i] + a[i + 1 :], b)[-1] == best for i in range(lo, hi))


def stretch(story, doc, h, known):
    """Places in doc where a seam may equally be: anywhere among new lines beside it."""
    lo = hi = next(i for i, x in enumerate(doc) if x.hunk == h)
    while lo and (doc[lo - 1].id not in known or doc[lo - 1].text is None):
        lo -= 1
    while hi < len(doc) and (doc[hi].id not in known or doc[hi].text is None):
        hi += 1
    return range(lo, hi + 1)


def around(story, doc, h):
    """The hunk's lines with one line on each side."""
    at = story.place(doc, h)
    return at and ([None, *visible(doc), None])[at[0] : at[1] + 2]


def own_doubt(story, after, h):
    """Whether a later change hit lines that the edit's own diff could slide over."""
    (lo, hi), lines = story.place(after, h), visible(after)
    mine, old = texts(story.new[h]), (story.stale or story.old)[h]
    body, up, down = mine + old, 0, 0
    same = (lambda t, i: t in body) if mine and old else (lambda t, i: t == body[i % len(body)])
    while lo - up and same(lines[lo - up - 1].text, -up - 1):
        up += 1
    while hi + down < len(lines) and same(lines[hi + down].text, down):
        down += 1
    now = [(x.id, story.key(x.text)) for x in visible(story.doc)]

    def stands(part):
        part = [(x.id, story.key(x.text)) for x in part]
        return not part or (part[0] in now and now[now.index(part[0]) :][: len(part)] == part)

    core = lines[lo + down : max(hi - up, 0)]
    return up + down > 0 and stands(core) and not stands(lines[lo - up : hi + down])


def later_doubt(story, docs, h):
    """'open' if an equally short history puts the hunk elsewhere, 'either' if it may be gone."""
    doubt, last, known = None, docs[0], {x.id for x in docs[0]}
    for doc in docs[1:]:
        (lo, hi), now = story.place(last, h), story.place(doc, h)
        a, b = ([story.key(t) for t in texts(d)] for d in (last, doc))
        if lo < hi:
            if readings(a, b, lo, hi) - {now and now[0]}:
                return "open"
            if now and droppable(a, b, lo, hi):
                doubt = "either"
        else:
            fair = {len(visible(doc[:i])) for i in stretch(story, doc, h, known)}
            seams = {j + 1 for j in readings(a, b, lo - 1, lo)} if lo else set()
            if (seams | (readings(a, b, lo, lo + 1) if lo < len(a) else set())) - fair:
                return "open"
        ids = {x.id for x in around(story, last, h) if x and (lo == hi or x.hunk == h)}
        copied = any(x.copy_of in ids and x.id not in known for x in doc)
        if copied and (story.moved or not ids & {x.id for x in doc}):
            return "open"  # the original left its place: the copy may be "the move"
        last = doc if now else last
    return doubt


def answer(story, docs):
    """What is expected, and the results to accept. A hunk that only gained blank lines may go with them."""
    expect, accept = answer_by_lines(story, docs)
    doc, known = story.doc, {x.id for x in docs[0]}
    own = [[i for i, x in enumerate(doc) if x.hunk == h] for h in story.targets]
    inside = {i for places in own if places for i in range(places[0], places[-1])}
    spacing = {
        i for i in inside if doc[i].id not in known and doc[i].text is not None and not doc[i].text.strip()
    }
    if expect != "refuse" or not spacing:
        return expect, accept
    story.doc = [x for i, x in enumerate(doc) if i not in spacing]
    expect, accept = answer_by_lines(story, [*docs[:-1], story.doc])
    story.doc = doc
    return "either" if expect == "exact" else expect, accept


def answer_by_lines(story, docs):
    after, doubts, seams, gone = docs[0], {"either"} if story.moved else set(), {}, False
    known = {x.id for x in after}
    for h in story.targets:
        doubts |= {later_doubt(story, docs, h), "open" if own_doubt(story, after, h) else None}
        was, now = around(story, after, h), around(story, story.doc, h)
        if not now:  # removing what is left of a plain insertion is harmless
            doubts.add("either")
            gone |= bool(story.old[h]) or any(x.hunk == h and x not in after for x in story.doc)
        elif len(was) == 2:
            seams[h] = stretch(story, story.doc, h, known)
            if len(seams[h]) > 2 or not {x.id for x in was if x} & {x.id for x in now if x}:
                doubts.add("either")
            if story.moved and None in was:  # it may belong to the file's edge instead
                doubts.add("open")
        if story.stale and (was != now or story.stale[h] != story.old[h]):
            doubts.add("either")
    olds = [story.old]
    if story.stale:  # old indentation is fair where nothing beside it moved
        olds.append(
            {
                h: (story.stale if around(story, after, h) == around(story, story.doc, h) else story.old)[h]
                for h in story.targets
            }
        )
    results = [story.undone(story.targets)] + [
        story.undone(story.targets, old, dict(zip(seams, places)))
        for old in olds
        for places in product(*seams.values())
    ]
    accept = [] if gone else list(dict.fromkeys(map(story.encode, results)))
    accept = [data for data in accept if data != story.encode(texts(story.doc))]
    if "open" in doubts:
        return "open", accept
    return "refuse" if not accept else "either" if "either" in doubts else "exact", accept
