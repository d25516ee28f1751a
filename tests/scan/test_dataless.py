"""What iCloud has evicted is never opened. Only macOS evicts, so the flag is added to what `lstat` says."""

import os
from types import SimpleNamespace

import pytest

from agent_undo.system.dataless import DATALESS
from tests.record.staging import later, listed

SF_DATALESS = 0x40000000


class Cloud:
    def __init__(self, root, monkeypatch):
        self.root = root
        self.evicted = set()
        self.downloaded = []
        self._lstat = os.lstat
        monkeypatch.setattr(os, "lstat", self._flagged)
        for name in ("open", "scandir", "listdir"):
            monkeypatch.setattr(os, name, self._watched(getattr(os, name)))

    def evict(self, name):
        self.evicted.add(self._touch(name))

    def download(self, name):
        self.evicted.remove(self._touch(name))

    def _touch(self, name):
        """A change of flags moves the ctime, and no other stamp."""
        later(0.02)
        found = self._lstat(self.root / name)
        os.chmod(self.root / name, found.st_mode)
        return found.st_ino

    def _flagged(self, *arguments, **options):
        found = self._lstat(*arguments, **options)
        if found.st_ino not in self.evicted:
            return found
        fields = {name: getattr(found, name) for name in dir(found) if name.startswith("st_")}
        return SimpleNamespace(**{**fields, "st_flags": SF_DATALESS})

    def _watched(self, real):
        def call(path, *arguments, **options):
            result = real(path, *arguments, **options)
            if os.stat(path, dir_fd=options.get("dir_fd")).st_ino in self.evicted:
                self.downloaded.append(path)
            return result

        return call


@pytest.fixture
def cloud(either, monkeypatch):
    either.save("notes", "old\n")
    either.save("photos/a", "a\n")
    cloud = Cloud(either.root, monkeypatch)
    yield cloud
    assert cloud.downloaded == []


@pytest.mark.parametrize("name", ["notes", "photos"])
def test_the_first_snapshot_reads_nothing_evicted_and_its_removal_says_so(either, cloud, name):
    cloud.evict(name)
    either.prompt()
    either.bash(f"mv {name} ..")

    assert [(part["path"], part["unrecorded"]) for part in either.parts()] == [(name, DATALESS)]


@pytest.mark.parametrize("name", ["notes", "photos"])
def test_an_eviction_and_a_download_are_no_changes(either, cloud, name):
    either.prompt()
    for step in (cloud.evict, cloud.download):
        with either.call("Bash", {"command": "make"}):
            step(name)

    assert listed(either) == []


def test_a_file_that_was_stored_before_its_eviction_comes_back(either, cloud):
    either.prompt()
    cloud.evict("notes")
    either.bash("mv notes ..")

    assert (either.run("1").status, either.read("notes")) == (0, "old\n")


@pytest.mark.parametrize(("name", "path"), [("notes", "notes"), ("photos", "photos/a")])
def test_a_write_to_an_evicted_file_is_listed_and_the_next_is_undone(either, cloud, name, path):
    cloud.evict(name)
    either.prompt()
    with either.call("Bash", {"command": "make"}):
        cloud.download(name)
        either.save(path, "first\n")
    either.bash(f"echo second > {path}")

    assert [(part["path"], part["unrecorded"]) for part in either.parts()] == [(path, DATALESS), (path, "")]
    assert (either.run("2").status, either.read(path)) == (0, "first\n")


@pytest.mark.parametrize("command", ["1", "1 --force", "goto t0"])
def test_an_undo_refuses_a_file_that_was_evicted_since(either, cloud, command):
    either.prompt()
    either.bash("echo new >> notes")
    cloud.evict("notes")
    said = either.run(command)

    assert (said.status, DATALESS in said.text) == (1, True), said.text
    assert either.read("notes") == "old\nnew\n"


def test_an_evicted_secret_is_not_read_to_look_for_its_copies(either, cloud):
    either.save(".env", "KEY=4f9a8b7c6d5e4f3a\n")
    either.prompt()
    cloud.evict(".env")
    either.bash("echo new >> notes")

    assert "+new" in either.run("show 1", seen_by_claude=True).text
