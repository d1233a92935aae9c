"""Cursor and our MCP server, untested.

It gets no permissions: a list in `permissions.json` would replace the one that the user keeps in the app.
"""

from afterword.clients.mcp_dialect import Dialect
from afterword.clients.records import Record


def _entry(program: str) -> Record:
    """It may start a user's server outside the project, so we name that in the variable that ours goes by."""
    env = {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"}
    return {"type": "stdio", "command": program, "args": ["mcp"], "env": env}


DIALECT = Dialect(_entry)
