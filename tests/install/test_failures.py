"""When set-up cannot succeed, the tool call runs and the user hears why, once."""

import os
import shutil
import subprocess

import pytest


def no_python(machine):
    machine.set_path()
    return "no Python 3.9 or newer"


def no_git(machine):
    (machine.programs / "git").unlink()
    return "Install git"


def no_index(machine):
    machine.set_index(None)
    machine.run("--version")  # hooks do not wait to see it fail
    return "index settings"


def no_runtime_folder(machine):
    (machine.home / 'a "file"').touch()
    machine.env["AGENT_UNDO_HOME"] = str(machine.home / 'a "file"')
    return "set AGENT_UNDO_HOME"


def no_hook_script(machine):
    machine.run("--version")
    (machine.plugin / "hooks/hook.py").unlink()
    return "hook.py is missing"


def no_package(machine):
    shutil.rmtree(machine.plugin / "agent_undo")
    return "reinstall the plugin"


def half_written_files(machine):
    machine.run("--version")
    for name in ("hooks/hook.py", "agent_undo/ui/main.py"):
        (machine.plugin / name).write_text("def main(")
    return "do not load"


@pytest.mark.parametrize(
    "fault", [no_python, no_git, no_index, no_runtime_folder, no_hook_script, no_package, half_written_files]
)
@pytest.mark.smoke
def test_each_way_in_names_the_cause(machine, fault):
    cause = fault(machine)

    (told,) = machine.bash("touch one") + machine.bash("touch two")
    assert cause in told

    answer = machine.slash()
    assert answer["decision"] == "block"
    assert cause in answer["reason"]

    doctor = machine.run("doctor")
    assert doctor.returncode == 3
    (line,) = doctor.stderr.splitlines()
    assert cause in line

    assert "not recording" in machine.run("statusline").stdout


def test_a_new_session_is_told_again(machine):
    no_python(machine)
    machine.bash("true")
    machine.env["CLAUDE_CODE_SESSION_ID"] = "another"

    assert len(machine.bash("true")) == 1


def test_another_plugins_command_is_not_blocked(machine):
    no_python(machine)

    answer = machine.hook("UserPromptExpansion", command_name="other:deploy", command_args="agent-undo")

    assert "decision" not in answer


def test_a_package_with_the_wrong_hash_is_not_installed(machine):
    wheels = shutil.copytree(machine.wheels, machine.home.parent / "wheels")
    with open(next(wheels.glob("unidiff-*")), "ab") as wheel:
        wheel.write(b"\0")
    machine.set_index(wheels)

    assert machine.run("--version").returncode == 3
    assert "HASHES" in (machine.runtime / "core.log").read_text()
    assert not machine.installed()


def test_tool_calls_try_a_failed_install_again_only_after_some_minutes(machine):
    no_index(machine)
    machine.set_index(machine.wheels)

    machine.bash("true")
    machine.wait_for_install()
    assert not machine.installed()

    os.utime(machine.runtime / "core.failed", (0, 0))
    machine.bash("true")
    machine.wait_for_install()
    assert machine.installed()


def test_each_prompt_tries_a_failed_install_again_and_both_hear_when_it_has_worked(machine):
    no_index(machine)
    machine.set_index(machine.wheels)

    def prompt():
        answer = machine.hook("UserPromptSubmit", prompt="go")
        return answer and [answer["systemMessage"], answer["hookSpecificOutput"]["additionalContext"]]

    assert ["not recording: could not install" in said for said in prompt()] == [True, True]
    machine.wait_for_install()
    assert ["is recording now" in said for said in prompt()] == [True, True]
    assert not prompt()


def test_a_hook_whose_answer_is_not_shown_leaves_the_telling_to_the_next(machine):
    no_python(machine)

    assert machine.hook("PostToolBatch", tool_calls=[]) == {}
    assert len(machine.bash("true")) == 1


def test_a_session_that_ends_before_set_up_leaves_nothing(machine):
    no_python(machine)
    machine.hook("SessionStart", source="startup")
    assert list(machine.runtime.iterdir())

    machine.hook("SessionEnd")

    assert list(machine.runtime.iterdir()) == []


def test_commands_announce_their_start_though_the_session_began_before_set_up(machine):
    env_file = machine.home / "it's a $file"
    machine.env["CLAUDE_ENV_FILE"] = str(env_file)
    no_index(machine)
    machine.hook("SessionStart", source="startup")
    del machine.env["CLAUDE_ENV_FILE"]
    as_first_read = env_file.read_text()

    def traced():
        return subprocess.run(["sh", "-exc", as_first_read], check=True, capture_output=True).stderr

    assert b"/asked/" not in traced()
    machine.wait_for_install()
    machine.set_index(machine.wheels)
    machine.run("--version")
    machine.bash("true")
    assert b"/asked/" in traced()


@pytest.mark.parametrize("ask", [lambda m: m.slash(), lambda m: m.run("list")], ids=["slash", "terminal"])
def test_a_persons_command_tries_a_failed_install_again_at_once(machine, ask):
    no_index(machine)
    machine.set_index(machine.wheels)

    ask(machine)

    assert machine.installed()
    assert machine.records()
