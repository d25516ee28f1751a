"""A store from before ignored data, named paths and git's state were kept. Its user is told, once."""

from __future__ import annotations

from agent_undo.scan import data
from agent_undo.scan.snapshot import Snapshot
from agent_undo.store.format import KEEPS_MORE, SETTINGS
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import places


def catch_up(project: Project, snapshot: Snapshot) -> None:
    """Have the snapshot take in what such a version left out. Hold the project's lock."""
    if project.db.text_of(KEEPS_MORE):
        return
    is_old = project.db.text_of(SETTINGS) is not None
    project.db.save(KEEPS_MORE, not is_old)
    if is_old:
        StatCache(project.db).distrust_all()  # its scans did not look for databases or repositories
        snapshot.roots.new_epoch()
        data.look_again(project, snapshot.coverage)


def take_news(project: Project) -> bool:
    """Whether to tell the user now. Of all their projects, only the first does. Hold its lock."""
    if project.db.load(KEEPS_MORE):
        return False
    project.db.save(KEEPS_MORE, True)
    try:
        (places.store() / "told-of-keeping-more").touch(0o600, exist_ok=False)
    except OSError:
        return False
    return True
