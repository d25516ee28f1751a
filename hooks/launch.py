"""The first Python that bin/agent-undo runs: puts the packages on sys.path and hands over.

Every tool call waits for this module, so it imports only what is built into the interpreter.
"""

import posix
import sys

ROOT = posix.environ[b"AGENT_UNDO_ROOT"].decode(errors="surrogateescape")
RUNTIME = posix.environ[b"AGENT_UNDO_RUNTIME"].decode(errors="surrogateescape")
LETTER = posix.environ.get(b"AGENT_UNDO_LETTER", b"").decode(errors="surrogateescape")  # in the inbox
PINS = {"core": f"{ROOT}/hooks/requirements.txt", "review": f"{ROOT}/hooks/requirements-review.txt"}


def place(group: str) -> str:
    """Where a group of packages belongs. The name changes with the pins and with the Python version."""
    with open(PINS[group], "rb") as pins:
        # The remainder by a large prime is a checksum that needs no import.
        checksum = int.from_bytes(sys.version.encode() + pins.read(), "big") % (2**64 - 59)
    return f"{RUNTIME}/{group}-{checksum:016x}"


def folders(group: str) -> "list[str]":
    """The folders in which set-up left a group of packages. Empty unless they are all still there."""
    try:
        with open(place(group) + ".found", "rb") as found:
            inits = found.read().decode(errors="surrogateescape").splitlines()
    except OSError:
        return []
    if not all(posix.access(init, posix.R_OK) for init in inits):
        return []
    return list(dict.fromkeys(init.rsplit("/", 2)[0] for init in inits))


def ask_launcher(need: str) -> None:
    environment = {**posix.environ, b"AGENT_UNDO_NEEDS": need.encode(errors="replace")}
    posix.execve("/bin/sh", ["sh", f"{ROOT}/bin/agent-undo", *sys.argv[1:]], environment)


def opens_review(args: "list[str]") -> bool:
    return args[:1] == ["review"] and not {"--help", "-h", "--json"} & set(args) and posix.isatty(1)


def main(just_set_up: str = "") -> None:
    sys.argv[0], args = "agent-undo", sys.argv[1:]
    is_hook = args[:1] == ["hook"] or args in (["statusline"], ["--display"])
    sys.path.append(ROOT)
    if LETTER and args == ["slash"] and __import__("hook").server_runs_command():
        return None
    core = folders("core")
    if not core and not just_set_up:
        ask_launcher("core")
    review = [] if is_hook else folders("review")
    if not review and just_set_up != "review" and opens_review(args):
        ask_launcher("review")
    # Private folders come first, since a site-packages may hold a version that set-up found too old.
    sys.path += sorted(core + review, key=lambda folder: not folder.startswith(RUNTIME))

    try:
        entry = __import__("hook" if is_hook else "agent_undo.ui.main", fromlist=["main"]).main
    except Exception as error:
        return ask_launcher(f"repair:{error!r}")
    if not is_hook:
        sys.exit(entry())
    try:
        entry()
    except SystemExit:
        pass  # Status 2 would block the tool call.
    except Exception:
        sys.excepthook(*sys.exc_info())
    return None
