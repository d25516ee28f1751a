"""How a hook reaches the daemon.

This is the hook's fast path: it imports only what Python has built in, and parses nothing.
A request is NUL-separated fields, the payload last. The server acknowledges it with one byte.
Its reply ends in NUL, so a cut one shows.
"""

import _socket
import posix

DONE = b"\0"
TAKEN = b"+"
CONNECT_TIMEOUT = 1
TIMEOUT = 27  # seconds: a first snapshot's wait fits, and Claude Code's hook timeout is not reached


def _env(name: bytes) -> str:
    return posix.environ.get(name, b"").decode("utf-8", "surrogateescape")


def socket_folder(runtime: str) -> str:
    """The sockets for this project folder, store and plugin version. Any server among them can answer."""
    identity = "\0".join((_env(b"CLAUDE_PROJECT_DIR"), _env(b"XDG_DATA_HOME"), __file__))
    digest = int.from_bytes(identity.encode("utf-8", "surrogateescape"), "big") % (2**64 - 59)
    return f"{runtime}/sockets/{digest:x}"


def request(verb: str, now: float, payload: bytes) -> bytes:
    names = (b"CLAUDE_PROJECT_DIR", b"CLAUDE_PID", b"CLAUDE_ENV_FILE")
    fields = (verb.encode(), repr(now).encode(), *(posix.environ.get(name, b"") for name in names))
    return b"\0".join((*fields, payload))


def ask(folder: str, message: bytes) -> "bytes | None":
    """The reply, or None if no server gave a whole one. Raises a timeout if one hangs."""
    try:
        here = posix.open(".", posix.O_RDONLY)
    except OSError:
        return None
    try:
        # A socket's path is limited to about 100 bytes, so connect from inside its folder.
        posix.chdir(folder)
        for name in sorted(posix.listdir(".")):
            reply = _exchange(name, message)
            if reply.endswith(DONE):
                return reply[:-1]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        pass
    finally:
        posix.fchdir(here)
        posix.close(here)
    return None


def _exchange(name: str, message: bytes) -> bytes:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        try:
            connection.settimeout(CONNECT_TIMEOUT)
            connection.connect(name)
            connection.sendall(message)
            connection.shutdown(_socket.SHUT_WR)
            connection.recv(1)
        except OSError:
            return b""  # the server is dead or busy; it drops a request that it cannot acknowledge
        connection.settimeout(TIMEOUT)
        return b"".join(iter(lambda: connection.recv(65536), b""))
    except ConnectionError:
        return b""
    finally:
        connection.close()
