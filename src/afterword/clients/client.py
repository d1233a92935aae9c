"""What Afterword must know of a client: its hooks' input, output and declarations, and its files."""

import os
import sys
from collections.abc import Callable

from afterword.base.folders import variable
from afterword.base.lean import TYPE_CHECKING, Any, NamedTuple
from afterword.clients import event
from afterword.clients.event import Answer, Event
from afterword.clients.records import end_of
from afterword.errors import InvalidError

if TYPE_CHECKING:
    from afterword.clients.child import Question, Reply
    from afterword.clients.transcript import Format


class Client(NamedTuple):
    name: str  # also the name of its program, and of its package here
    title: str
    home: Callable[[], str]
    home_variable: str  # the one that moves its home, if any
    events: dict[str, str]  # our name: the host's, for each event that it has
    read: Callable[[str, dict[str, object]], Event | None]
    is_headless: Callable[[Event], bool]  # a script may be reading the replies, not a person
    action_tools: tuple[str, ...]  # those that run commands, and read or edit files; none to hear of all
    external_tools: tuple[str, ...]  # how the names of its web and MCP tools start
    own_tools: tuple[str, ...]  # how the names of our MCP tools start

    hooks_file: str  # in its home
    mcp_file: Callable[[str], str]  # from its home, the file that lists MCP servers
    mcp_add: str  # the arguments that register our server, with {command} and perhaps {variables}; or none
    mcp_remove: str = "mcp remove --scope user afterword"
    mcp_key: str = "mcpServers"
    encode: Callable[[str, Answer], bytes] = event.encode  # given the host's name for the event
    own_files: tuple[str, ...] = ()  # files of its package here, which `install` copies to its home
    file_version: int = 0  # the `version` of a hooks file, if it has one
    has_groups: bool = True  # an event lists groups of handlers, not the handlers themselves
    plugins_key: str = ""  # the table of its plugins, if it can load ours
    plugin_variables: tuple[str, ...] = ()  # it sets these to the folder of the plugin whose hook runs
    timeout_unit: int = 1  # the host's units in a second
    system_context_limit: int = 0  # the `additionalContextLimit` of system-wide hooks, if it takes one
    waits_for_start: bool = True  # it runs the first prompt's hook only once SessionStart has ended
    resumes_with_context: bool = True  # a resumed session still holds what hooks injected before
    reports_compaction: bool = True  # SessionStart runs again after it
    shows_status: bool = True  # it takes `statusMessage`
    trusts_by_position: bool = False  # a hook that moves must be approved again
    has_native_memory: bool = True  # its package has a module `native`
    has_transcripts: bool = True  # its package has the modules `transcripts` and `headless`
    takes_comments: bool = False  # in its hooks file
    takes_bom: bool = False  # it can read a hooks file that starts with a byte order mark
    off_switches: tuple[tuple[str, bool], ...] = ()  # a dotted key, and the value that stops a user's hooks
    root_keys: tuple[str, ...] = ()  # if any, the host drops a hooks file that has other keys
    system_files: tuple[str, ...] = ()  # globs of the administrator's files, the usual one first

    def event_name(self, name: str) -> str:
        if name not in self.events:
            raise InvalidError(f"{self.title} has no such event. Use one of: {', '.join(self.events)}.")
        return self.events[name]

    def parse(self, name: str, payload: dict[str, object]) -> Event | None:
        """None for input that no hook should act on."""
        self.event_name(name)
        parsed = self.read(name, payload)
        return parsed._replace(external=True) if parsed and self.is_external(parsed.tool) else parsed

    def write(self, name: str, answer: Answer) -> bytes:
        return self.encode(self.events.get(name, ""), answer)

    def declare(self, name: str, handler: dict[str, Any], *, system: bool = False) -> list[dict[str, Any]]:
        """The groups that run a handler on one of our events. The handler's timeout is in seconds."""
        handler = handler | {"timeout": handler["timeout"] * self.timeout_unit}
        if not self.shows_status:
            handler.pop("statusMessage", None)
        if system and self.system_context_limit and name != "Stop":
            handler["additionalContextLimit"] = self.system_context_limit
        if not self.has_groups:
            return [handler]
        if name != "PostToolUse" or not self.action_tools:
            return [{"hooks": [handler]}]
        # Two groups, because version 0.1 may have written the first, and Codex would not trust it changed.
        matchers = (f"^({'|'.join(self.external_tools)}).*", f"^({'|'.join(self.action_tools)})$")
        return [{"matcher": matcher, "hooks": [handler]} for matcher in matchers]

    def blank_file(self) -> dict[str, Any]:
        """A hooks file with no hooks in it."""
        return {"version": self.file_version} if self.file_version else {}

    def stands_in(self, name: str) -> bool:
        """Whether another client's hook should serve this one: not if it runs a hook of its own for that."""
        ours = f" {name} --harness {self.name}".encode()
        files = (os.path.join(self.home(), self.hooks_file), *self.system_files)
        return name in self.events and not any(ours in end_of(path) for path in files)

    def is_external(self, tool: str) -> bool:
        """Whether the tool brings in text from the web, or from an MCP server other than ours."""
        return tool.startswith(self.external_tools) and not tool.startswith(self.own_tools)

    def native_is_on(self, cwd: str) -> bool:
        """Whether the client loads its own memory. Settings that it could not read count as unset."""
        return self.has_native_memory and bool(module_of(self.name, "native").is_on(self.home(), cwd))

    def native_index(self, main_root: str) -> str:
        """The file of its own memory that the client loads, if `native_is_on`."""
        return str(module_of(self.name, "native").index_file(self.home(), main_root))

    def transcripts(self) -> "Format":
        from afterword.clients.transcript import UNREAD

        if not self.has_transcripts:
            return UNREAD
        format: Format = module_of(self.name, "transcripts").FORMAT
        return format

    def ask(self, question: "Question", folder: str) -> "Reply":
        """Run the client headless in an empty folder, under the user's own sign-in."""
        from afterword.clients.child import Child

        if not self.has_transcripts:
            raise InvalidError(f"Afterword cannot put questions to {self.title}. Choose another client.")
        reply: Reply = module_of(self.name, "headless").ask(Child(self.name, folder), question)
        return reply


def module_of(name: str, module: str) -> Any:
    """A module of one client's package, imported on use. `importlib` would cost a hook more."""
    __import__(path := f"afterword.clients.{name}.{module}")
    return sys.modules[path]


def folder(name: str, default: str) -> str:
    """The folder that an environment variable names, or else the default."""
    return os.path.abspath(os.path.expanduser(variable(name) or default))


def system_folder(platform: str, title: str, name: str) -> str:
    """The usual place for an administrator's settings. macOS has the title, and the others the name."""
    places = {"darwin": f"/Library/Application Support/{title}", "win32": f"C:/ProgramData/{name}"}
    return places.get(platform, f"/etc/{name}")


def is_scripted(program: str, has_prompt: Callable[[list[str]], bool] = lambda arguments: False) -> bool:
    """`-p`, or a pipe at either end other than an editor's. For clients whose hook input does not tell."""
    from afterword.clients.ancestors import running

    if (client := running(program)) is None:
        return False
    flags = {argument.partition("=")[0] for argument in client.arguments}
    if flags & {"-p", "--prompt", "--print"} or has_prompt(client.arguments):
        return True
    return not (client.at_terminal or flags & {"--acp", "--experimental-acp"})
