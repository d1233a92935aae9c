"""The mcp command."""

import gc

import click

from afterword.cli.common import current_folder, require_extra


@click.command()
def mcp() -> None:
    """Serve the memory tools to an agent over MCP (stdio)."""
    require_extra("mcp", "The MCP server")
    gc.disable()  # a client starts its turn without a slow server, and collecting is a quarter of the start
    from afterword.mcp.server import build_server

    server = build_server(current_folder())
    gc.freeze()
    gc.enable()
    server.run("stdio")
