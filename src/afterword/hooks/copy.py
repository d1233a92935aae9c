"""What a system hook does for the copy of the program that it runs from."""

import os

from afterword.base import folders
from afterword.base.files import read_record, write_record
from afterword.base.lean import suppress
from afterword.hooks.wire import Arguments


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


def _has_other_copy(copy: str) -> bool:
    """Tell whether there is another copy. Only a copy's name has the length of this one's, and no suffix."""
    folder, name = os.path.split(copy)
    return any(other != name and len(other) == len(name) and other.isalnum() for other in os.listdir(folder))
