"""Gemini CLI and our MCP server. It withholds what looks like a secret, and has policy files."""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from afterword.base.folders import variable
from afterword.clients.mcp_dialect import (
    CERTIFICATES,
    CREDENTIAL,
    PROXIES,
    READ_ONLY_TOOLS,
    SERVER,
    Dialect,
    Permissions,
    Rules,
)
from afterword.clients.records import Record, object_at, objects_at, text_at, texts_in
from afterword.clients.settings_file import lookup, read_settings

_ALWAYS_WITHHELD = (CREDENTIAL, *CERTIFICATES)
_POLICY = """\
# Written by `afterword setup`: the memory's read-only tools run without asking.
[[rule]]
mcpName = "{server}"
toolName = {tools}
decision = "allow"
priority = 0
"""


def _references(names: Sequence[str]) -> dict[str, str]:
    """It fills these in at each start, so no value is written down."""
    return {name: f"${name}" for name in names}


def _entry(program: str) -> Record:
    names = [*_ALWAYS_WITHHELD, *(name for name in PROXIES if _withholds({}, name))]
    return {"command": program, "args": ["mcp"], "env": _references(names)}


def _withholds(entry: Record, name: str) -> bool:
    has_password = name in PROXIES and "@" in variable(name)
    return (name in _ALWAYS_WITHHELD or has_password) and name not in object_at(entry, "env")


def _passing(entry: Record, names: list[str]) -> str:
    return f'Add {json.dumps(_references(names))[1:-1]} to "env" under mcpServers.{SERVER}'


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    is_trusted = lookup(read_settings(f"{home}/settings.json"), "mcpServers", SERVER, "trust") is True
    decisions = dict.fromkeys(READ_ONLY_TOOLS, "allow" if is_trusted else "")
    for rule in sorted(_policy_rules(home), key=_priority):
        decision = text_at(rule, "decision").removesuffix("_user")
        decisions |= {tool: decision for tool in READ_ONLY_TOOLS if _covers(rule, tool)}
    return decisions


def _policy_rules(home: str) -> Iterator[Record]:
    for path in sorted(Path(home, "policies").glob("*.toml")):
        yield from objects_at(read_settings(str(path)), "rule")


def _priority(rule: Record) -> int:
    priority = rule.get("priority")
    return priority if isinstance(priority, int) else 0


def _covers(rule: Record, tool: str) -> bool:
    """A rule for some modes or arguments does not settle the matter."""
    prefix = f"mcp_{rule['mcpName']}_" if "mcpName" in rule else ""
    patterns = (prefix + name for name in texts_in(rule.get("toolName", "*")))
    is_general = rule.keys().isdisjoint(("modes", "argsPattern", "subagent", "toolAnnotations"))
    return is_general and any(fnmatchcase(f"mcp_{SERVER}_{tool}", pattern) for pattern in patterns)


def _rules(home: str, tools: Sequence[str], by_plugin: bool) -> Rules:
    text = _POLICY.format(server=SERVER, tools=json.dumps(list(tools)))
    return Rules(str(Path(home, "policies", f"{SERVER}.toml")), text=text)


DIALECT = Dialect(_entry, Permissions(_decisions, _rules), _withholds, _passing)
