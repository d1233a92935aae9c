"""Import a followed memory again, in upkeep's detached child."""

import contextlib
from pathlib import Path

from afterword.memory.model import MAX_PAGE
from afterword.settings import Settings
from afterword.transfer import merge
from afterword.transfer.discover import TOOLS
from afterword.workspace import following
from afterword.workspace.following import Followed
from afterword.workspace.workspace import Workspace


def catch_up(settings: Settings, checkout: str) -> None:
    with contextlib.closing(Workspace(checkout, settings, may_run_model=False)) as here:
        for source in following.followed(settings.folders, here.project.key):
            if source.tool in TOOLS and source.has_changed:
                import_from(here, source)


def import_from(here: Workspace, source: Followed) -> None:
    settings, project = here.settings, here.project
    stamp = following.stamp_of(source.places)  # first, so that a change made meanwhile is read next time
    found = TOOLS[source.tool].read(settings, project, Path(source.path) if source.path else None)
    stored = merge.stored_in(here.gateway, settings, project.key, found)
    planned = merge.plan(source.tool, settings.host_id, found, stored)
    rows = [step.memory for step in planned.steps if step.action != merge.SKIP]
    for start in range(0, len(rows), MAX_PAGE):
        here.gateway.import_memories(rows[start : start + MAX_PAGE])
    merge.finish(here.gateway, planned, found)
    if source in following.followed(settings.folders, project.key):  # or the user has stopped it meanwhile
        places = list(map(str, found.looked_in))
        following.follow(settings.folders, project.key, source._replace(places=places, stamp=stamp))
