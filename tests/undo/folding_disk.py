"""A folder that treats names as a Mac's disk does: case and Unicode form make no other name.

On Linux it is a FUSE file system that this file serves.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
import unicodedata

import pytest


def folded(name):
    return unicodedata.normalize("NFD", name).casefold()


class Disk:
    """Passes each operation on to an ordinary folder, under the spelling that is stored there."""

    use_ns = True

    def __init__(self, backing):
        self.backing = backing

    def real(self, path):
        place = self.backing
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{place}/{name}"):
                stored = os.listdir(place) if os.path.isdir(place) else ()
                name = next((each for each in stored if folded(each) == folded(name)), name)
            place = f"{place}/{name}"
        return place

    def getattr(self, path, fh=None):
        found = os.fstat(fh) if fh else os.lstat(self.real(path))
        plain = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")
        times = {key: getattr(found, f"{key}_ns") for key in ("st_atime", "st_mtime", "st_ctime")}
        return {**{key: getattr(found, key) for key in plain}, **times}

    def readdir(self, path, fh):
        with os.scandir(self.real(path)) as entries:
            return [".", "..", *((entry.name, {"st_ino": entry.inode()}, 0) for entry in entries)]

    def rename(self, old, new):
        target = self.real(new)
        os.rename(self.real(old), target)
        os.rename(target, f"{os.path.dirname(target)}/{os.path.basename(new)}")

    def open(self, path, flags):
        return os.open(self.real(path), flags)

    def create(self, path, mode, fi=None):
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def truncate(self, path, length, fh=None):
        os.truncate(fh or self.real(path), length)

    def release(self, path, fh):
        os.close(fh)

    def mkdir(self, path, mode):
        os.mkdir(self.real(path), mode)

    def rmdir(self, path):
        os.rmdir(self.real(path))

    def unlink(self, path):
        os.unlink(self.real(path))

    def link(self, new, old):
        os.link(self.real(old), self.real(new), follow_symlinks=False)

    def chmod(self, path, mode):
        os.chmod(self.real(path), mode)


@contextlib.contextmanager
def folding_disk(folder):
    """Make this new folder one that folds names. It skips the test where that cannot be done."""
    folder.mkdir()
    if folder.with_name(folder.name.swapcase()).exists():
        yield folder
        return
    if not (os.access("/dev/fuse", os.R_OK | os.W_OK) and shutil.which("fusermount")):
        pytest.skip("FUSE is not available")
    backing = folder.with_name(f"{folder.name}-backing")
    backing.mkdir()
    with subprocess.Popen([sys.executable, "-X", "utf8", __file__, backing, folder], cwd="/") as server:
        try:
            while not os.path.ismount(folder):
                if server.poll() is not None:
                    pytest.skip("FUSE cannot mount here")
                time.sleep(0.02)
            yield folder
        finally:
            subprocess.run(["fusermount", "-u", "-z", folder], capture_output=True)
            server.kill()


if __name__ == "__main__":
    import fuse

    os.umask(0)  # the kernel has applied the caller's
    disk = type("Operations", (Disk, fuse.Operations), {})(sys.argv[1])
    # The kernel does not know that two spellings are one file, so it must cache nothing.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    fuse.FUSE(disk, sys.argv[2], foreground=True, nothreads=True, use_ino=True, hard_remove=True, **uncached)
