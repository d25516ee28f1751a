"""How the launcher reaches the daemon by its inbox. Like wire.py, this imports only what is built in.

The launcher writes its request, a letter, to a file named for its process, and that name to a FIFO. The
server takes it by linking NAME.taken to its socket. It writes any reply to NAME.reply, removes the letter,
and signals. To hand a letter back, it empties it. A launcher that hears nothing soon has Python wait in
its place, which withdraws the letter by making that link first, so that only one of them acts on it.
"""

import posix
import time

from agent_undo.system import wire

TAKEN_BY = ".taken"
REPLY = ".reply"
RING = 11  # bytes for one name in the FIFO
_LOOK_AGAIN = 0.005  # seconds


def take_over(letter: str, preload: str = "", is_command: bool = False) -> "tuple[float, bytes | None]":
    """Wait in the launcher's place. Returns when it wrote this request, and the reply if one comes.

    A command must not run twice. If its server has ended since taking it, the reply is empty.
    """
    written = time.time()
    pulse = f"{letter.rpartition('/')[0]}/pulse"
    try:
        while (found := posix.stat(letter)).st_size:
            written = found.st_mtime
            waited = abs(time.time() - written)
            taker = _taker(letter)
            if taker and is_command:
                if not _still_runs(taker):
                    return written, _withdraw(letter) or _collect(letter + REPLY)
            elif _is_in_vain(taker or pulse, waited, bool(taker), preload) and (taker or _take_back(letter)):
                break
            time.sleep(_LOOK_AGAIN)
        return written, _withdraw(letter)
    except FileNotFoundError:
        return written, _collect(letter + REPLY)


def _taker(letter: str) -> str:
    try:
        return posix.readlink(letter + TAKEN_BY)
    except OSError:
        return ""


def _still_runs(socket: str) -> bool:
    try:
        posix.kill(int(socket.rpartition("/")[2].partition("-")[0]), 0)
    except (OSError, ValueError):
        return False
    return True


def _is_in_vain(server: str, waited: float, is_taken: bool, preload: str) -> bool:
    is_overdue = wire.is_overdue(server, waited, is_taken, preload)
    if is_overdue and wire.stillness(server) >= wire.PATIENCE:
        wire.give_up(server)
    return is_overdue


def _take_back(letter: str) -> bool:
    try:
        posix.symlink("withdrawn", letter + TAKEN_BY)
    except OSError as error:  # on a full disk the server cannot take it either
        return not isinstance(error, FileExistsError)
    return True


def _withdraw(letter: str) -> "bytes | None":
    """None, unless the answer came first."""
    is_withdrawn = _remove(letter)
    _remove(letter + TAKEN_BY)
    return None if is_withdrawn else _collect(letter + REPLY)


def _remove(path: str) -> bool:
    try:
        posix.unlink(path)
    except FileNotFoundError:
        return False
    return True


def _collect(path: str) -> bytes:
    try:
        with open(path, "rb") as reply:
            posix.unlink(path)
            return reply.read()
    except FileNotFoundError:
        return b""
