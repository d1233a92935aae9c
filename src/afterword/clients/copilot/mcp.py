"""Copilot CLI and our MCP server. It passes on every variable, and runs read-only tools without asking."""

from afterword.clients.mcp_dialect import Dialect
from afterword.clients.records import Record


def _entry(program: str) -> Record:
    """`tools` are those that the model is shown. It still asks before one that writes."""
    return {"type": "local", "command": program, "args": ["mcp"], "tools": ["*"]}


DIALECT = Dialect(_entry)
