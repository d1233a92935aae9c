"""What every client's file is built from: `Event`, `Answer` and the `Client` record.

Every hook loads this module, so at its top it imports nothing that a bare interpreter has not loaded.
"""

import os
import sys

from afterword.base import lean
from afterword.base.folders import on_disk, variable
from afterword.base.lean import Any, Callable, Iterator, NamedTuple, Sequence
from afterword.errors import InvalidError

Record = dict[str, Any]  # a client's JSON object, in which any key may be missing or hold something else

#: The three that every way of installing has, and without which there is no memory.
MAIN_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
BEFORE_TOOL = "PreToolUse"
EVENTS = (*MAIN_EVENTS, "SubagentStart", *TOOL_EVENTS, BEFORE_TOOL, "StopFailure")

MAX_OUTPUT = 10_000  # bytes; past that, clients cut the context or swap it for a preview
MAX_MESSAGE = 600

EXTERNAL_LABEL = "external: may come from outside text"  # as our MCP tools label such a note
SERVER = "afterword"  # our MCP server's name in a client's settings
READ_ONLY_TOOLS = ("memory_search", "memory_get", "memory_list", "session_search", "session_handoff")
#: For our server's entry. Python would run a `sitecustomize.py` from there before any code of ours.
ISOLATED = {"PYTHONPATH": ""}
# The variables that the MCP server needs to reach a gateway.
CREDENTIAL = "AMP_MEMORY_AUTH_HEADER"
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
PROXIES = tuple(
    spelling
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
    for spelling in (name, name.lower())
)

LOG_END = 300_000  # bytes; one record of a log may hold a command's whole output
_PATCHED = ("*** Update File:", "*** Add File:", "*** Delete File:", "*** Move to:")
_LARGEST_SETTINGS = 10_000_000  # bytes


class Event(NamedTuple):
    """A hook's input, in the one shape that it takes for every client."""

    name: str  # ours, one of EVENTS
    session: str = ""
    turn: str = ""  # empty if the client has no turn id
    cwd: str = ""
    launch: str = ""  # where the session began, if it has gone on to a repository inside that folder
    #: Why a session starts: startup, resume, clear, compact or fork. Before a tool call, it says that the
    #: context has begun anew and its start hook has yet to run.
    source: str = ""
    text: str = ""  # the prompt, or the final message
    agent: str = ""  # a subagent's type; empty for the main agent
    agent_id: str = ""
    continued: bool = False  # another Stop hook made the turn go on
    cut_off: str = ""  # at StopFailure, what ended the turn: "limit" or "error"
    tool: str = ""
    external: bool = False  # it brought in text from the web, or from an MCP server other than ours
    paths: tuple[str, ...] = ()  # the files that the tool read or edited, absolute or from `folder`
    edits: bool = False  # it changed them
    folder: str = ""  # where it ran, if that is not `cwd`
    command: str = ""  # the shell command that it ran
    failed: bool = False  # as far as the client tells
    output: str = ""  # of a command, or of any tool that failed
    takes_context: bool = True  # the client would pass our answer on to the model
    takes_retry: bool = True  # if this call were held, the client would let the model make it again
    may_hide_hold: bool = False  # a script of the model's makes the call, and may catch the refusal
    transcript: str = ""  # its path
    headless: bool = False  # only where the input tells; ask `Client.is_headless`


class Answer(NamedTuple):
    """A hook's output."""

    context: str = ""  # for the model
    message: str = ""  # for the user; the model never sees it
    hold: str = ""  # if any, the tool call does not run, and the model gets this as its result


def read_event(
    name: str, payload: dict[str, object], *, turn: str = "turn_id", reply: str = "last_assistant_message"
) -> Event:
    """Read the fields that the clients share. `turn` and `reply` are the keys in which they differ."""

    def text(key: str) -> str:
        value = payload.get(key)
        if value is not None and not isinstance(value, str):
            raise InvalidError(f"The hook's input has a {key} that is not text.")
        return value or ""

    text_key = {"UserPromptSubmit": "prompt", "Stop": reply}.get(name)
    agent_id = text("agent_id")
    # A main agent that was started as a named one has a type too, but no id.
    is_subagent = agent_id or name == "SubagentStart"
    return Event(
        name,
        session=text("session_id"),
        turn=text(turn),
        cwd=on_disk(text("cwd")),
        source=text("source"),
        text=text(text_key) if text_key else "",
        agent=(text("agent_type") or "default") if is_subagent else "",
        agent_id=agent_id,
        continued=payload.get("stop_hook_active") is True,
        cut_off=failure_kind(text_at(payload, "error")) if name == "StopFailure" else "",
        tool=text("tool_name"),
        transcript=on_disk(text_at(payload, "transcript_path")),
    )


def failure_kind(error: str) -> str:
    """Tell a usage limit from other errors, by a client's code for it."""
    return "limit" if error in ("rate_limit", "billing_error", "usage_limit_exceeded") else "error"


def encode_answer(event_name: str, answer: Answer) -> bytes:
    """Write only keys that every client accepts: Codex drops the whole answer for an unknown one."""
    fields: dict[str, object] = {"continue": True}
    if specific := context_and_hold(answer):
        fields["hookSpecificOutput"] = {"hookEventName": event_name} | specific
    if answer.message:
        fields["systemMessage"] = answer.message
    return lean.dump_json(fields, ensure_ascii=False).encode("utf-8", "ignore")


def context_and_hold(answer: Answer) -> dict[str, str]:
    """Write what is for the model. Never "allow": Claude Code and Copilot would skip their permissions."""
    fields = {"additionalContext": answer.context} if answer.context else {}
    if answer.hold:
        fields |= {"permissionDecision": "deny", "permissionDecisionReason": answer.hold}
    return fields


def edited(event: Event) -> list[str]:
    """List the absolute paths that a tool call has changed."""
    return _reached(event) if event.edits else []


def was_read(event: Event) -> list[str]:
    """List the absolute paths that a tool call has only read."""
    return [] if event.edits else _reached(event)


def _reached(event: Event) -> list[str]:
    paths = () if event.failed else event.paths
    return [os.path.join(event.folder or event.cwd, path) for path in paths if "\0" not in path]


def patched(patch: str) -> tuple[str, ...]:
    """List the files that a patch names in lines such as `*** Update File: a.py`."""
    return tuple(line.partition(":")[2].strip() for line in patch.splitlines() if line.startswith(_PATCHED))


class Rules(NamedTuple):
    """Permission for some tools: items for an array in a JSON file, or else a whole file of our own."""

    file: str
    place: tuple[str, ...] = ()  # the keys that lead to the array
    items: tuple[str, ...] = ()
    text: str = ""


def allowing(home: str, server: str, tools: Sequence[str]) -> Rules:
    """Name the tools for a list of those allowed, as Claude Code and Qwen Code keep."""
    items = tuple(f"{server}__{tool}" for tool in tools)
    return Rules(os.path.join(home, "settings.json"), ("permissions", "allow"), items)


class Permissions(NamedTuple):
    """How a client is told to run our read-only MCP tools without asking."""

    #: What the user's settings say of each such tool: allow, ask, deny, or nothing. It is given the
    #: client's home, a project's folder or none, and whether the server comes from the plugin.
    decisions: Callable[[str, str, bool], dict[str, str]]
    #: What to write, given the home, the tools to allow, and whether the server comes from the plugin.
    rules: Callable[[str, Sequence[str], bool], Rules]


class NativeMemory(NamedTuple):
    """The memory that a client keeps by itself. A hook asks, so as not to repeat what the client loads."""

    is_on: Callable[[str, str], bool]  # given the client's home and the working folder
    index_file: Callable[[str, str], str]  # what every session loads, given the home and the main checkout


class Client(NamedTuple):
    """All that Afterword knows of one client. Its file, such as `codex.py`, holds this as `CLIENT`."""

    # What every client must say.
    name: str  # of its program, of its file here, and for `--harness`
    title: str  # for people
    home: Callable[[], str]  # finds the folder of its settings
    home_variable: str  # the environment variable that moves that folder, if any
    hooks_file: str  # where `install` declares our hooks, from its home
    events: dict[str, str]  # for each of our EVENTS that it has, its own name
    read: Callable[[str, dict[str, object]], Event | None]  # reads a hook's input; None skips the hook
    is_headless: Callable[[Event], bool]  # whether a script may be reading the replies, not a person
    action_tools: tuple[str, ...]  # that run commands, read or edit; if none, PostToolUse matches all
    held_tools: tuple[str, ...]  # that run commands or edit, which PreToolUse matches, if it has that event
    external_tools: tuple[str, ...]  # how the names of its web and MCP tools start
    own_tools: tuple[str, ...]  # how the names of our MCP tools start
    mcp_file: Callable[[str], str]  # finds the file that lists MCP servers, given its home
    mcp_entry: Callable[[str], Record] | None  # our entry there, given our program; None to use `mcp_add`
    mcp_add: str  # its arguments that register our server, with {command} and perhaps {variables}; or none

    # How its hooks run.
    encode: Callable[[str, Answer], bytes] = encode_answer  # writes an answer, given its name for the event
    waits_for_start: bool = True  # it runs the first prompt's hook only once SessionStart has ended
    resumes_with_context: bool = True  # a resumed session still holds what hooks injected before
    reports_compaction: bool = True  # SessionStart runs again after a compaction
    reports_clear: bool = True  # SessionStart tells a clear or a fork from a fresh start
    shell: str = "/bin/sh"  # that it hands a hook's command to, except on Windows; empty for the account's
    passes_env: bool = False  # the table `env` in its settings sets variables for hooks
    takes_context_before_tool: bool = False  # what PreToolUse adds reaches the model, with the result
    skips_tool_hooks: Callable[[], bool] = lambda: False  # they are declared, and it would not run them
    #: Given a transcript's end, what cut its last turn off, if anything: "limit", "error" or "interrupt".
    cut_off: Callable[[bytes], str] = lambda end: ""

    # How its hooks are declared, for `install` and `doctor`.
    file_version: int = 0  # the `version` of a hooks file, if it has one
    root_keys: tuple[str, ...] = ()  # if any, it ignores a hooks file that has other keys
    takes_comments: bool = False  # its hooks file may have comments
    takes_bom: bool = False  # its hooks file may start with a byte order mark
    has_groups: bool = True  # an event lists groups of handlers, not the handlers themselves
    timeout_unit: int = 1  # its units in a second: 1000 for milliseconds
    shows_status: bool = True  # a handler may have a `statusMessage`
    runs_copies_once: bool = False  # a command that two of its files declare runs only once
    trusts_by_position: bool = False  # a hook that moves in the file must be approved again
    off_switches: tuple[tuple[str, bool], ...] = ()  # a dotted key, and the value that stops a user's hooks
    own_files: tuple[str, ...] = ()  # paths in its home, to which `install` copies files of this folder
    plugins_key: str = ""  # the table of plugins in its settings, if it can load ours
    plugin_variables: tuple[str, ...] = ()  # it sets these to the folder of the plugin whose hook runs
    plugin_gives_way: bool = False  # the plugin's hook does nothing where `install` has declared one too
    project_files: tuple[str, ...] = ()  # a project's own settings, from its folder
    folder_trust: tuple[str, object] | None = None  # what `mcp_file` says of a trusted project
    needs_folder_trust: bool = False  # it reads `project_files` only in such a folder
    system_files: tuple[str, ...] = ()  # globs of the administrator's settings, the usual file first
    system_context_limit: int = 0  # the `additionalContextLimit` of system-wide hooks, if it takes one

    # How it treats our MCP server, for `setup` and `doctor`.
    mcp_key: str = "mcpServers"  # the table of servers in `mcp_file`
    mcp_remove: str = "mcp remove --scope user afterword"  # its arguments that undo `mcp_add`, or none
    mcp_permissions: Permissions | None = None  # None if it needs none, or we cannot give it any
    #: Whether it would keep this environment variable, which is set, from the server of this entry.
    mcp_withholds: Callable[[Record, str], bool] = lambda entry, name: False
    #: Tells the user what to write in this entry so that these variables reach the server.
    mcp_passing: Callable[[Record, list[str]], str] = lambda entry, names: ""

    # What it remembers by itself.
    native_memory: NativeMemory | None = None
    has_transcripts: bool = False  # `NAME_history.py` exists, with `FORMAT` and `ask`

    def event_name(self, name: str) -> str:
        """Give the client's name for one of our events."""
        if name not in self.events:
            raise InvalidError(f"{self.title} has no such event. Use one of: {', '.join(self.events)}.")
        return self.events[name]

    def parse(self, name: str, payload: dict[str, object]) -> Event | None:
        """Read a hook's input. None for input that no hook should act on."""
        self.event_name(name)  # raises if it has no such event
        parsed = self.read(name, payload)
        if parsed is None:
            return None
        found_external_note = parsed.tool.startswith(self.own_tools) and EXTERNAL_LABEL in str(payload)
        return (
            parsed._replace(external=True) if found_external_note or self.is_external(parsed.tool) else parsed
        )

    def write(self, name: str, answer: Answer) -> bytes:
        return self.encode(self.events.get(name, ""), answer)

    def declare(self, name: str, handler: Record, *, system: bool = False) -> list[Record]:
        """Build the groups that run a handler on one of our events. The handler's timeout is in seconds."""
        handler = handler | {"timeout": handler["timeout"] * self.timeout_unit}
        if not self.shows_status:
            handler.pop("statusMessage", None)
        if system and self.system_context_limit and name != "Stop":
            handler["additionalContextLimit"] = self.system_context_limit
        if not self.has_groups:
            return [handler]
        if name == BEFORE_TOOL:
            return [{"matcher": f"^({'|'.join(self.held_tools)})$", "hooks": [handler]}]
        if name != "PostToolUse" or not self.action_tools:
            return [{"hooks": [handler]}]
        # Two groups, because version 0.1 may have written the first, and Codex would not trust it changed.
        matchers = (f"^({'|'.join(self.external_tools)}).*", f"^({'|'.join(self.action_tools)})$")
        return [{"matcher": matcher, "hooks": [handler]} for matcher in matchers]

    def blank_file(self) -> Record:
        """Build a hooks file with no hooks in it."""
        return {"version": self.file_version} if self.file_version else {}

    def needs_claude_hook(self, name: str) -> bool:
        """Tell whether Claude Code's hook should serve this client: not if it has its own for the event."""
        return name in self.events and not self._times_declared(name)

    def has_tool_hooks(self) -> bool:
        """Tell whether it is set up to run our hook after web and MCP tools, and after commands."""
        is_plugin = any(map(variable, self.plugin_variables))
        is_declared = is_plugin or self._times_declared("PostToolUse") > bool(self.action_tools)
        return is_declared and not self.skips_tool_hooks()

    def _times_declared(self, name: str) -> int:
        ours = f" {name} --harness {self.name}".encode()
        files = (os.path.join(self.home(), self.hooks_file), *self.system_files)
        return sum(end_of(path).count(ours) for path in files)

    def is_external(self, tool: str) -> bool:
        """Tell whether the tool brings in text from the web, or from an MCP server other than ours."""
        return tool.startswith(self.external_tools) and not tool.startswith(self.own_tools)

    @property
    def has_native_memory(self) -> bool:
        return self.native_memory is not None

    def native_is_on(self, cwd: str) -> bool:
        """Tell whether the client loads its own memory. Settings that it could not read count as unset."""
        return self.native_memory is not None and self.native_memory.is_on(self.home(), cwd)

    def native_index(self, main_root: str) -> str:
        """Find the file of its own memory that the client loads, if `native_is_on`."""
        return self.native_memory.index_file(self.home(), main_root) if self.native_memory else ""


def load(name: str) -> Any:
    """Import a module of this package, such as `codex`. `importlib` would cost a hook more."""
    __import__(path := f"afterword.clients.{name}")
    return sys.modules[path]


def named_folder(name: str, default: str) -> str:
    """Find the folder that an environment variable names, or else the default."""
    return os.path.abspath(os.path.expanduser(variable(name) or default))


def upwards(folder: str) -> list[str]:
    """List a folder and those above it, nearest first."""
    parent = os.path.dirname(folder)
    return [folder, *upwards(parent)] if parent != folder else [folder] * bool(folder)


def system_folder(platform: str, title: str, name: str) -> str:
    """Find the usual place for an administrator's settings. macOS has the title, and the others the name."""
    places = {"darwin": f"/Library/Application Support/{title}", "win32": f"C:/ProgramData/{name}"}
    return places.get(platform, f"/etc/{name}")


def text_at(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def word_at(record: Record, key: str) -> str:
    return text_at(record, key).lower()


def object_at(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def objects_at(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_in(content: object) -> list[str]:
    """List the texts of a message, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    return [
        part if isinstance(part, str) else text_at(part, "text")
        for part in parts
        if isinstance(part, str) or (isinstance(part, dict) and not part.get("thought"))
    ]


def text_of(path: str) -> str:
    """Read a settings file; empty if it cannot be. A repository could link one to a pipe that never ends."""
    if os.path.isfile(path):
        with lean.suppress(OSError), open(path, "rb") as file:
            content = file.read(min(os.path.getsize(path), _LARGEST_SETTINGS))
            return content.decode("utf-8", "replace").removeprefix("\ufeff")
    return ""


def end_of(path: str) -> bytes:
    """Read the end of a client's log; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - LOG_END))
            return file.read()
    except (OSError, ValueError):
        return b""


def last_first(lines: bytes) -> Iterator[Record]:
    """Yield the records of a piece of a log, last first. A line that was cut is passed over."""
    for line in reversed(lines.splitlines()):
        try:
            record = lean.load_json(line) if line.startswith(b"{") and line.endswith(b"}") else None
        except (ValueError, RecursionError):
            continue
        if record:
            yield record


def last_with(lines: bytes, text: bytes) -> Record:
    """Find the last record of a piece of a log that has this text in it. Empty if there is none."""
    if (at := lines.rfind(text)) < 0:
        return {}
    return next(last_first(lines[lines.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]), {})
