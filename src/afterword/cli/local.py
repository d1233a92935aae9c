"""The commands that serve on this machine: mcp for an agent, and ui for a browser."""

import contextlib
import os
import sys
import threading

import click

from afterword.base.folders import variable
from afterword.cli.common import current_folder, note, opened, say


@click.command()
def mcp() -> None:
    """Serve the memory tools to an agent over MCP (stdio).

    A client starts this; you do not. `afterword setup` registers it.
    """
    from afterword.mcp.stdio import serve

    launch = variable("CLAUDE_PROJECT_DIR")  # what the hooks go by, wherever the server was started
    serve(os.path.abspath(launch) if os.path.isdir(launch) else current_folder())


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port. Default: any free one.")
@click.option("--no-open", is_flag=True, help="Print the link without opening a browser.")
def ui(port: int, no_open: bool) -> None:
    """Review, search and edit memories in a browser.

    The page is served on loopback only, behind a sign-in link that works once.
    """
    from afterword.server.web.app import serve_locally

    def announce(link: str) -> None:
        say(link)
        note("This link signs you in once. Press Ctrl-C to stop.")
        if not no_open and _has_desktop():
            import webbrowser

            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    with contextlib.suppress(KeyboardInterrupt), opened() as here:
        serve_locally(here.project, port, announce)


def _has_desktop() -> bool:
    """Without one, as over SSH, a text browser would take over the terminal and use up the link."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
