"""Codex's hooks, and where its settings are."""

import os

from afterword.harnesses import event
from afterword.harnesses.event import Event
from afterword.harnesses.harness import Harness, folder
from afterword.harnesses.records import Record, object_at, text_at

_PATCHED = ("*** Update File:", "*** Add File:", "*** Delete File:", "*** Move to:")


def home() -> str:
    return folder("CODEX_HOME", "~/.codex")


def read(name: str, payload: dict[str, object]) -> Event | None:
    parsed = event.read(name, payload)
    if _is_memory_agent(parsed.cwd):
        return None
    return _with_tool_call(parsed, payload) if parsed.tool else parsed


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    """Codex reads files through its shell, edits them with patches, and gives no exit code."""
    command = text_at(object_at(payload, "tool_input"), "command")
    if parsed.tool == "apply_patch":
        lines = (line for line in command.splitlines() if line.startswith(_PATCHED))
        return parsed._replace(paths=tuple(line.partition(":")[2].strip() for line in lines))
    if parsed.tool == "Bash":
        return parsed._replace(command=command, output=text_at(payload, "tool_response"))
    return parsed


def _is_memory_agent(cwd: str) -> bool:
    """The agent that tidies Codex's own memories fires the user's hooks; only its folder tells it apart."""
    parent, name = os.path.split(cwd)
    if name not in ("memories", "memories_v2"):
        return False
    return os.path.basename(parent) == ".codex" or os.path.realpath(parent) == os.path.realpath(home())


HARNESS = Harness(
    name="codex",
    title="Codex",
    home=home,
    home_variable="CODEX_HOME",
    events={name: name for name in event.EVENTS},
    read=read,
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
