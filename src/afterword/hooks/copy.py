"""What a system hook does for the copy of the program that it runs from."""

import os

from afterword.base import folders
from afterword.base.files import read_record, write_record
from afterword.base.lean import dump_json, suppress
from afterword.clients.client import MAX_MESSAGE, MAX_OUTPUT
from afterword.hooks.wire import Arguments

_ROOM = MAX_OUTPUT - 2 * MAX_MESSAGE  # for the context, beside a message and the JSON around both


def leave_flags_and_tidy(given: Arguments) -> None:
    """Leave the hook's flags for the command line and the MCP server, and let old copies go."""
    if not (copy := folders.own_copy()):
        return
    path = os.path.join(copy, folders.FLAGS_FILE)
    flags = {"gatewayUrl": given.gateway_url, "personalNotes": given.personal_notes}
    with suppress(OSError):
        if read_record(path) != flags:
            write_record(path, flags, durable=True)
        if given.event == "SessionStart" and _has_other_copy(copy):
            from afterword.setup import rollout

            rollout.tidy()


def with_command_named(context: str, told: list[str]) -> str:
    """Join the two, and name our command as this user can run it. Empty if there is no room for that.

    All of the context but its footer is quoted, and so stays as it is.
    """
    from afterword.base.program import named
    from afterword.memory.render import HOW_TO_FETCH

    text = "\n".join(filter(None, (context.replace(HOW_TO_FETCH, named(HOW_TO_FETCH)), *map(named, told))))
    return text if len(dump_json(text, ensure_ascii=False).encode("utf-8", "ignore")) < _ROOM else ""


def _has_other_copy(copy: str) -> bool:
    """Tell whether there is another copy. Only a copy's name has the length of this one's, and no suffix."""
    folder, name = os.path.split(copy)
    return any(other != name and len(other) == len(name) and other.isalnum() for other in os.listdir(folder))
