"""What a request must pass before a page sees it, and the headers on every answer."""

import hashlib
import hmac
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

MAX_FORM_BYTES = 256_000  # the longest memory with all its tags and cues, percent-encoded

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # no-referrer would blank the Origin of our own forms
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def check_host(request: Request, allowed: Sequence[str]) -> None:
    """Refuse other names, so that a stranger's domain pointed at this address gets nothing."""
    name = _host_name(request.headers.get("host", ""))
    if "*" not in allowed and not (name and name in map(_host_name, allowed)):
        raise HTTPException(
            400,
            "Unknown host name. A gateway's operator can add it with --allowed-host.",
        )


def check_origin(request: Request) -> None:
    """Refuse a form that another site posted. Sec-Fetch-Site still holds where a proxy rewrites Host."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not ours:
        raise HTTPException(403, "That form came from another site, so nothing was changed.")


def form_token(token: str) -> str:
    """The proof that a form came from our page. It derives from the sign-in, so any replica can check it."""
    return hmac.new(token.encode(), b"afterword form", hashlib.sha256).hexdigest()


def check_form_token(form: QueryParams, token: str) -> None:
    if not same_secret(form.get("csrf", ""), form_token(token)):
        raise HTTPException(403, "That form is from an earlier sign-in. Reload the page and try again.")


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


async def read_form(request: Request) -> QueryParams:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                raise HTTPException(413, f"That form is over {MAX_FORM_BYTES:,} bytes. Shorten the text.")
    except ClientDisconnect:
        raise HTTPException(400, "The form did not arrive whole. Send it again.") from None
    return QueryParams(bytes(body))


def is_https(request: Request) -> bool:
    """Whether the browser's side is encrypted. Behind a TLS proxy, only the headers tell."""
    return (
        request.scope["scheme"] == "https"
        or request.headers.get("origin", "").startswith("https://")
        or request.headers.get("x-forwarded-proto", "").startswith("https")
    )


def _host_name(host: str) -> str:
    is_bare_ipv6 = host.count(":") > 1 and "[" not in host
    try:
        return urlsplit(f"//[{host}]" if is_bare_ipv6 else f"//{host}").hostname or ""
    except ValueError:
        return ""
