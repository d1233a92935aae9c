"""Every refusal has one shape, `contract.Problem`, and never repeats the request."""

from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from afterword.errors import AfterwordError, UnavailableError
from afterword.gateway.routes import ERRORS
from afterword.store.tokens import ExpiredError

#: What each status means here, for the OpenAPI document.
MEANINGS = {
    400: "The body is not JSON, or is nested too deeply",
    401: "The token is missing, unknown, revoked or expired",
    403: "The token's role or projects do not allow this",
    404: "No such memory exists, or the caller may not know that it does",
    408: "The body did not arrive in time",
    409: "The memory has changed, or is in a state that rules this out",
    413: "The body is too large",
    422: "A field is missing, malformed or past its limit",
    429: "The token, or an address without one, has sent too many requests; see Retry-After",
    503: "The database cannot be used now",
}
DOWN = "The gateway cannot use its database now. Try again shortly."
_CODES = {401: "unauthorised", 404: "no_route", 405: "no_route", 408: "too_slow", 429: "rate_limited"}


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": code, "detail": detail}, status, headers)


def response_to(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, HTTPException) and isinstance(error.__cause__, ValueError):  # from FastAPI's parser
        return _not_json()
    if isinstance(error, HTTPException):
        return problem(
            error.status_code, _CODES.get(error.status_code, "invalid"), error.detail, error.headers
        )
    if isinstance(error, ExpiredError):
        return problem(401, "token_expired", str(error), {"WWW-Authenticate": 'Bearer error="invalid_token"'})
    if isinstance(error, AfterwordError):
        for kind, (code, status) in ERRORS.items():
            if isinstance(error, kind) and kind is not UnavailableError:
                return problem(status, code, str(error))
    # The cause names the server's own files and hosts, so it goes to the log and not to the caller.
    code, status = ERRORS[UnavailableError]
    return problem(status, code, DOWN, {"Retry-After": "1"})


def _invalid(error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return _not_json()
    place = ".".join(map(str, first["loc"][1:]))
    if not place:
        return problem(422, "invalid", "The body must be a JSON object, with Content-Type: application/json.")
    cause = (
        "Control characters are not allowed" if first["type"] == "string_pattern_mismatch" else first["msg"]
    )
    return problem(422, "invalid", f"{place}: {cause}. Correct it and try again.")


def _not_json() -> JSONResponse:
    return problem(400, "invalid", "The body is not valid JSON in UTF-8. Correct it and send it again.")


def note_failure(request: Request, error: Exception) -> None:
    """Have the request's log line say why the database could not be used."""
    if isinstance(error, UnavailableError):
        request.state.failure = str(error)
