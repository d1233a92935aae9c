"""The gateway as an ASGI application, and serving it. It keeps nothing between requests but counters."""

import logging
import signal
import socket
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from afterword import __version__
from afterword.errors import AfterwordError, UnavailableError
from afterword.gateway.protocol import Gateway
from afterword.memory.model import Caller
from afterword.memory.query import Meaning
from afterword.memory.service import MemoryService
from afterword.server import contract, problems, routes
from afterword.server.gate import PAGE, Gate, Observer
from afterword.server.throttle import RateLimit, Strangers
from afterword.server.web.app import create_web_app
from afterword.store import tokens

if TYPE_CHECKING:
    from afterword.server.arguments import Database


_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


GRACE_SECONDS = 20
#: Longer than clients and proxies keep an idle connection, so that they never send on one that is closing.
_KEEP_ALIVE_SECONDS = 75


def create_app(
    store: "Database",
    *,
    policy: str,
    allowed_hosts: Sequence[str] = (),
    meaning: Meaning | None = None,
    rate: RateLimit | None = None,
    strangers: Strangers | None = None,
) -> FastAPI:
    """Build the gateway. `allowed_hosts` are the review page's names besides loopback's."""

    def service_for(caller: Caller) -> Gateway:
        return MemoryService(store, caller, policy, meaning)

    def authenticate(secret: str) -> Gateway | None:
        token = tokens.use(store, secret)
        return service_for(token.caller) if token else None

    app = FastAPI(
        title="Afterword gateway",
        version=__version__,
        docs_url=None,  # the viewers load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    app.include_router(
        routes.build_router(), responses=_documented(*problems.MEANINGS), dependencies=[routes.BEARER]
    )
    _add_open_routes(app, store, registry)
    strangers = strangers or Strangers()
    page = create_web_app(
        authenticate=authenticate,
        allowed_hosts=(*_LOOPBACK_NAMES, *allowed_hosts),
        token_store=store,
        count_refusal=strangers.count_refusal,
    )
    app.mount(PAGE, page)
    for failure in (AfterwordError, HTTPException, RequestValidationError):
        app.add_exception_handler(failure, _answer_failure)
    find_token = partial(tokens.use, store)
    app.add_middleware(
        Gate, find_token=find_token, service_for=service_for, rate=rate or RateLimit(), strangers=strangers
    )
    app.add_middleware(Observer, registry=registry)  # added last, so it sees the gate's refusals too
    return app


def _add_open_routes(app: FastAPI, store: "Database", registry: CollectorRegistry) -> None:
    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", responses=_documented(429, 503))
    def health() -> contract.Health:
        """Whether this replica can use its database."""
        tokens.any_current(store)
        return contract.Health(status="ok")

    @app.get(
        "/metrics", response_class=PlainTextResponse, responses={429: {"description": problems.MEANINGS[429]}}
    )
    def metrics() -> Response:
        """Counts and times by route, for Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    @app.get(PAGE, include_in_schema=False)
    async def review_page() -> Response:
        return RedirectResponse(PAGE + "/")


def _documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"model": contract.Problem, "description": problems.MEANINGS[status]} for status in statuses
    }


async def _answer_failure(request: Request, error: Exception) -> Response:
    problems.note_failure(request, error)
    return problems.response_to(error)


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
    """Serve until SIGTERM or SIGINT, and then until the requests in progress are answered."""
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
