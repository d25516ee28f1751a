"""A disk that is really full for a while: a tmpfs that shrinks to what it holds. Linux only.

@mounts
def test_something(play, home):
    with own_disk(home / "store") as disk:       # before anything is recorded
        with disk.full():
            play.bash("rm a.py")
"""

import contextlib
import ctypes
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

_REMOUNT, _DETACH = 32, 2
_ROOMY = "size=1g,nr_inodes=1m"


class Disk:
    def __init__(self, folder):
        self.folder = folder

    @contextlib.contextmanager
    def full(self, names_too=True):
        """No file can grow. With `names_too` none can be made; without, an empty one can, as on ext4."""
        found = os.statvfs(self.folder)
        limits = f"nr_blocks={found.f_blocks - found.f_bfree}"
        if names_too:
            limits += f",nr_inodes={found.f_files - found.f_ffree}"
        _mount(self.folder, _REMOUNT, limits)
        try:
            yield
        finally:
            _mount(self.folder, _REMOUNT, _ROOMY)


@contextlib.contextmanager
def own_disk(folder):
    """Put a new folder on a disk of its own. What it holds is gone afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    assert not any(folder.iterdir())
    _mount(folder, 0, f"{_ROOMY},mode=700")
    try:
        (folder / "ballast").write_text("a limit of 0 would mean none")
        yield Disk(folder)
    finally:
        ctypes.CDLL(None).umount2(os.fsencode(folder), _DETACH)


@functools.cache
def can_mount():
    if sys.platform != "linux":
        return False
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError), own_disk(Path(folder)):
        return True
    return False


def mounts(test):
    """For a test that calls `own_disk`. Without root, it runs again in a user namespace."""

    @functools.wraps(test)
    def run(*arguments, **options):
        if can_mount():
            return test(*arguments, **options)
        inside = ["unshare", "-Urm"]
        probe = [*inside, "mount", "-t", "tmpfs", "tmpfs", tempfile.gettempdir()]
        if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
            pytest.skip("no tmpfs can be mounted here")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        with tempfile.TemporaryDirectory() as base:
            command = [*inside, sys.executable, "-m", "pytest", "-q", f"--basetemp={base}/t", name]
            done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return run


def _mount(folder, flags, options):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"tmpfs", os.fsencode(folder), b"tmpfs", ctypes.c_ulong(flags), options.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
