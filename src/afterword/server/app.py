"""The gateway as an ASGI application. It keeps nothing between requests but counters."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from starlette.exceptions import HTTPException

from afterword import __version__
from afterword.errors import AfterwordError
from afterword.gateway.protocol import Gateway
from afterword.memory.model import Caller
from afterword.memory.query import Meaning
from afterword.memory.service import MemoryService
from afterword.server import contract, problems, routes
from afterword.server.gate import PAGE, Gate
from afterword.server.observe import Observer, note_failure
from afterword.server.throttle import RateLimit, Strangers
from afterword.server.web import create_web_app
from afterword.store import tokens

if TYPE_CHECKING:
    from afterword.server.database import Database

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def create_app(
    store: "Database",
    *,
    policy: str,
    allowed_hosts: Sequence[str] = (),
    meaning: Meaning | None = None,
    rate: RateLimit | None = None,
    strangers: Strangers | None = None,
) -> FastAPI:
    """`allowed_hosts` are the review page's names besides loopback's."""

    def service_for(caller: Caller) -> Gateway:
        return MemoryService(store, caller, policy, meaning)

    def authenticate(secret: str) -> Gateway | None:
        token = tokens.find(store, secret)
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
    find_token = partial(tokens.find, store)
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
    note_failure(request, error)
    return problems.response_to(error)
