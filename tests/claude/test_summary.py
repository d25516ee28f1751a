"""Each test runs with no network and an environment in which only its own stand-in client can be found."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.host.harness import CHECKOUT
from tests.host.harness.job import Job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")

CALLER = """
import json, sys
from agent_undo.claude import summary
from agent_undo.errors import Refused
summary.DEADLINE, pid = json.loads(sys.argv[1])
try:
    print(summary.summarize("THE TEXT", "BE BRIEF", pid), end="")
except Refused as refusal:
    print("refused:", refusal.cause, end="")
"""
PRELUDE = f"""#!{sys.executable}
import json, os, sys, time
def answer(text, **more): print(json.dumps(dict(type="result", result=text, **more)))
"""


@pytest.fixture
def summarize(tmp_path):
    def run(client=None, at="bin/claude", deadline=30, pid=None, **env):
        if client:
            (tmp_path / at).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / at).write_text(PRELUDE + client)
            (tmp_path / at).chmod(0o755)
        env.update(HOME=str(tmp_path), PATH=str(tmp_path / "bin"), PYTHONPATH=str(CHECKOUT))
        argv = [sys.executable, "-c", CALLER, json.dumps([deadline, pid])]
        done = Job(tmp_path, argv, env=env, cwd=tmp_path, scripts=None).run("", 60)
        assert done.stderr == ""
        return done.stdout

    return run


def test_the_client_gets_the_text_and_the_login_but_not_the_session(summarize):
    client = "answer(json.dumps([sys.stdin.read(), dict(os.environ), os.getcwd(), os.listdir()]))"
    seen = summarize(client, CLAUDECODE="1", CLAUDE_CODE_SESSION_ID="s", CLAUDE_CODE_OAUTH_TOKEN="dummy")
    request, env, folder, files = json.loads(seen)
    assert "THE TEXT" in request and request.endswith("BE BRIEF")
    assert env["CLAUDE_CODE_OAUTH_TOKEN"] == "dummy"
    assert not {"CLAUDECODE", "CLAUDE_CODE_SESSION_ID"} & set(env)
    assert files == [] and not Path(folder).exists()


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        (None, "Cannot find Claude Code"),
        ("answer('Not logged in', is_error=True)", "Not logged in"),
        ("answer(' ')", "was empty"),
        ("sys.exit('unknown option')", "unknown option"),
        ("print('not json')", "not json"),
        ("sys.exit(7)", "exit status 7"),
    ],
)
def test_a_failure_is_refused_with_its_cause(summarize, client, cause):
    said = summarize(client)
    assert said.startswith("refused:") and cause in said


def test_a_client_that_hangs_is_ended(summarize):
    assert summarize("os.fork(); time.sleep(600)", deadline=0.5) == (
        "refused: Claude wrote no summary within 0.5 s."
    )


def test_verbose_output_is_understood(summarize):
    client = "print('banner'); print(json.dumps([{'type': 'system'}, {'type': 'result', 'result': 'ok'}]))"
    assert summarize(client) == "ok"


def test_a_client_off_the_path_is_found_in_its_usual_place(summarize):
    assert summarize("answer('ok')", at=".local/bin/claude") == "ok"


def test_a_pid_that_is_not_the_client_is_passed_over(summarize, tmp_path):
    with subprocess.Popen([shutil.which("cat")], stdin=subprocess.PIPE) as other:
        assert summarize("answer('ok')", pid=other.pid) == "ok"
