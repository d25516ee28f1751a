import pytest

from agent_undo.claude.outcomes import Outcome, call_ids, outcome, prompt_ids, transcript_of
from tests.claude.conversation import Conversation

STOPPED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
REJECTED = {"toolDenialKind": "user-rejected"}


@pytest.fixture
def chat(tmp_path):
    chat = Conversation(tmp_path)
    chat.ask("go")
    chat.call("toolu_1")
    return chat


@pytest.mark.parametrize(
    ("text", "fields", "ran"),
    [
        pytest.param("ok", {"toolUseResult": {"interrupted": False}}, True, id="success"),
        pytest.param("Exit code 2", {"toolUseResult": "Error: Exit code 2"}, True, id="failure"),
        pytest.param(STOPPED, {}, True, id="output that quotes a rejection"),
        pytest.param("denied", {"toolDenialKind": "permission-rule"}, False, id="rule or hook"),
        pytest.param("denied", {"toolDenialKind": "automode-blocked"}, False, id="auto mode"),
        pytest.param("needs approval", REJECTED, False, id="no one to ask"),
        pytest.param(STOPPED, {**REJECTED, "toolDenialBeforeRun": True}, False, id="no"),
        pytest.param(STOPPED, {**REJECTED, "userFeedback": "other"}, False, id="no, with feedback"),
        pytest.param(STOPPED, {**REJECTED, "toolCallEnded": "stopped_during_run"}, True, id="esc"),
        pytest.param(STOPPED, REJECTED, None, id="esc ahead of the call, or any refusal in an older client"),
        pytest.param("?", {"toolDenialKind": "something-new"}, None, id="unknown kind"),
    ],
)
def test_the_result_row_tells_how_a_call_ended(chat, text, fields, ran):
    chat.result("toolu_1", text, **fields)
    was_stopped = "toolCallEnded" in fields
    may_be_unstarted = (text, fields) == (STOPPED, REJECTED)
    assert outcome(str(chat.path), "toolu_1") == Outcome(chat.clock, ran, was_stopped, may_be_unstarted)


def test_a_call_is_open_until_its_own_result_is_written_whole(chat):
    chat.result("toolu_2", "mentions toolu_1")
    chat.write(b'{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"toolu_1"')
    assert outcome(str(chat.path), "toolu_1") is None


def test_nothing_before_the_offset_is_read(chat):
    inside_the_call = chat.path.stat().st_size - 10
    chat.result("toolu_1", "ok")
    assert outcome(str(chat.path), "toolu_1", inside_the_call).ran
    assert outcome(str(chat.path), "toolu_1", chat.path.stat().st_size) is None


@pytest.mark.parametrize("name", ["missing.jsonl", "", "nul\0"])
def test_an_unreadable_transcript_holds_nothing(tmp_path, name):
    assert outcome(f"{tmp_path}/{name}", "toolu_1") is None
    assert call_ids(f"{tmp_path}/{name}") == set()


def test_ids_come_from_rows_and_not_from_quoted_text(chat):
    chat.reply({"id": "toolu_2", "type": "tool_use", "name": "Read", "input": {}})
    chat.result("toolu_1", '{"tool_use_id":"toolu_9","promptId":"p9","uuid":"u9"}')
    assert call_ids(str(chat.path)) == {"toolu_1", "toolu_2"}
    assert prompt_ids(str(chat.path)) == {chat.prompt_id}


def test_a_subagent_has_a_file_of_its_own(chat):
    nested = chat.folder / "subagents" / "workflows" / "agent-b2.jsonl"
    nested.parent.mkdir(parents=True)
    nested.touch()
    assert transcript_of(str(chat.path), None) == str(chat.path)
    assert transcript_of(str(chat.path), "a1") == str(chat.folder / "subagents" / "agent-a1.jsonl")
    assert transcript_of(str(chat.path), "b2") == str(nested)
