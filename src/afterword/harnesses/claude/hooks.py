"""Anthropic's Claude Code."""

import os
import sys

from afterword.base.folders import variable
from afterword.harnesses import event
from afterword.harnesses.event import Event
from afterword.harnesses.harness import Harness, folder

SYSTEM_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


def home() -> str:
    return folder("CLAUDE_CONFIG_DIR", "~/.claude")


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = event.read(name, payload, turn="prompt_id")
    # `cwd` follows the agent's `cd`, which may lead into another repository.
    return parsed._replace(cwd=variable("CLAUDE_PROJECT_DIR") or parsed.cwd)


def mcp_file(home: str) -> str:
    """Beside the default home, but inside one that was moved."""
    is_default = home == os.path.expanduser("~/.claude") and not variable("CLAUDE_CONFIG_DIR")
    return os.path.join(os.path.dirname(home) if is_default else home, ".claude.json")


HARNESS = Harness(
    name="claude",
    title="Claude Code",
    home=home,
    events={name: name for name in event.EVENTS},
    read=read,
    external_tools=("mcp__", "ReadMcpResource", "WebFetch", "WebSearch"),
    own_tools=("mcp__afterword__", "mcp__plugin_afterword_afterword__"),
    hooks_file="settings.json",
    mcp_file=mcp_file,
    mcp_add="mcp add --scope user afterword -- {command}",
    plugins_key="enabledPlugins",
    takes_bom=True,
    off_switches=(("disableAllHooks", True), ("allowManagedHooksOnly", True)),
    system_files=(f"{SYSTEM_FOLDER}/managed-settings.json", f"{SYSTEM_FOLDER}/managed-settings.d/*.json"),
)
