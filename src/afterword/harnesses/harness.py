"""What Afterword must know of a client: how to read its hook input, and where its settings are."""

import os
from collections.abc import Callable

from afterword.base.folders import variable
from afterword.base.lean_typing import NamedTuple
from afterword.errors import InvalidError
from afterword.harnesses.event import Event


class Harness(NamedTuple):
    name: str  # also the name of its program
    title: str
    home: Callable[[], str]
    events: dict[str, str]  # our name: the host's, for each event that it has
    read: Callable[[str, dict[str, object]], Event | None]
    external_tools: tuple[str, ...]  # how the names of its web and MCP tools start
    own_tools: tuple[str, ...]  # how the names of our MCP tools start

    hooks_file: str  # in its home
    mcp_file: Callable[[str], str]  # from its home, the file that lists MCP servers
    mcp_add: str  # the arguments that register our server, with {command} and perhaps {variables}
    mcp_remove: str = "mcp remove --scope user afterword"
    mcp_key: str = "mcpServers"
    plugins_key: str = ""  # the table of its plugins, if it can load ours
    timeout_unit: int = 1  # the host's units in a second
    resumes_with_context: bool = True  # a resumed session still holds what hooks injected before
    shows_status: bool = True  # it takes `statusMessage`
    trusts_by_position: bool = False  # a hook that moves must be approved again
    has_native_memory: bool = True  # `afterword.native` can tell whether it is on
    takes_bom: bool = False  # it can read a hooks file that starts with a byte order mark
    off_switches: tuple[tuple[str, bool], ...] = ()  # a dotted key, and the value that stops a user's hooks
    root_keys: tuple[str, ...] = ()  # if any, the host drops a hooks file that has other keys
    system_files: tuple[str, ...] = ()  # globs of the administrator's files, the usual one first

    def event_name(self, event: str) -> str:
        if event not in self.events:
            raise InvalidError(f"{self.title} has no such event. Use one of: {', '.join(self.events)}.")
        return self.events[event]

    def parse(self, event: str, payload: dict[str, object]) -> Event | None:
        """None for input that no hook should act on."""
        self.event_name(event)
        parsed = self.read(event, payload)
        if parsed and parsed.tool.startswith(self.external_tools):
            return parsed._replace(external=not parsed.tool.startswith(self.own_tools))
        return parsed


def folder(name: str, default: str) -> str:
    """The folder that an environment variable names, or else the default."""
    return os.path.abspath(os.path.expanduser(variable(name) or default))
