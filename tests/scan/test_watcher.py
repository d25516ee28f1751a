import sys
from contextlib import closing
from pathlib import Path

import pytest

from agent_undo.scan.watcher import Touched, Watcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")


@pytest.fixture
def watcher(tmp_path):
    with closing(Watcher()) as watcher:
        watcher.watch(str(tmp_path), "top")
        yield watcher


def test_a_write_stirs_its_folder_and_a_new_folder_its_tree(watcher, tmp_path):
    (tmp_path / "file").write_text("x")
    assert watcher.drain() == Touched({"top"}, set())
    (tmp_path / "new").mkdir()
    assert watcher.drain() == Touched({"top"}, {"top/new"})
    assert watcher.drain() == Touched()


def test_an_overflow_is_admitted_once(watcher, tmp_path):
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with open(tmp_path / "a", "wb", 0) as one, open(tmp_path / "b", "wb", 0) as other:
        for _ in range(limit // 2 + 1):  # in turns, or the kernel merges them
            one.write(b"x")
            other.write(b"x")

    assert watcher.drain() is None
    assert watcher.drain() == Touched()


def test_a_file_system_that_may_not_tell_of_writes_is_not_trusted(watcher):
    watcher.watch("/proc", "elsewhere")

    assert watcher.drain() is None
    assert "local file system" in watcher.trouble
