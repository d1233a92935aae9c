"""`python -m tests.mcp.record` writes the list of tools that the server gives out before the SDK loads."""

import json
from pathlib import Path

from afterword.mcp.stdio import TOOLS_FILE
from tests.mcp.support import with_client


def listed():
    tools = with_client(lambda client: client.list_tools()).tools
    return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]


if __name__ == "__main__":
    Path(TOOLS_FILE).write_text(json.dumps(listed(), indent=2) + "\n")
