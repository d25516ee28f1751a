"""Two releases each of some public packages, and the formatters of their languages. Fetched on first use."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.host.harness.client import USER_ENV, cached

PRETTIER = "prettier@3.6.2"


class Package(NamedTuple):
    name: str
    suffix: str
    old: str
    new: str
    folder: str = ""

    def sources(self, version):
        if self.suffix == ".rs":
            return _from_conda("rust-src", version) / "lib/rustlib/src/rust/library" / self.name / "src"
        if self.suffix == ".py":
            return _from_pip(self.name, version) / self.name
        return _from_npm(f"{self.name}@{version}") / self.name / self.folder


TUNING = [
    Package("rich", ".py", "12.0.0", "13.9.4"),
    Package("werkzeug", ".py", "2.0.0", "3.1.3"),
    Package("mongoose", ".js", "6.0.0", "8.0.0", "lib"),
    Package("alloc", ".rs", "1.85.0", "1.96.0"),
]
HELD_OUT = [
    Package("urllib3", ".py", "1.26.0", "2.2.3"),
    Package("tornado", ".py", "6.2", "6.5.1"),
    Package("pylint", ".py", "2.14.0", "3.3.1"),
    Package("eslint", ".js", "7.0.0", "8.57.0", "lib"),
    Package("fastify", ".js", "3.0.0", "4.28.1", "lib"),
    Package("rxjs", ".ts", "6.6.7", "7.8.1", "src"),
    Package("std", ".rs", "1.85.0", "1.96.0"),
]

# Each case takes one of its language's styles. The oracle forgets as much layout as the formatter can.
_RUFF = [
    ["--line-length", "70", "--config", "format.quote-style='single'"],
    ["--line-length", "120", "--config", "indent-width=2"],
    ["--line-length", "60", "--config", "format.indent-style='tab'"],
]
_PRETTIER = [
    [],
    ["--no-semi", "--single-quote", "--tab-width", "4", "--arrow-parens", "avoid"],
    ["--use-tabs", "--print-width", "60", "--trailing-comma", "none"],
]
_RUSTFMT = [["max_width=70"], ["tab_spaces=2,max_width=120"], ["hard_tabs=true,max_width=80"]]
STYLES = {".py": _RUFF, ".js": _PRETTIER, ".ts": _PRETTIER, ".rs": _RUSTFMT}
_RUFF_ORACLE = ["--config", "format.skip-magic-trailing-comma=true"]
_PRETTIER_ORACLE = ["--object-wrap", "collapse"]
ORACLES = {".py": _RUFF_ORACLE, ".js": _PRETTIER_ORACLE, ".ts": _PRETTIER_ORACLE, ".rs": ["max_width=200"]}


def formatted(texts, suffix, style):
    """Each text through its language's formatter, or None where that does not parse it."""
    distinct = list(dict.fromkeys(texts))
    results = (
        [_rustfmt(text, style) for text in distinct]
        if suffix == ".rs"
        else _rewritten(distinct, suffix, style)
    )
    by_text = dict(zip(distinct, results))
    return [by_text[text] for text in texts]


def _rustfmt(text, style):
    done = subprocess.run(
        ["rustfmt", "--edition", "2021", "--config", *style], input=text, capture_output=True
    )
    return done.stdout if done.returncode == 0 else None


def _rewritten(texts, suffix, style):
    if suffix == ".py":
        command = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache"]
    else:
        command = [_from_npm(PRETTIER) / ".bin/prettier", "--write", "--no-config"]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"f{number}{suffix}") for number in range(len(texts))]
        for file, text in zip(files, texts):
            file.write_bytes(text + b"\n" * 5)  # still there if the formatter gave up
        subprocess.run([*command, *style, "."], cwd=folder, capture_output=True)
        results = [file.read_bytes() for file in files]
    return [None if result.endswith(b"\n\n\n") else result for result in results]


def _run(*command):
    subprocess.run(command, env=USER_ENV, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)


def _from_pip(name, version):
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
    ]
    return cached(f"{name}-{version}", lambda folder: _run(*install, "-t", folder, f"{name}=={version}"))


def _from_npm(package):
    install = ["npm", "install", "--loglevel=error", "--no-audit", "--ignore-scripts", "--prefix"]
    return cached(package, lambda folder: _run(*install, folder, package)) / "node_modules"


def _from_conda(name, version):
    if not shutil.which("micromamba"):
        raise SystemExit("Rust's sources come from conda-forge: install micromamba.")
    create = ["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge", "-p"]
    return (
        cached(f"{name}-{version}", lambda folder: _run(*create, folder / "env", f"{name}={version}")) / "env"
    )
