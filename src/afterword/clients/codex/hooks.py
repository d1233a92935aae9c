"""Codex's hooks, and where its settings are."""

import os

from afterword.base import lean
from afterword.clients import event
from afterword.clients.client import Client, folder
from afterword.clients.event import Event
from afterword.clients.records import LOG_END, Record, end_of, object_at, text_at


def home() -> str:
    return folder("CODEX_HOME", "~/.codex")


def read(name: str, payload: dict[str, object]) -> Event | None:
    parsed = event.read(name, payload)
    if _is_memory_agent(parsed.cwd):
        return None
    return _with_tool_call(parsed, payload) if parsed.tool else parsed


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    """Codex reads files through its shell, and edits them with patches."""
    command = text_at(object_at(payload, "tool_input"), "command")
    if parsed.tool == "apply_patch":
        return parsed._replace(paths=event.patched(command), edits=True)
    if parsed.tool == "Bash":
        ran = _execution(parsed.transcript, text_at(payload, "tool_use_id"))
        folder = text_at(ran, "cwd").removeprefix("file://")
        if "%" in folder:
            from urllib.parse import unquote

            folder = unquote(folder)
        failed = ran.get("exit_code") not in (0, None)
        return parsed._replace(
            command=command, folder=folder, failed=failed, output=text_at(payload, "tool_response")
        )
    return parsed


def _execution(transcript: str, call: str) -> Record:
    """The transcript's record of a command that has just run: only that has its exit code and its folder."""
    end = end_of(transcript)
    try:
        if (at := end.rfind(f'"id":"{call}"'.encode())) < 0:
            return {}
        record = lean.load_json(end[end.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0])
        return object_at(object_at(record, "payload"), "item")
    except (ValueError, AttributeError):
        return {}


def is_headless(parsed: Event) -> bool:
    """`codex exec`. Its transcript says so, unless it keeps none or resumes a person's session."""
    from afterword.clients.ancestors import running

    if (client := running("codex")) and not {"exec", "e"}.isdisjoint(client.arguments):
        return True
    try:
        with open(parsed.transcript, "rb") as file:
            return object_at(lean.load_json(file.readline(LOG_END)), "payload").get("source") == "exec"
    except (OSError, ValueError, AttributeError):
        return False


def _is_memory_agent(cwd: str) -> bool:
    """The agent that tidies Codex's own memories fires the user's hooks; only its folder tells it apart."""
    parent, name = os.path.split(cwd)
    if name not in ("memories", "memories_v2"):
        return False
    return os.path.basename(parent) == ".codex" or os.path.realpath(parent) == os.path.realpath(home())


HARNESS = Client(
    name="codex",
    title="Codex",
    home=home,
    home_variable="CODEX_HOME",
    events={name: name for name in event.EVENTS if name != "PostToolUseFailure"},
    read=read,
    is_headless=is_headless,
    action_tools=("Bash", "apply_patch"),
    external_tools=("mcp__", "read_mcp_resource", "web"),
    own_tools=("mcp__afterword__",),
    hooks_file="hooks.json",
    mcp_file=lambda home: os.path.join(home, "config.toml"),
    mcp_add="mcp add afterword {variables}-- {command}",
    mcp_remove="mcp remove afterword",
    mcp_key="mcp_servers",
    plugins_key="plugins",
    plugin_variables=("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"),
    system_context_limit=12_000,
    trusts_by_position=True,
    off_switches=(("features.hooks", False), ("allow_managed_hooks_only", True)),
    root_keys=("hooks", "description"),
    system_files=("/etc/codex/config.toml", "/etc/codex/hooks.json", "/etc/codex/requirements.toml"),
)
