import functools
import http.server
import tempfile
import threading
from pathlib import Path

import pytest

from tests.install import pythons
from tests.install.machine import Machine


@pytest.fixture
def machine(request):
    python = getattr(request, "param", pythons.oldest)()
    with tempfile.TemporaryDirectory(prefix="machine-") as root:
        yield Machine(Path(root).resolve(), python)


@pytest.fixture
def slow_index(machine):
    """An index on loopback that answers once `open` is set. `asked` is set by the first request."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            server.asked.set()
            server.open.wait(120)
            super().do_GET()

    handler = functools.partial(Handler, directory=machine.wheels)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.paths, server.asked, server.open = [], threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        machine.set_index(f"http://127.0.0.1:{server.server_port}/")
        yield server
        server.open.set()
        server.shutdown()
