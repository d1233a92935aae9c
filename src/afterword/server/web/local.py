"""The page for one person on loopback, behind a link that works once."""

import contextlib
import os
import secrets
import socket
import threading
from collections.abc import Callable

import uvicorn

from afterword.errors import AfterwordError
from afterword.gateway import open_gateway
from afterword.gateway.protocol import Gateway
from afterword.server.web.app import build_app
from afterword.server.web.guard import same_secret
from afterword.server.web.visit import Site
from afterword.settings import Settings, load_settings

HOST = "127.0.0.1"


class _Door:
    """Trades the link's code, once, for a token that lasts as long as this process."""

    def __init__(self) -> None:
        self.code = secrets.token_urlsafe(24)
        self._token = secrets.token_urlsafe(32)
        self._used = threading.Lock()
        self._opened: list[tuple[Settings, Gateway]] = []

    def redeem(self, code: str) -> str | None:
        return self._token if same_secret(code, self.code) and self._used.acquire(blocking=False) else None

    def authenticate(self, token: str) -> Gateway | None:
        return self.gateway() if same_secret(token, self._token) else None

    def gateway(self) -> Gateway:
        """Follows the settings as they change. An earlier gateway stays open: a request may be using it."""
        settings = load_settings()
        if not self._opened or self._opened[-1][0] != settings:
            self._opened.append((settings, open_gateway(settings)))
        return self._opened[-1][1]

    def close(self) -> None:
        for _, gateway in self._opened:
            gateway.close()


def serve_locally(project: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the sign-in link once the port is listening."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise AfterwordError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None
    with listener, contextlib.closing(_Door()) as door:
        door.gateway().status()  # a gateway that is down or refuses us is better reported in the terminal
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        port = listener.getsockname()[1]
        # Browsers share cookies between ports, so two of these need two names.
        site = Site(door.authenticate, (HOST, "localhost"), f"afterword-{port}", door.redeem, project)
        # No access log: addresses hold the code and what was searched for.
        options = uvicorn.Config(build_app(site), log_level="warning", access_log=False, proxy_headers=False)
        announce(f"http://{HOST}:{port}/sign-in?code={door.code}")
        uvicorn.Server(options).run([listener])
