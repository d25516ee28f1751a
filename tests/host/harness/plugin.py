"""Copies of the plugin. The client writes into a folder that it loads, so it never gets the checkout."""

import json
import shutil
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
PARTS = (".claude-plugin", "agent_undo", "bin", "commands", "hooks")


def copy_plugin(folder, *, shim=True):
    folder = Path(folder)
    for part in PARTS:
        if (CHECKOUT / part).exists():
            shutil.copytree(CHECKOUT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    if not shim:
        hooks = json.loads((folder / "hooks/hooks.json").read_text())
        del hooks["modules"]
        (folder / "hooks/hooks.json").write_text(json.dumps(hooks))
        (folder / "hooks/shim.js").unlink()
    return folder
