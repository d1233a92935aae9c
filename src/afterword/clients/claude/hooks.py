"""Claude Code's hooks, and where its settings are."""

import os
import sys

from afterword.base.folders import variable
from afterword.clients import event
from afterword.clients.client import Client, folder
from afterword.clients.event import Event
from afterword.clients.records import Record, object_at, text_at

SYSTEM_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")

_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")


def home() -> str:
    return folder("CLAUDE_CONFIG_DIR", "~/.claude")


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = event.read(name, payload, turn="prompt_id")
    if parsed.tool:
        parsed = _with_tool_call(parsed, payload)
    launch = variable("CLAUDE_PROJECT_DIR") or parsed.cwd  # `cwd` follows the agent's `cd`, wherever it leads
    inner = _repository_inside(launch, parsed.cwd)
    return parsed._replace(cwd=inner or launch, launch=launch if inner else "")


def _repository_inside(launch: str, cwd: str) -> str:
    """The checkout that holds `cwd`, if it lies inside `launch`. A repository's submodule is its own work."""
    if cwd == launch or "\0" in cwd:
        return ""
    top, folder = os.path.join(os.path.realpath(launch), ""), os.path.realpath(cwd)
    is_checkout = os.path.isdir if os.path.exists(top + ".gitmodules") else os.path.exists
    while folder.startswith(top) and folder != top:
        if is_checkout(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return ""


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, response = object_at(payload, "tool_input"), object_at(payload, "tool_response")
    error, is_shell = text_at(payload, "error"), parsed.tool in _SHELLS
    printed = "\n".join(filter(None, (text_at(response, "stdout"), text_at(response, "stderr"))))
    return parsed._replace(
        paths=tuple(filter(None, (text_at(given, "file_path"), text_at(given, "notebook_path")))),
        edits=parsed.tool in _EDITORS,
        folder=parsed.cwd,
        command=text_at(given, "command") if is_shell else "",
        failed=bool(error) and payload.get("is_interrupt") is not True,
        output=error or (printed if is_shell else ""),
    )


def is_headless(_: Event) -> bool:
    """`claude -p` and the SDKs. An editor may drive the SDK for a person, and then says so."""
    attended = variable("CLAUDE_CODE_SESSION_ATTENDED")
    return attended == "0" if attended else variable("CLAUDE_CODE_ENTRYPOINT").startswith("sdk")


def mcp_file(home: str) -> str:
    """Beside the default home, but inside one that was moved."""
    is_default = home == os.path.expanduser("~/.claude") and not variable("CLAUDE_CONFIG_DIR")
    return os.path.join(os.path.dirname(home) if is_default else home, ".claude.json")


HARNESS = Client(
    name="claude",
    title="Claude Code",
    home=home,
    home_variable="CLAUDE_CONFIG_DIR",
    events={name: name for name in event.EVENTS},
    read=read,
    is_headless=is_headless,
    action_tools=(*_SHELLS, "Read", *_EDITORS),
    external_tools=("mcp__", "ReadMcpResource", "WebFetch", "WebSearch"),
    own_tools=("mcp__afterword__", "mcp__plugin_afterword_afterword__"),
    hooks_file="settings.json",
    mcp_file=mcp_file,
    mcp_add="mcp add --scope user afterword -- {command}",
    plugins_key="enabledPlugins",
    plugin_variables=("CLAUDE_PLUGIN_ROOT",),
    takes_bom=True,
    off_switches=(("disableAllHooks", True), ("allowManagedHooksOnly", True)),
    system_files=(f"{SYSTEM_FOLDER}/managed-settings.json", f"{SYSTEM_FOLDER}/managed-settings.d/*.json"),
)
