"""OpenAI's Codex: its hooks, its own memory and our MCP server.

It runs read-only MCP tools without asking, and passes on few variables to a server.
"""

import os

from afterword.base import lean
from afterword.base.folders import variable
from afterword.clients import running
from afterword.clients.client import (
    BEFORE_TOOL,
    EVENTS,
    LOG_END,
    SERVER,
    Client,
    Event,
    NativeMemory,
    Record,
    end_of,
    failure_kind,
    last_first,
    last_with,
    named_folder,
    object_at,
    patched,
    read_event,
    text_at,
    text_of,
    texts_in,
)

_PASSED_ANYWAY = ("SSL_CERT_FILE",)


def home() -> str:
    return named_folder("CODEX_HOME", "~/.codex")


def read(name: str, payload: dict[str, object]) -> Event | None:
    parsed = read_event(name, payload)
    if _is_memory_agent(parsed.cwd):
        return None
    return _with_tool_call(parsed, payload) if parsed.tool else parsed


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    """Add what the tool did. Codex reads files through its shell, and edits them with patches."""
    command = text_at(object_at(payload, "tool_input"), "command")
    call = text_at(payload, "tool_use_id")
    parsed = parsed._replace(may_hide_hold=call.startswith("exec-"))  # in its code mode
    if parsed.tool == "apply_patch":
        return parsed._replace(paths=patched(command), edits=True)
    if parsed.tool == "Bash":
        ran = {} if parsed.name == BEFORE_TOOL else _execution(parsed.transcript, call)
        folder = _path_of(text_at(ran, "cwd"))
        failed = ran.get("exit_code") not in (0, None)
        return parsed._replace(
            command=command, folder=folder, failed=failed, output=text_at(payload, "tool_response")
        )
    return parsed


def _path_of(address: str) -> str:
    """Read a `file:` URL, such as `file:///C:/my%20shop` or `file://server/share`. A path stays as it is."""
    if not address.startswith("file://"):
        return address
    path = address.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    if os.name != "nt":
        return path
    return os.path.normpath(path[1:] if path[2:3] == ":" else path if path.startswith("/") else f"//{path}")


def _execution(transcript: str, call: str) -> Record:
    """Find the transcript's record of a command that has just run, which has its exit code and folder."""
    record = last_with(end_of(transcript), f'"id":"{call}"'.encode("utf-8", "replace"))
    return object_at(object_at(record, "payload"), "item")


def is_headless(parsed: Event) -> bool:
    """Recognise `codex exec`. Its transcript says so, unless it keeps none or resumes a person's session."""
    arguments, _ = running("codex")
    if not {"exec", "e"}.isdisjoint(arguments):
        return True
    try:
        with open(parsed.transcript, "rb") as file:
            first = next(last_first(file.readline(LOG_END)), {})
    except (OSError, ValueError):
        return False
    return object_at(first, "payload").get("source") == "exec"


def _cut_off(end: bytes) -> str:
    """Read how the last turn ended. No hook runs after an error or an interrupt."""
    for record in last_first(end):
        event = object_at(record, "payload") if record.get("type") == "event_msg" else {}
        if event.get("type") == "turn_aborted":
            return "interrupt"
        if event.get("type") in ("task_started", "task_complete"):
            error = object_at(event, "error")
            return failure_kind(text_at(error, "codex_error_info")) if error else ""
    return ""


def _skips_tool_hooks() -> bool:
    """Tell whether the user has approved hooks, but none for tools. It skips such a hook without a word."""
    settings = end_of(os.path.join(home(), "config.toml"))
    return b":stop:" in settings and b":post_tool_use:" not in settings


def _is_memory_agent(cwd: str) -> bool:
    """Recognise by its folder the agent that tidies Codex's own memories, which fires the user's hooks."""
    parent, name = os.path.split(cwd)
    if name not in ("memories", "memories_v2"):
        return False
    return os.path.basename(parent) == ".codex" or os.path.realpath(parent) == os.path.realpath(home())


def _memory_is_on(home: str, cwd: str) -> bool:
    text = text_of(os.path.join(home, "config.toml"))
    if "memories" not in text:
        return False
    import tomllib

    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError):
        return False
    is_enabled = object_at(settings, "features").get("memories") is True
    return is_enabled and object_at(settings, "memories").get("use_memories") is not False


def _memory_index(home: str, main_root: str) -> str:
    return os.path.join(home, "memories", "memory_summary.md")


def _withholds(entry: Record, name: str) -> bool:
    is_named = name in (*_PASSED_ANYWAY, *texts_in(entry.get("env_vars", [])))
    return not is_named and object_at(entry, "env").get(name) not in (variable(name), os.environ[name])


def _passing(entry: Record, names: list[str]) -> str:
    """Advise `env_vars`: `codex mcp add` only writes down values, which is wrong for a token or a proxy."""
    every = [*texts_in(entry.get("env_vars", [])), *names]
    return f"Set env_vars = {lean.dump_json(every)} under [mcp_servers.{SERVER}]"


CLIENT = Client(
    name="codex",
    title="Codex",
    home=home,
    home_variable="CODEX_HOME",
    events={name: name for name in EVENTS if not name.endswith("Failure")},
    read=read,
    is_headless=is_headless,
    action_tools=("Bash", "apply_patch"),
    held_tools=("Bash", "apply_patch"),
    external_tools=("mcp__", "read_mcp_resource", "web"),
    own_tools=("mcp__afterword__",),
    hooks_file="hooks.json",
    mcp_file=lambda home: os.path.join(home, "config.toml"),
    mcp_entry=None,
    mcp_add="mcp add afterword {variables}-- {command}",
    mcp_remove="mcp remove afterword",
    mcp_key="mcp_servers",
    plugins_key="plugins",
    plugin_variables=("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"),
    system_context_limit=12_000,
    trusts_by_position=True,
    cut_off=_cut_off,
    skips_tool_hooks=_skips_tool_hooks,
    off_switches=(("features.hooks", False), ("allow_managed_hooks_only", True)),
    shell="",
    project_files=(".codex/config.toml", ".codex/hooks.json"),
    folder_trust=("trust_level", "trusted"),
    needs_folder_trust=True,
    root_keys=("hooks", "description"),
    system_files=("/etc/codex/config.toml", "/etc/codex/hooks.json", "/etc/codex/requirements.toml"),
    mcp_withholds=_withholds,
    mcp_passing=_passing,
    native_memory=NativeMemory(_memory_is_on, _memory_index),
    takes_context_before_tool=True,
    has_transcripts=True,
)
