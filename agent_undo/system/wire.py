"""How a hook reaches the daemon by its socket.

This is the hook's fast path: it imports only what Python has built in, and parses nothing.

A request is NUL-separated fields, the payload last. The server sends TAKEN when it has read
it, and again whenever it wants to know that the hook still waits. Its reply ends in NUL, so a cut one shows.

A server at work keeps touching its socket. A hook that gives up on a silent one sets that time to zero,
which spares later hooks the wait until the server touches it again.
"""

import _socket
import posix
import time

DONE = b"\0"
TAKEN = b"\x06"
DISPLAY = "--display"  # the shim asks what to draw. No turn can have this name
COMMAND = "slash"  # the shim forwards what the user typed or pressed
ATTENDED_HOOK = "hook attended"  # as a verb: somebody is there to answer a question
BEAT = 0.05  # seconds between two signs of work
PATIENCE = 0.4  # seconds with no such sign, after which a process counts as not answering
TIMEOUT = 27  # seconds: a first snapshot's wait fits, and Claude Code's hook timeout is not reached
GIVEN_UP = 0


def _env(name: bytes) -> str:
    return posix.environ.get(name, b"").decode("utf-8", "surrogateescape")


def socket_folder(runtime: str) -> str:
    """The sockets for this project folder, store and plugin version. Any server among them can answer."""
    identity = "\0".join((_env(b"CLAUDE_PROJECT_DIR"), _env(b"XDG_DATA_HOME"), __file__))
    digest = int.from_bytes(identity.encode("utf-8", "surrogateescape"), "big") % (2**64 - 59)
    return f"{runtime}/sockets/{digest:x}"


def socket_name() -> str:
    """A server's socket is named for its process, and for the Claude Code that started it."""
    return f"{posix.getpid()}-{posix.getppid()}"


def request(verb: str, now: float, payload: bytes, environ: "dict[bytes, bytes]" = posix.environ) -> bytes:
    names = (b"CLAUDE_PROJECT_DIR", b"CLAUDE_PID", b"CLAUDE_ENV_FILE")
    # Older clients say only how they were started.
    is_attended = environ.get(b"CLAUDE_CODE_SESSION_ATTENDED") or environ.get(b"CLAUDE_CODE_ENTRYPOINT")
    if verb == "hook" and is_attended in (b"1", b"cli"):
        verb = ATTENDED_HOOK
    fields = (verb.encode(), repr(now).encode(), *(environ.get(name, b"") for name in names))
    return b"\0".join((*fields, payload))


def is_slash_command(request: bytes) -> bool:
    """Whether it is the hook of our slash command, which may take long and needs its own environment."""
    return b'"UserPromptExpansion"' in request[:4096] and b'"agent-undo' in request


def ask(folder: str, message: bytes, only_own: bool = False, preload: str = "") -> "bytes | None":
    """The reply, or None if no server gave a whole one.

    `only_own` asks just this Claude Code's server. The module `preload` is imported while one is silent.
    """
    try:
        here = posix.open(".", posix.O_RDONLY)
    except OSError:
        return None
    try:
        # A socket's path is limited to about 100 bytes, so connect from inside its folder.
        posix.chdir(folder)
        for name in _own(".") if only_own else sorted(posix.listdir(".")):
            reply = _exchange(name, message, preload)
            if reply.endswith(DONE):
                return reply[:-1].lstrip(TAKEN)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        pass
    finally:
        posix.fchdir(here)
        posix.close(here)
    return None


def own_server_is_silent(folder: str) -> bool:
    """Whether a hook has given up on this Claude Code's server, which has not stirred since."""
    try:
        return any(posix.stat(f"{folder}/{name}").st_mtime == GIVEN_UP for name in _own(folder))
    except OSError:
        return False


def _own(folder: str) -> "list[str]":
    return [name for name in posix.listdir(folder) if name.endswith(f"-{_env(b'CLAUDE_PID')}")]


def _exchange(name: str, message: bytes, preload: str) -> bytes:
    """What the server sent. It drops a request whose hook is no longer there."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        was_silent = posix.stat(name).st_mtime == GIVEN_UP
        began = time.monotonic()
        connection.settimeout(PATIENCE)
        connection.connect(name)
        if was_silent:
            return b""  # if it is back, this knock makes it say so
        connection.sendall(message)
        connection.shutdown(_socket.SHUT_WR)
        return _reply(connection, name, began, preload)
    except _socket.timeout:
        if stillness(name) >= PATIENCE:
            give_up(name)
        return b""
    except OSError:
        return b""
    finally:
        connection.close()


def _reply(connection: _socket.socket, name: str, began: float, preload: str) -> bytes:
    connection.settimeout(BEAT)
    pieces: list[bytes] = []
    while True:
        try:
            pieces.append(connection.recv(65536))
            if not pieces[-1]:
                return b"".join(pieces)
        except _socket.timeout:
            if is_overdue(name, time.monotonic() - began, bool(pieces), preload):
                raise


def is_overdue(server: str, waited: float, is_taken: bool, preload: str) -> bool:
    still = min(waited, stillness(server))
    # One that is busy with other work has not taken the request, and need not be waited for.
    if still >= PATIENCE or waited >= (TIMEOUT if is_taken else PATIENCE):
        return True
    if preload and still > 2 * BEAT:
        __import__(preload)
    return False


def stillness(name: str) -> float:
    """Seconds since the server last touched its socket."""
    try:
        return abs(time.time() - posix.stat(name).st_mtime)
    except OSError:
        return TIMEOUT


def give_up(name: str) -> None:
    try:  # noqa: SIM105 (contextlib is not built in)
        posix.utime(name, (GIVEN_UP, GIVEN_UP))
    except OSError:
        pass
