"""Emacs and package-lint, installed from a registry on first use."""

import shutil
import subprocess

from tests.host.harness import CHECKOUT
from tests.host.harness.client import USER_ENV, cached, conda_forge

PACKAGE = CHECKOUT / "emacs"
TESTS = CHECKOUT / "tests/emacs"


def emacs(*folders):
    """The command line of an Emacs with no settings, and these folders on its load path."""
    programs = conda_forge("emacs-30.2", "emacs=30.2")
    program = programs / "emacs" if programs else shutil.which("emacs", path=USER_ENV["PATH"])
    assert program, "These tests need Emacs 29.1 or later. Put it on PATH, or install micromamba."
    return [program, "-Q", *(word for folder in (PACKAGE, TESTS, *folders) for word in ("-L", folder))]


def package_lint():
    """Its folder. Debian's package is unpacked, since installing it would bring an older Emacs."""

    def unpack(folder):
        subprocess.run(["apt-get", "download", "elpa-package-lint"], cwd=folder, env=USER_ENV, check=True)
        subprocess.run(["dpkg-deb", "-x", *folder.glob("*.deb"), folder], env=USER_ENV, check=True)

    return next(cached("package-lint", unpack).rglob("package-lint.el")).parent
