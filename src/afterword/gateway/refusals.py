"""What an HTTP status other than success means, as one of our errors."""

from typing import Any

from afterword.errors import AfterwordError, BadReplyError, InvalidError, RefusedError, UnavailableError
from afterword.gateway.credentials import VARIABLE
from afterword.gateway.routes import ERRORS
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

_LONGEST_DETAIL = 500


class NoRouteError(BadReplyError):
    """The gateway does not have this route. One that is not ours has only four."""


def refusal(status: int, reply: Any, *, authenticated: bool) -> AfterwordError:
    """`reply` is the parsed body, if it was JSON. Only our own gateway's words are passed on."""
    if status == 401:
        cause = "The gateway did not accept the token" if authenticated else "The gateway needs a token"
        if isinstance(reply, dict) and reply.get("error") == "token_expired":
            cause = "The token has expired"
        fix = f"Set {VARIABLE} to `Bearer` and a token from `afterword token create`, or set authCommand."
        return _of_kind(RefusedError(f"{cause} (401). {fix}"), "unauthorised (401)")
    if isinstance(reply, dict) and isinstance(detail := reply.get("detail"), str):
        for error, (code, _) in ERRORS.items():
            if reply.get("error") == code:
                message = shorten(one_line(safe(detail)), _LONGEST_DETAIL)
                return _of_kind(error(message), f"{error.kind} ({status})")
    error, kind, message = _meaning(status)
    return _of_kind(error(message.format(status)), f"{kind} ({status})")


def _meaning(status: int) -> tuple[type[AfterwordError], str, str]:
    if 300 <= status < 400:
        message = (
            "The gateway redirects ({}), and redirects are not followed. Set gatewayUrl to where it leads."
        )
        return BadReplyError, "redirect", message
    if status in (403, 407):
        message = "The gateway or a proxy refused the request ({}). Ask its operator what the token may do."
        return RefusedError, "refused", message
    if status in (404, 405, 501):
        message = (
            "The gateway has no route for this ({}). "
            "Upgrade the gateway, or check that gatewayUrl names `afterword serve`."
        )
        return NoRouteError, "no such route", message
    if status == 413:
        message = "The request is too large for the gateway or its proxy ({}). Send less, or raise the limit."
        return InvalidError, "too large", message
    if status == 429:
        return (
            UnavailableError,
            "rate limited",
            "The gateway is getting too many requests ({}). Try again soon.",
        )
    if status == 408 or status >= 500:
        return UnavailableError, "unavailable", "The gateway cannot answer now ({}). Try again later."
    message = (
        "The gateway did not understand the request ({}). Check that gatewayUrl names `afterword serve`."
    )
    return BadReplyError, "not understood", message


def _of_kind(error: AfterwordError, kind: str) -> AfterwordError:
    error.kind = kind
    return error
