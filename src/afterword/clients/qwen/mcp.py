"""Qwen Code and our MCP server. It passes on every variable, and asks before each tool that has no rule."""

from collections.abc import Sequence

from afterword.clients import rule_lists
from afterword.clients.mcp_dialect import SERVER, Dialect, Permissions, Rules
from afterword.clients.qwen.hooks import HARNESS
from afterword.clients.records import Record
from afterword.clients.settings_file import lookup

_PREFIX = f"mcp__{SERVER}"


def _entry(program: str) -> Record:
    return {"command": program, "args": ["mcp"]}


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    settings = rule_lists.in_force(HARNESS, home, cwd, ".qwen/settings.json")
    never_asks = any(
        lookup(one, "mcpServers", SERVER, "trust") is True or lookup(one, "tools", "approvalMode") == "yolo"
        for one in settings
    )
    return rule_lists.decisions(settings, _PREFIX, allows_the_rest=never_asks)


def _rules(home: str, tools: Sequence[str], by_plugin: bool) -> Rules:
    return rule_lists.rules(home, _PREFIX, tools)


DIALECT = Dialect(_entry, Permissions(_decisions, _rules))
