"""Until set-up succeeds, a stand-in answers for the MCP server, and then it makes way."""

import contextlib
import json
import shutil

import pytest

from agent_undo.ui.tool_list import TOOLS
from tests.install.test_failures import no_git, no_index, no_python, no_runtime_folder

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "undo"}}


class Client:
    def __init__(self, process):
        self.process = process

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        self.write(json.dumps({**CALL, "method": method, "params": params}) + "\n")
        return self.read()["result"]

    def undo(self):
        result = self.ask("tools/call", name="undo")
        return result["content"][0]["text"], result["isError"]


@contextlib.contextmanager
def connected(machine, **capabilities):
    with machine.start("serve") as process:
        try:
            client = Client(process)
            client.ask("initialize", capabilities=capabilities)
            client.write('{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
            yield client
        finally:
            process.kill()


def mend(machine):
    """Takes back any of the faults below."""
    machine.set_index(machine.wheels)
    (machine.home / 'a "file"').unlink(missing_ok=True)
    with contextlib.suppress(FileExistsError):
        (machine.programs / "git").symlink_to(shutil.which("git"))


@pytest.mark.parametrize(
    "fault", [pytest.param(no_index, marks=pytest.mark.smoke), no_git, no_runtime_folder]
)
def test_it_says_why_and_makes_way_by_itself_once_the_fault_is_mended(machine, fault):
    cause = fault(machine)

    with connected(machine, roots={}) as client:
        assert client.ask("tools/list")["tools"] == TOOLS
        text, failed = client.undo()
        assert failed and cause in text

        mend(machine)
        assert client.read()["method"] == "roots/list"  # only the real server asks
        assert "no changes are recorded" in client.undo()[0]


def test_it_answers_during_an_install_and_loses_no_half_sent_request(machine, slow_index):
    line = json.dumps(CALL) + "\n"

    with connected(machine) as client:
        assert "still being installed" in client.undo()[0]
        client.write(line + line[:20])
        assert client.read()["result"]["isError"]
        slow_index.open.set()
        assert machine.run("--version").returncode == 0
        client.write(line[20:])

        assert client.read()["id"] == 1
        assert "no changes are recorded" in client.undo()[0]


def test_it_ends_with_its_client(machine):
    no_git(machine)

    done = machine.run("serve", stdin=json.dumps(CALL))

    assert (done.returncode, json.loads(done.stdout)["result"]["isError"]) == (0, True)


def test_with_no_python_the_user_is_told_how_to_get_the_tool_back(machine):
    no_python(machine)

    assert machine.run("serve").returncode == 3
    assert "under /mcp" in machine.hook("SessionStart")["systemMessage"]
