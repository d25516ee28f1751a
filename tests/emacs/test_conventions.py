"""The package follows Emacs's conventions."""

import re
import shutil
import subprocess

import pytest

from agent_undo import __version__
from tests.emacs.programs import PACKAGE, emacs, package_lint

SOURCE = PACKAGE / "agent-undo.el"


@pytest.fixture
def batch(home):
    """Runs Emacs on a copy of the package, and returns all that it prints."""
    shutil.copy(SOURCE, home)

    def run(*words, folders=()):
        done = subprocess.run([*emacs(*folders), "--batch", *words], cwd=home, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def test_the_byte_compiler_has_nothing_to_say(batch, home):
    assert batch("-f", "batch-byte-compile", SOURCE.name) == ""
    assert (home / "agent-undo.elc").exists()


def test_checkdoc_has_nothing_to_say(batch):
    assert batch("--eval", f'(checkdoc-file "{SOURCE.name}")') == ""


@pytest.mark.skipif(not shutil.which("apt-get"), reason="package-lint comes from Debian's archive")
def test_package_lint_misses_only_a_home_page(batch):
    said = batch(
        "-l", "package-lint", "-f", "package-lint-batch-and-exit", SOURCE.name, folders=[package_lint()]
    )

    complaints = set(re.findall(r"(?:error|warning): (.*)", said))
    # Debian 12's package-lint is older than Emacs 29.
    complaints.discard("This makes the package uninstallable in all released Emacs versions.")
    assert complaints == {"Package should have a Homepage or URL header."}


def test_it_installs_as_a_package_and_its_commands_load_it(batch):
    batch("--eval", f'(package-install-file "{SOURCE.name}")')
    check = """(progn (package-initialize)
                      (keymap-global-set "C-c u" 'agent-undo-command-map)
                      (princ (list (featurep 'agent-undo) (commandp 'agent-undo-at-point)
                                   (key-binding (kbd "C-c u t")))))"""

    assert batch("--eval", check) == "(nil t agent-undo-timeline)"


def test_it_has_the_programs_version():
    assert f";; Version: {__version__}\n" in SOURCE.read_text()
