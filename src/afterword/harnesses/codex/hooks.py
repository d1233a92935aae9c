"""OpenAI's Codex."""

import os

from afterword.harnesses import event
from afterword.harnesses.event import Event
from afterword.harnesses.harness import Harness, folder


def home() -> str:
    return folder("CODEX_HOME", "~/.codex")


def read(name: str, payload: dict[str, object]) -> Event | None:
    parsed = event.read(name, payload)
    return None if _is_memory_agent(parsed.cwd) else parsed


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
    trusts_by_position=True,
    off_switches=(("features.hooks", False), ("allow_managed_hooks_only", True)),
    root_keys=("hooks", "description"),
    system_files=("/etc/codex/config.toml", "/etc/codex/hooks.json", "/etc/codex/requirements.toml"),
)
