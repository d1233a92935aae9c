"""The mcp command."""

import click

from afterword.cli.common import current_folder, require_extra


@click.command()
def mcp() -> None:
    """Serve the memory tools to an agent over MCP (stdio)."""
    require_extra("mcp", "The MCP server")
    from afterword.mcp.server import build_server

    build_server(current_folder()).run("stdio")
