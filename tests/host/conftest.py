import contextlib
import tempfile
from pathlib import Path

import pytest

from tests.host.harness import Host, copy_plugin


@pytest.fixture
def make_host():
    """Makes a Host with a copy of this plugin loaded first. Other arguments go to Host."""
    with contextlib.ExitStack() as folders:

        def make(*, shim=True, load=True, plugins=(), **options):
            # Not tmp_path: sockets live under this folder, and their paths must be short.
            root = Path(folders.enter_context(tempfile.TemporaryDirectory(prefix="host-"))).resolve()
            ours = [copy_plugin(root / "plugin", shim=shim)] if load else []
            return Host([*ours, *plugins], root=root, **options)

        yield make


@pytest.fixture
def host(make_host):
    return make_host()


@pytest.fixture
def host_without_shim(make_host):
    return make_host(shim=False)
