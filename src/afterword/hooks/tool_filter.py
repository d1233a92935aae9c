"""Let most tool calls go before even the settings are read: an agent waits for hundreds of these hooks."""

from afterword import harnesses
from afterword.base import folders
from afterword.base.digest import hashed_session
from afterword.harnesses.event import Event, edited
from afterword.hooks import wire
from afterword.triggers import match, table


def event_to_handle(arguments: wire.Arguments) -> Event | None:
    """None unless the call failed, used the web or MCP, fires a trigger, or is the turn's first edit."""
    event = harnesses.get(arguments.harness).parse(arguments.event, wire.read_payload())
    if event is None or not event.tool:
        return None
    if event.external or (event.failed and event.command):
        return event
    ours = folders.find()
    if paths := edited(event):
        from afterword.handoff import edits

        if not edits.add(ours, hashed_session(arguments.harness, event.session), paths):
            return event
    known = table.read(ours, event.cwd)
    return None if known and known.is_current(ours) and not match.hits(known, event) else event
