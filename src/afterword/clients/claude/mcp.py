"""Claude Code and our MCP server. It passes on every variable, and asks before each tool that has no rule."""

from collections.abc import Sequence

from afterword.clients import rule_lists
from afterword.clients.claude.hooks import HARNESS
from afterword.clients.mcp_dialect import SERVER, Dialect, Permissions, Rules
from afterword.clients.records import Record
from afterword.clients.settings_file import lookup


def _entry(program: str) -> Record:
    return {"type": "stdio", "command": program, "args": ["mcp"]}


def _server(by_plugin: bool) -> str:
    return f"mcp__plugin_{SERVER}_{SERVER}" if by_plugin else f"mcp__{SERVER}"


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    settings = rule_lists.in_force(HARNESS, home, cwd, ".claude/settings.json", ".claude/settings.local.json")
    never_asks = any(lookup(one, "permissions", "defaultMode") == "bypassPermissions" for one in settings)
    return rule_lists.decisions(settings, _server(by_plugin), allows_the_rest=never_asks)


def _rules(home: str, tools: Sequence[str], by_plugin: bool) -> Rules:
    return rule_lists.rules(home, _server(by_plugin), tools)


DIALECT = Dialect(_entry, Permissions(_decisions, _rules))
