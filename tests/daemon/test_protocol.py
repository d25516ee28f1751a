"""JSON-RPC and MCP, line by line."""

import json

import pytest

from agent_undo.daemon.protocol import Connection

PING = {"jsonrpc": "2.0", "id": 7, "method": "ping"}
CALL = {**PING, "method": "tools/call"}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


@pytest.fixture
def send(capsys):
    """Sends a message or a raw line, and returns the lines that came back. `taken` has the rest."""

    def call_tool(tool, arguments, call_id):
        send.taken.append(arguments)
        return "done", False

    def send(message):
        connection.receive(message if isinstance(message, bytes) else json.dumps(message).encode())
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    send.taken = []
    connection = Connection(call_tool, send.taken.append)
    return send


@pytest.mark.parametrize(
    ("message", "code", "request_id"),
    [
        (b"[not json", -32700, None),
        (b"\xff", -32700, None),
        pytest.param(b"[" * 200_000, -32700, None, id="deep"),
        (3, -32600, None),
        ([], -32600, None),
        ({}, -32600, None),
        ({"jsonrpc": "2.0", "id": 7}, -32600, 7),
        ({**CALL, "id": None, "params": {"name": "undo"}}, -32600, None),
        ({**PING, "id": True}, -32600, None),
        ({**PING, "id": [7]}, -32600, None),
        ({**PING, "method": 3}, -32600, 7),
        ({**PING, "params": 3}, -32600, 7),
        ({**PING, "params": 0}, -32600, 7),
        ({**PING, "method": "server/discover"}, -32601, 7),
        ({**CALL, "params": ["undo"]}, -32602, 7),
        ({**CALL, "params": {"name": "other"}}, -32602, 7),
        ({**CALL, "params": {"name": "undo", "arguments": "1"}}, -32602, 7),
        ({**CALL, "params": {"name": "undo", "_meta": 3}}, -32602, 7),
        ({**PING, "method": "initialize", "params": {"capabilities": 3}}, -32602, 7),
    ],
)
def test_a_malformed_message_gets_its_error_code_and_does_nothing(send, message, code, request_id):
    [reply] = send(message)

    assert (reply["error"]["code"], reply["id"]) == (code, request_id)
    assert send.taken == []


@pytest.mark.parametrize("request_id", [0, "", "seven"])
def test_an_id_comes_back_as_it_was(send, request_id):
    assert send({**PING, "id": request_id}) == [{"jsonrpc": "2.0", "id": request_id, "result": {}}]


def test_a_batch_gets_one_line_with_a_reply_to_each_request(send):
    [replies] = send([PING, INITIALIZED, 3, {**CALL, "id": 8, "params": {"name": "undo"}}])

    assert [(reply["id"], "result" in reply) for reply in replies] == [(7, True), (None, False), (8, True)]


@pytest.mark.parametrize(
    "message",
    [b" \r\n", INITIALIZED, [INITIALIZED], {"id": None, "error": {}}, {"id": 1, "result": {"roots": [3]}}],
)
def test_what_is_no_request_gets_no_reply(send, message):
    assert send(message) == []


def test_roots_are_asked_for_under_a_new_id_each_time(send):
    send({**PING, "method": "initialize", "params": {"capabilities": {"roots": {}}}})
    [first] = send(INITIALIZED)
    [second] = send({**INITIALIZED, "method": "notifications/roots/list_changed"})
    send({"id": second["id"], "result": {"roots": [{"uri": "file:///My%20Folder"}, {"uri": "other:/x"}]}})

    assert first["method"] == second["method"] == "roots/list"
    assert first["id"] != second["id"]
    assert send.taken == [["/My Folder"]]
