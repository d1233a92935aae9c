"""A scripted gateway on loopback that records what it is sent. By default it is a minimal one."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from afterword.gateway.http import HttpGateway
from afterword.settings import load_settings

MINIMAL = {
    "/v1/context": {"safe_prompt_block": "Use tabs."},
    "/v1/recall": {
        "search_id": "s1",
        "results": [{"summary": "Use tabs.", "topic": "style", "scope": "team"}],
    },
    "/v1/review/propose": {"id": "m1", "status": "pending"},
    "/v1/save-memory": {"id": "m2", "status": "active"},
}


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(Seen(self.command, self.path, dict(self.headers), body))
        with contextlib.suppress(OSError):
            self.server.script(self)

    do_GET = do_POST = do_PATCH = do_DELETE = do_CONNECT = _handle

    def log_message(self, *_):
        pass


def minimal(handler):
    route = handler.path[handler.path.find("/v1/") :]
    handler.answer(*((200, MINIMAL[route]) if route in MINIMAL else (404, b"<h1>Not found</h1>")))


def always(status, body=b"", **headers):
    return lambda handler: handler.answer(status, body, **headers)


@contextlib.contextmanager
def serving(script=minimal, tls=None):
    """Yields a server with `url`, `seen`, and `stopping`, an event that a slow script should wait on."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.script, server.seen, server.stopping = script, [], threading.Event()
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.stopping.set()
        server.shutdown()
        server.server_close()


def client(url, seconds=None, **settings):
    """Our client, for a `with` block. With `seconds`, it is a hook's."""
    chosen = load_settings()._replace(gateway_url=url, **settings)
    return contextlib.closing(HttpGateway(chosen, seconds and time.monotonic() + seconds))
