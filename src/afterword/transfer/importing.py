"""The tools whose memory can be imported, and whether they have any."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from afterword.errors import AfterwordError
from afterword.gateway import open_gateway
from afterword.memory.model import MAX_PAGE
from afterword.settings import Settings, load_settings
from afterword.text.clean import counted
from afterword.transfer import matching
from afterword.transfer.facts import Findings
from afterword.transfer.readers import claude, codex, o4, plain
from afterword.workspace import following
from afterword.workspace.following import Followed
from afterword.workspace.project import Project, identify
from afterword.workspace.workspace import Workspace


class Tool(NamedTuple):
    title: str
    read: Callable[[Settings, Project, Path | None], Findings]


TOOLS = {
    "claude": Tool("Claude Code", claude.read),
    "codex": Tool("Codex", codex.read),
    "o4": Tool("o4", o4.read),
}
MARKDOWN = "markdown"
READERS = TOOLS | {MARKDOWN: Tool("Markdown", plain.read)}


def importable(cwd: str) -> list[str]:
    """A line for each tool that has memory which is not imported yet. It writes and sends nothing."""
    hints = []
    for name in TOOLS:
        # A hint is never worth a failed install; `import` names the trouble.
        with contextlib.suppress(AfterwordError, OSError):
            hints.append(_hint(name, cwd))
    return list(filter(None, hints))


def preview(name: str, settings: Settings, project: Project, found: Findings) -> matching.Plan:
    """What an import would do, without creating the store."""
    stored = matching.Stored()
    if found.facts and (settings.gateway_url or os.path.exists(settings.folders.database)):
        with contextlib.closing(open_gateway(settings)) as gateway:
            stored = matching.stored_in(gateway, settings, project.key, found)
    return matching.plan(name, settings.host_id, found, stored)


def _hint(name: str, cwd: str) -> str:
    settings, tool = load_settings(), TOOLS[name]
    project = identify(cwd, settings, record=False)
    found = tool.read(settings, project, None)
    if settings.gateway_url:
        count = len(found.facts)
    else:
        count = sum(step.action != matching.SKIP for step in preview(name, settings, project, found).steps)
    if count:
        memories = counted(count, "memory", "memories")
        return f"{tool.title} has {memories} to import: afterword import --from {name}"
    if name == "o4" and o4.has_unnamed_projects():
        return "o4 keeps memory in the folder that its /memory shows: afterword import --from o4 FOLDER"
    return ""


def catch_up(settings: Settings, checkout: str) -> None:
    with contextlib.closing(Workspace(checkout, settings, may_run_model=False)) as here:
        for source in following.followed(settings.folders, here.project.key):
            if source.tool in TOOLS and source.has_changed:
                import_from(here, source)


def import_from(here: Workspace, source: Followed) -> None:
    settings, project = here.settings, here.project
    stamp = following.stamp_of(source.places)  # first, so that a change made meanwhile is read next time
    found = TOOLS[source.tool].read(settings, project, Path(source.path) if source.path else None)
    stored = matching.stored_in(here.gateway, settings, project.key, found)
    planned = matching.plan(source.tool, settings.host_id, found, stored)
    rows = [step.memory for step in planned.steps if step.action != matching.SKIP]
    for start in range(0, len(rows), MAX_PAGE):
        here.gateway.import_memories(rows[start : start + MAX_PAGE])
    matching.finish(here.gateway, planned, found)
    if source in following.followed(settings.folders, project.key):  # or the user has stopped it meanwhile
        places = list(map(str, found.looked_in))
        following.follow(settings.folders, project.key, source._replace(places=places, stamp=stamp))
