"""Listen, serve, and stop without dropping a request."""

import logging
import signal
import socket
import time

import uvicorn
from starlette.types import ASGIApp

from afterword.errors import UnavailableError

GRACE_SECONDS = 20
#: Longer than clients and proxies keep an idle connection, so that they never send on one that is closing.
_KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or "not a host name").partition(" (")[0]
        raise UnavailableError(f"Cannot listen on {host}:{port}: {cause}. Change --host or --port.") from None
    # asyncio turns Nagle's delay off only on sockets that name their protocol; it costs 40 ms a request.
    return socket.socket(family, socket.SOCK_STREAM, protocol, bound.detach())


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Returns after SIGTERM or SIGINT, once the requests in progress are answered."""
    _log_to_stderr()
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # it would hold ids and project keys
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # Having stopped, uvicorn raises the signal again for the handler that it found. This one lets it pass.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    server.run([listener])


def _log_to_stderr() -> None:
    formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.getLogger().addHandler(handler)
    logging.getLogger("afterword").setLevel(logging.INFO)
