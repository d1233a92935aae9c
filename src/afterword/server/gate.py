"""What every request passes through before a route sees it: the observer, then the gate."""

import contextlib
import logging
import time
import traceback
from collections.abc import Callable
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from afterword.errors import AfterwordError
from afterword.gateway.protocol import Gateway
from afterword.gateway.routes import ROUTES
from afterword.memory.model import Caller
from afterword.server import throttle
from afterword.server.problems import note_failure, problem, response_to
from afterword.store.tokens import ExpiredError, Token

PAGE = "/ui"  # the review page, which has a sign-in of its own
#: These hold nothing that anyone stored. Every other path needs a token, whether it exists or not.
OPEN_PATHS = frozenset(("/", "/healthz", "/metrics", "/openapi.json", PAGE))
#: Any other request but a GET or HEAD is taken for a write, the page's forms included.
_READING_POSTS = {
    *(route.path for route in ROUTES.values() if route.only_reads),
    *(PAGE + path for path in ("/preview", "/sign-in", "/sign-out")),
}


log = logging.getLogger("afterword.server")

_POLLED = ("/healthz", "/metrics")
_CLIENT_LEFT = 499  # as nginx logs it


class Observer:
    """Writes one log line and two metrics a request. They name a route's pattern, never what was sent."""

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


class Gate:
    """Checks the token first, then the rate, then the body."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        find_token: Callable[[str], Token | None],
        service_for: Callable[[Caller], Gateway],
        rate: throttle.RateLimit,
        strangers: throttle.Strangers,
    ) -> None:
        self._app = app
        self._find_token = find_token
        self._service_for = service_for
        self._rate = rate
        self._strangers = strangers
        self._recalls = throttle.Turns()
        self._writers = throttle.Writers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        async with contextlib.AsyncExitStack() as held:
            try:
                body = await self._admit(request)
                if scope["path"] == "/v1/recall":
                    await held.enter_async_context(self._recalls.turn())
                elif request.method not in ("GET", "HEAD") and scope["path"] not in _READING_POSTS:
                    held.enter_context(self._writers.own_thread())
            except (HTTPException, AfterwordError) as error:
                note_failure(request, error)
                await response_to(error)(scope, receive, send)
            except ClientDisconnect:
                pass
            else:
                await self._app(scope, _replay(body, receive), send)

    async def _admit(self, request: Request) -> bytes:
        path = request.scope["path"]
        if path in OPEN_PATHS:
            self._strangers.count_open(request)
        if path in OPEN_PATHS or path.startswith(PAGE + "/"):
            return await throttle.read_body(request, throttle.MAX_BODY_BYTES)
        try:
            token = await self._authenticate(request)
        except (HTTPException, ExpiredError):
            self._strangers.count_refusal(request)
            raise
        request.state.token_id, request.state.warnings = token.id, token.warnings
        request.state.service = self._service_for(token.caller)
        self._rate.spend(token.id)
        limit = throttle.MAX_IMPORT_BYTES if path == "/v1/import" else throttle.MAX_BODY_BYTES
        body = await throttle.read_body(request, limit)
        throttle.check_shape(body)
        return body

    async def _authenticate(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if is_bearer and (token := await run_in_threadpool(self._find_token, secret.strip())):
            return token
        detail = "Send `Authorization: Bearer` with a current token from `afterword token create`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
