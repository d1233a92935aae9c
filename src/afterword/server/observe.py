"""One log line and two metrics for each request. They name a route's pattern, never what was sent to it."""

import logging
import time
import traceback
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from afterword.errors import UnavailableError
from afterword.server.problems import problem

log = logging.getLogger("afterword.server")

_POLLED = ("/healthz", "/metrics")
_CLIENT_LEFT = 499  # as nginx logs it


def note_failure(request: Request, error: Exception) -> None:
    """Have the request's log line say why the database could not be used."""
    if isinstance(error, UnavailableError):
        request.state.failure = str(error)


class Observer:
    def __init__(self, app: ASGIApp, *, registry: CollectorRegistry) -> None:
        self._app = app
        self._requests = Counter(
            "afterword_requests", "Requests answered.", ("method", "route", "status"), registry=registry
        )
        self._seconds = Histogram(
            "afterword_request_seconds", "Time taken to answer.", ("method", "route"), registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status = _CLIENT_LEFT

        async def watched_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        started = time.perf_counter()
        try:
            await self._app(scope, receive, watched_send)
        except Exception as error:
            # Not the message, which may quote a memory.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("unexpected %s\n%s", type(error).__name__, frames)
            if status == _CLIENT_LEFT:
                detail = "The gateway failed unexpectedly. Its log says where."
                await problem(500, "internal", detail)(scope, receive, watched_send)
        self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        route = scope.get("root_path") or getattr(scope.get("route"), "path", "-")
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        if status == 200 and route in _POLLED:
            return
        state = scope.get("state", {})
        line = f"{method} {route} {status} {seconds * 1000:.0f}ms token={state.get('token_id', '-')}"
        log.info("%s", f"{line} {state['failure']}" if "failure" in state else line)
