import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from agent_undo.claude.branching import Prompt, cut_text, discard_branch, find_cut, write_branch
from agent_undo.errors import Fault, Refused
from tests.claude.conversation import Conversation, new_id


@pytest.fixture
def chat(tmp_path):
    return Conversation(tmp_path)


def cut(chat, keep):
    return find_cut(str(chat.path), chat.prompts, keep)


def branch(chat, keep, summary=None):
    return Path(write_branch(cut(chat, keep), new_id(), summary))


def words(text):
    text = text if isinstance(text, str) else text.read_text()
    return " ".join(re.findall(r"(?:\b|(?<=\\n))(?:ask|answer|out|summary)-\w+", text))


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def carry_on(chat, path):
    """The branch at `path` as a session that is being worked in."""
    child = Conversation(None, path)
    child.id, child.clock, child.prompts = path.stem, chat.clock, list(chat.prompts)
    child.leaf = [row["uuid"] for row in rows(path) if "uuid" in row][-1]
    return child


@pytest.mark.parametrize(
    ("keep", "kept", "next_prompt"),
    [(0, "", "ask-1"), (1, "ask-1 answer-1", "ask-2"), (2, "ask-1 answer-1 ask-2 answer-2", None)],
)
def test_the_branch_holds_the_kept_turns_and_no_trace_of_the_rest(chat, keep, kept, next_prompt):
    chat.turn(1)
    chat.turn(2)
    chat.note(type="ai-title", aiTitle="ask-2")
    chat.note(type="a-type-of-the-future", text="answer-2")
    assert words(branch(chat, keep)) == kept
    assert (cut(chat, keep).next_prompt, cut(chat, keep).is_empty) == (next_prompt, keep == 0)


def test_the_branch_is_a_private_session_of_its_own_and_the_old_one_is_untouched(chat):
    chat.note(type="permission-mode", permissionMode="acceptEdits")
    chat.turn(1)
    chat.turn(2)
    chat.note(type="permission-mode", permissionMode="plan")
    before = chat.path.read_bytes()
    path = branch(chat, 1)
    assert set(chat.path.parent.iterdir()) == {chat.path, path}
    assert path.stat().st_mode & 0o777 == 0o600
    assert {row["sessionId"] for row in rows(path)} == {path.stem}
    assert [row["permissionMode"] for row in rows(path) if "uuid" not in row] == ["plan"]
    assert chat.path.read_bytes() == before


def test_what_was_said_before_recording_began_is_kept(chat):
    chat.turn("same")
    chat.prompts.clear()
    chat.turn("same")
    assert words(branch(chat, 0)) == "ask-same answer-same"
    assert not cut(chat, 0).is_empty


def test_notifications_and_local_commands_belong_to_the_turn_before(chat):
    chat.turn(1)
    chat.user("<task-notification>out-job</task-notification>")
    chat.reply("answer-job")
    chat.user("<command-name>/agent-undo</command-name><command-args>out-undo</command-args>")
    chat.turn(2)
    assert words(branch(chat, 1)) == "ask-1 answer-1 out-job answer-job out-undo"


def test_both_results_of_parallel_calls_are_kept(chat):
    chat.ask("ask-1")
    first = chat.call("a")
    chat.call("b")
    chat.result("b", "out-b")
    chat.leaf = first
    chat.result("a", "out-a")
    chat.reply("answer-1")
    chat.turn(2)
    assert words(branch(chat, 1)) == "ask-1 out-b out-a answer-1"


@pytest.mark.parametrize(
    ("keep", "kept"),
    [(1, "ask-1 answer-1"), (2, "ask-1 answer-1 ask-2 answer-2"), (3, "ask-1 answer-1 ask-3 answer-3")],
)
def test_a_rewound_turn_is_only_kept_when_it_is_the_one_asked_for(chat, keep, kept):
    fork = chat.turn(1)
    chat.turn(2)
    chat.leaf = fork
    chat.turn(3)
    assert words(branch(chat, keep)) == kept


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        (1, "ask-1 answer-1"),
        (2, "ask-1 answer-1 ask-2 answer-2"),
        (3, "ask-1 answer-1 ask-2 answer-2 summary-12 ask-3 answer-3"),
    ],
)
def test_a_compaction_is_kept_only_if_a_kept_turn_follows_it(chat, keep, kept):
    chat.turn(1)
    chat.compact("summary-12", preserved=[chat.turn(2)])
    chat.turn(3)
    chat.turn(4)
    path = branch(chat, keep)
    assert words(path) == kept
    assert chat.id not in path.read_text()


def test_the_reply_that_the_client_makes_up_on_resume_does_not_keep_a_compaction(chat):
    chat.turn(1)
    chat.compact("summary-1")
    chat.row(message={"model": "<synthetic>", "content": []}, type="assistant")
    chat.turn(2)
    assert words(branch(chat, 1)) == "ask-1 answer-1"


def test_a_compaction_in_the_middle_of_a_turn_is_part_of_it(chat):
    chat.ask("ask-1")
    chat.compact("summary-1")
    chat.reply("answer-1")
    chat.turn(2)
    assert words(branch(chat, 1)) == "ask-1 summary-1 answer-1"


def test_a_summary_from_here_does_not_bring_the_cut_turn_back(chat):
    kept = chat.turn(1)
    chat.turn(2)
    chat.compact("summary-2", preserved=[kept], logical_parent=kept)
    chat.turn(3)
    assert words(branch(chat, 1)) == "ask-1 answer-1"
    assert words(branch(chat, 3)) == "ask-1 answer-1 summary-2 ask-3 answer-3"


def test_a_summary_up_to_here_keeps_the_rows_that_it_spared(chat):
    chat.turn(1)
    spared = [chat.ask("ask-2"), chat.reply("answer-2")]
    chat.compact("summary-1", preserved=spared, logical_parent="never-written")
    chat.turn(3)
    assert words(branch(chat, 3)) == "ask-1 answer-1 ask-2 answer-2 summary-1 ask-3 answer-3"


def test_a_queued_prompt_is_told_from_an_equal_one_in_whose_turn_it_arrived(chat):
    chat.ask("ask-again")
    chat.call("a")
    chat.queue("ask-again")
    chat.result("a", "out-a")
    chat.absorb("ask-again")
    chat.reply("answer-both")
    chat.turn("again")
    assert words(branch(chat, 1)) == "ask-again out-a"
    assert words(branch(chat, 2)) == "ask-again out-a ask-again answer-both"


def test_a_queued_prompt_can_become_a_row_of_its_own_much_later(chat):
    chat.ask("ask-1")
    chat.queue("ask-2")
    chat.clock += 600
    chat.reply("answer-1")
    chat.prompt_id = new_id()
    chat.user("ask-2")
    chat.reply("answer-2")
    assert words(branch(chat, 1)) == "ask-1 answer-1"


def test_a_queued_prompt_that_was_taken_back_is_passed_over(chat):
    chat.ask("ask-1")
    chat.queue("ask-3")
    chat.reply("answer-1")
    chat.turn(3)
    assert words(branch(chat, 1)) == "ask-1 answer-1"
    with pytest.raises(Refused, match="never sent"):
        cut(chat, 2)


def test_a_turn_that_was_overtaken_by_a_cut_one_is_refused(chat):
    chat.ask("ask-1")
    chat.queue("ask-2")
    chat.turn(3)
    chat.absorb("ask-2")
    with pytest.raises(Refused, match="after a later one"):
        cut(chat, 2)


def test_a_prompt_that_another_hook_blocked_is_a_turn_with_no_reply(chat):
    chat.turn(1)
    chat.row(type="system", content="blocked\n\nOriginal prompt: ask-2", preventContinuation=True)
    chat.prompts.append(Prompt(new_id(), "ask-2", chat.clock))
    assert words(branch(chat, 1)) == "ask-1 answer-1"
    assert cut(chat, 2).next_prompt is None


def test_turns_are_found_after_a_fork_replaced_their_ids(chat):
    for number in range(3):
        chat.ask("ask-same")
        chat.reply(f"answer-{number}")
    chat.prompts = [replace(prompt, id=new_id()) for prompt in chat.prompts]
    assert words(branch(chat, 2)) == "ask-same answer-0 ask-same answer-1"


COMMAND = "<command-message>fix</command-message>\n<command-name>/fix</command-name>"
IMAGE = {"type": "image", "source": {"data": "A" * 3_000_000}}


@pytest.mark.parametrize(
    ("typed", "content"),
    [
        pytest.param("/fix a\nb", f"{COMMAND}\n<command-args>a\nb</command-args>", id="command"),
        pytest.param("/fix", COMMAND, id="bare command"),
        pytest.param("see [Image #1]", [{"type": "text", "text": "see [Image #1]"}, IMAGE], id="image"),
        pytest.param("pasted \N{SNOWMAN}\n" * 200_000, None, id="long paste"),
    ],
)
def test_the_next_prompt_comes_back_as_it_was_typed(chat, typed, content):
    chat.turn(1)
    chat.ask(typed, content)
    assert cut(chat, 1).next_prompt == typed
    assert rows(branch(chat, 2))[-1]["message"]["content"] == (content or typed)


def test_a_row_that_was_written_before_its_parent_keeps_its_place_in_the_conversation(chat):
    chat.ask("ask-1")
    chat.row(type="attachment", attachment={"type": "skill_listing"})
    chat.call("a")
    chat.result("a", "out-a")
    chat.reply("answer-1")
    chat.turn(2)
    chat.compact("summary-2")
    chat.turn(3)
    turns = ["ask-1 out-a answer-1", "ask-2 answer-2", "summary-2 ask-3 answer-3"]
    lines = [line for line in chat.path.read_bytes().splitlines(True) if b"parentUuid" in line]
    for place, early in itertools.combinations(range(len(lines)), 2):
        shuffled = lines.copy()
        shuffled.insert(place, shuffled.pop(early))
        chat.path.write_bytes(b"".join(shuffled))
        for keep in range(4):
            assert words(branch(chat, keep)) == " ".join(turns[:keep]), (place, early, keep)
        assert words(cut_text(cut(chat, 2), 1000)) == turns[2]


def test_a_transcript_written_backwards_is_read_by_its_chain(chat):
    for name in (1, 2, 3):
        chat.turn(name)
    chat.path.write_bytes(b"".join(reversed(chat.path.read_bytes().splitlines(True))))
    assert words(branch(chat, 2)) == "ask-1 answer-1 ask-2 answer-2"
    assert cut(chat, 2).next_prompt == "ask-3"


def test_a_compaction_that_names_its_own_descendant_as_parent_follows_the_row_before_it(chat):
    chat.turn(1)
    chat.compact("summary-1", logical_parent="later")
    chat.row(type="attachment", attachment={"type": "skill_listing"}, uuid="later")
    chat.turn(2)
    assert words(branch(chat, 2)) == "ask-1 answer-1 summary-1 ask-2 answer-2"


def test_a_half_written_last_line_is_left_out(chat):
    chat.turn(1)
    chat.write(b'{"parentUuid":"x","type":"user","message":{"content":"ask-2')
    assert words(branch(chat, 1)) == "ask-1 answer-1"


@pytest.mark.parametrize("writer", ["note", "row"])
def test_a_row_that_a_crash_tore_is_left_out_with_what_shares_its_line(chat, writer):
    chat.turn(1)
    chat.reply("answer-torn")
    chat.path.write_bytes(chat.path.read_bytes()[:-70])
    getattr(chat, writer)(type="system", content="ask-glued")
    chat.turn(2)
    assert words(branch(chat, 1)) == "ask-1 answer-1"


def test_tool_data_that_looks_like_a_row_does_not_break_the_chain(chat):
    decoy = {"type": "assistant", "uuid": "decoy", "timestamp": "2020-01-01T00:00:00.000Z"}
    chat.ask("ask-1")
    chat.reply({"type": "tool_use", "id": "a", "name": "mcp__x__y", "input": decoy})
    fork = chat.result("a", "out-a", toolUseResult=decoy)
    assert rows(branch(chat, 1, "s"))[-1]["parentUuid"] == fork
    chat.turn(2)
    chat.leaf = fork
    chat.turn(3)
    assert words(branch(chat, 3)) == "ask-1 out-a ask-3 answer-3"


def test_a_last_line_that_lacks_only_its_newline_is_kept(chat):
    chat.turn(1)
    chat.path.write_bytes(chat.path.read_bytes().rstrip())
    assert [row["type"] for row in rows(branch(chat, 1, "s"))] == ["user", "assistant", "user"]


def test_the_replies_to_a_cut_prompt_stay_out_when_its_row_is_damaged(chat):
    chat.turn(1)
    chat.turn(2)
    chat.path.write_bytes(chat.path.read_bytes().replace(b'"content":"ask-2"', b'"content":"ask-2'))
    assert words(branch(chat, 1)) == "ask-1 answer-1"


def test_the_summary_follows_the_kept_turns(chat):
    last = chat.turn(1)
    chat.turn(2)
    path = branch(chat, 1, "summary-2")
    assert words(path) == "ask-1 answer-1 summary-2"
    assert rows(path)[-1]["parentUuid"] == last


def test_a_branch_can_be_branched_with_the_same_prompts(chat):
    for number in (1, 2, 3):
        chat.turn(number)
    child = carry_on(chat, branch(chat, 2, "summary-3"))
    child.turn(4)
    assert words(branch(child, 1)) == "ask-1 answer-1"
    assert words(branch(child, 2)) == "ask-1 answer-1 ask-2 answer-2"
    assert words(branch(child, 4)) == "ask-1 answer-1 ask-2 answer-2 summary-3 ask-4 answer-4"
    with pytest.raises(Refused, match="not in this conversation"):
        cut(child, 3)


def test_only_the_subagents_and_saved_results_of_kept_turns_come_along(chat):
    saved = chat.folder / "tool-results"
    saved.mkdir(parents=True)
    agents = {}
    for name in ("a1", "a2"):
        chat.ask(f"ask-{name}")
        (saved / f"{name}.txt").write_text(f"out-{name}")
        chat.result("x", f"Full output saved to: {saved}/{name}.txt.", toolUseResult={"agentId": name})
        agents[name] = chat.subagent(name)
        agents[name].result("y", f"agentId: {name}child")
        chat.subagent(f"{name}child").reply("answer-child")
    agents["a1"].clock = chat.clock
    agents["a1"].user("ask-more")

    path = branch(chat, 1)
    folder = path.with_suffix("")
    assert {str(file.relative_to(folder)): words(file) for file in folder.glob("*/*")} == {
        "tool-results/a1.txt": "out-a1",
        "subagents/agent-a1.jsonl": "",
        "subagents/agent-a1.meta.json": "",
        "subagents/agent-a1child.jsonl": "answer-child",
        "subagents/agent-a1child.meta.json": "",
    }
    assert f"{folder}/tool-results/a1.txt" in path.read_text()
    discard_branch(str(path))
    assert set(path.parent.iterdir()) == {chat.path, chat.folder}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff not json\n[]\n",
        b'{"role":"user","text":"hi"}\n',
        b'{"type":"user","id":"1","message":{"content":"hi"}}\n',
        b'{"type":"user","parentUuid":null,"uuid":"1","message":{"parts":["hi"]}}\n',
        b'{"type":"user","parentUuid":null,"uuid":"1","message":{"content":"hi"},"timestamp":"noon"}\n',
    ],
)
def test_an_unknown_format_is_refused(chat, data):
    chat.write(data)
    with pytest.raises(Refused, match="not understood"):
        find_cut(str(chat.path), [Prompt("p", "hi", 0)], 1)


def test_a_missing_transcript_is_refused(chat):
    with pytest.raises(Refused, match="no transcript"):
        cut(chat, 0)


def test_an_existing_session_is_never_overwritten(chat):
    chat.turn(1)
    with pytest.raises(Refused, match="already"):
        write_branch(cut(chat, 0), chat.id)
    assert "answer-1" in chat.path.read_text()


@pytest.mark.parametrize("rewrite", [lambda data: data[:50], lambda data: data[7:] + data])
def test_nothing_is_left_behind_if_the_transcript_is_rewritten_meanwhile(chat, rewrite):
    chat.turn(1)
    planned = cut(chat, 1)
    chat.path.write_bytes(rewrite(chat.path.read_bytes()))
    with pytest.raises(Fault, match="rewritten"):
        write_branch(planned, new_id())
    assert list(chat.path.parent.iterdir()) == [chat.path]


def test_the_text_to_summarize_is_the_live_cut_turns(chat):
    fork = chat.turn(1)
    chat.turn("rewound")
    chat.leaf = fork
    chat.ask("ask-2")
    chat.call("a", "make")
    chat.result("a", "out-a")
    chat.reply({"type": "thinking", "thinking": "hm"}, "answer-2")
    assert cut_text(cut(chat, 1), 1000).split("\n\n") == [
        "User: ask-2",
        'Call Bash: {"command": "make"}',
        "Result: out-a",
        "Claude: answer-2",
    ]


@pytest.mark.parametrize(("limit", "turns_shown"), [(20_000, 20), (1000, 20), (100, 4), (3, 0)])
def test_tool_output_gives_way_before_what_was_said(chat, limit, turns_shown):
    for number in range(20):
        chat.ask(f"ask-{number}")
        chat.result("a", "x" * 10_000)
        chat.reply(f"answer-{number}")
    text = cut_text(cut(chat, 0), limit)
    assert len(text) <= limit
    assert text.count("User: ") + text.count("Claude: ") >= turns_shown * 2 - 3
    assert ("Result: xxx" in text) == (limit == 20_000)
