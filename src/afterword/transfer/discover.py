"""The tools whose memory can be imported, and whether they have any."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from afterword.errors import AfterwordError
from afterword.gateway import open_gateway
from afterword.settings import Settings, load_settings
from afterword.text.clean import counted
from afterword.transfer import claude, codex, merge, o4, plain
from afterword.transfer.facts import Findings
from afterword.workspace.project import Project, identify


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


def preview(name: str, settings: Settings, project: Project, found: Findings) -> merge.Merge:
    """What an import would do, without creating the store."""
    stored = merge.Stored()
    if found.facts and (settings.gateway_url or os.path.exists(settings.folders.database)):
        with contextlib.closing(open_gateway(settings)) as gateway:
            stored = merge.stored_in(gateway, settings, project.key, found)
    return merge.plan(name, settings.host_id, found, stored)


def _hint(name: str, cwd: str) -> str:
    settings, tool = load_settings(), TOOLS[name]
    project = identify(cwd, settings, record=False)
    found = tool.read(settings, project, None)
    if settings.gateway_url:
        count = len(found.facts)
    else:
        count = sum(step.action != merge.SKIP for step in preview(name, settings, project, found).steps)
    if count:
        memories = counted(count, "memory", "memories")
        return f"{tool.title} has {memories} to import: afterword import --from {name}"
    if name == "o4" and o4.has_unnamed_projects():
        return "o4 keeps memory in the folder that its /memory shows: afterword import --from o4 FOLDER"
    return ""
