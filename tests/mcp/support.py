"""Call the server through the SDK's own client."""

import asyncio
import os

from mcp import Client

from afterword.mcp.server import build_server


def with_client(work, server=None, **options):
    async def run():
        async with Client(server or build_server(os.getcwd()), **options) as client:
            return await work(client)

    return asyncio.run(run())


def call(tool, *, fails=False, **arguments):
    result = with_client(lambda client: client.call_tool(tool, arguments))
    [content] = result.content
    assert result.is_error == fails, content.text
    return content.text
