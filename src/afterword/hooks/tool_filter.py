"""Let most tool calls go before even the settings are read: an agent waits for hundreds of these hooks."""

from afterword.base import folders
from afterword.base.lean import hashed_session
from afterword.clients.client import Event, edited
from afterword.workspace.triggers import match, table


def needs_handling(harness: str, event: Event) -> bool:
    """Whether the call failed, used the web or MCP, fires a trigger, or is the turn's first edit."""
    if not event.tool:
        return False
    if event.external or (event.failed and event.command):
        return True
    ours = folders.find()
    if paths := edited(event):
        from afterword.workspace.handoff import edits

        if not edits.add(ours, hashed_session(harness, event.session), paths):
            return True
    known = table.read(ours, event.cwd)
    return not (known and known.is_current(ours)) or bool(match.hits(known, event))
