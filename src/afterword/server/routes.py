"""The routes under /v1, from the table in `gateway.routes`. Each calls the caller's service once."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from afterword.gateway.routes import ROUTES, argument_types, decode, encode, result_type
from afterword.memory.model import Memory, Page
from afterword.memory.render import spelled_out
from afterword.server import contract

#: Only declares the scheme in the OpenAPI document: the gate has checked the token by now.
BEARER = Depends(HTTPBearer(scheme_name="token", auto_error=False))


def build_router() -> APIRouter:
    router = APIRouter()
    for method, route in ROUTES.items():
        router.add_api_route(
            route.path,
            _endpoint(method),
            methods=[route.verb],
            name=route.operation or method,
            description=route.about,
            response_model=contract.reply_of(method),
            status_code=None if result_type(method) else 204,
        )

    @router.post("/v1/turns", status_code=204)
    def note_turn(body: contract.Turn) -> None:
        """Accepted and ignored."""

    return router


def _endpoint(method: str) -> Callable[..., Response | None]:
    """Make the function that answers one route, with the signature from which FastAPI reads the request."""
    route, kinds = ROUTES[method], argument_types(method)

    def endpoint(request: Request, body: BaseModel | None = None, **from_path: str) -> Response | None:
        given = (body.model_dump() if body else {}) | from_path
        arguments = [
            decode(kind, given if name == route.spread else given[name]) for name, kind in kinds.items()
        ]
        result = getattr(request.state.service, method)(*arguments)  # the gate put the service there
        if result is None:
            return None
        if given.get("knows_limits") is False:  # only a request for memories has this field
            result = _with_limits_in_text(result)
        if hasattr(result, "warnings"):  # the status, and what hooks ask for
            result = result._replace(warnings=(*result.warnings, *request.state.warnings))
        # Not checked against the reply's model: one stored row past a bound would fail a whole page.
        return JSONResponse(encode({route.wrapper[1]: result} if route.wrapper else result))

    wanted: dict[str, Any] = {"request": Request}
    if "id" in kinds:
        wanted["id"] = str
    if model := contract.request_of(method):
        wanted["body"] = Annotated[model, Query()] if route.verb == "GET" else model
    parameters = [Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind) for name, kind in wanted.items()]
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _with_limits_in_text(result: Any) -> Any:
    """Put each limit into the text, for a client that would take a branch's note to hold everywhere."""
    if isinstance(result, Memory):
        return spelled_out(result)
    if isinstance(result, Page):
        return result._replace(memories=_with_limits_in_text(result.memories))
    return tuple(map(spelled_out, result))
