"""`agent-undo fork` on a 100 MB transcript: `python -m tests.benchmarks.fork`.

Each time is the best of three runs. All turns but the last are kept, which is the most work.
"""

import sys

from tests.benchmarks.meter import once, row, scratch_projects
from tests.claude.conversation import Conversation, new_id

SIZE = 100_000_000
LINE = 'print("caf\N{LATIN SMALL LETTER E WITH ACUTE} \N{ROCKET}")  # one line of a source file\n'
SHAPES = {  # calls in a turn, and lines in each result
    "many small rows": (50, 1),
    "typical rows": (10, 100),
    "few huge rows": (1, 200_000),
    "one giant row": (1, 2_000_000),
}


def ask(play, chat):
    chat.ask("carry on")
    play.prompt_id = chat.prompt_id
    play.hook("UserPromptSubmit", prompt="carry on")


def converse(play, calls, lines):
    """The transcript, with a turn in the journal for each prompt."""
    chat = Conversation(play.transcript.parent / new_id())
    play.session, play.transcript = chat.id, chat.path
    while not chat.prompts or chat.path.stat().st_size < SIZE:
        ask(play, chat)
        for _ in range(calls):
            call_id = "toolu_" + new_id()[:24]
            chat.call(call_id)
            chat.result(call_id, LINE * lines)
        chat.reply("done")
    ask(play, chat)
    play.write("a.txt", "to be taken back\n")
    chat.reply("done")
    play.stop()
    return chat


def fork(play, chat):
    cost = once(play, f"fork t{len(chat.prompts) - 1} --session {chat.id}")
    [branch] = set(chat.path.parent.glob("*.jsonl")) - {chat.path}
    assert cost.status == 0 and branch.stat().st_size > 0.95 * SIZE and not play.tree()
    branch.unlink()
    assert play.run("redo").status == 0
    return cost


def main():
    results = []
    with scratch_projects() as new_play:
        for name, shape in SHAPES.items():
            play = new_play()
            chat = converse(play, *shape)
            cost = min(fork(play, chat) for _ in range(3))
            met = cost.seconds < 3 and cost.megabytes < 200
            results.append(row(f"{name}, {len(chat.prompts):,} turns", cost, "3 s, 200 MB", met))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
