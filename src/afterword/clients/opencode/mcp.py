"""OpenCode and our MCP server. It passes on every variable, and runs any tool unless it is told to ask."""

from afterword.clients.mcp_dialect import Dialect
from afterword.clients.records import Record


def _entry(program: str) -> Record:
    return {"type": "local", "command": [program, "mcp"]}


DIALECT = Dialect(_entry)
