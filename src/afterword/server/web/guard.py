"""What a request must pass before a page sees it, signing in, and the headers on every answer.

The cookie holds the token itself, which is checked on every request. So a sign-in needs no session table and
no key shared by replicas, and it ends when the token does.
"""

import hmac
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from afterword.server.throttle import read_body
from afterword.server.web.visit import Visit, form_token, redirect
from afterword.store.tokens import ExpiredError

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


MAX_TOKEN = 500


def check_host(request: Request, allowed: Sequence[str]) -> None:
    """Refuse other names, so that a stranger's domain pointed at this address gets nothing."""
    name = _host_name(request.headers.get("host", ""))
    if "*" not in allowed and not (name and name in map(_host_name, allowed)):
        raise HTTPException(
            400,
            "Unknown host name. A gateway's operator can add it with --allowed-host.",
        )


def _host_name(host: str) -> str:
    is_bare_ipv6 = host.count(":") > 1 and "[" not in host
    try:
        return urlsplit(f"//[{host}]" if is_bare_ipv6 else f"//{host}").hostname or ""
    except ValueError:
        return ""


def check_origin(request: Request) -> None:
    """Refuse a form that another site posted. Sec-Fetch-Site still holds where a proxy rewrites Host."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not ours:
        raise HTTPException(403, "That form came from another site, so nothing was changed.")


async def read_form(request: Request) -> QueryParams:
    try:
        return QueryParams(await read_body(request, MAX_FORM_BYTES))
    except ClientDisconnect:
        raise HTTPException(400, "The form did not arrive whole. Send it again.") from None


def check_form_token(form: QueryParams, token: str) -> None:
    if not same_secret(form.get("csrf", ""), form_token(token)):
        raise HTTPException(403, "That form is from an earlier sign-in. Reload the page and try again.")


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def is_https(request: Request) -> bool:
    """Tell whether the browser's side is encrypted. Behind a TLS proxy, only the headers tell."""
    return (
        request.scope["scheme"] == "https"
        or request.headers.get("origin", "").startswith("https://")
        or request.headers.get("x-forwarded-proto", "").startswith("https")
    )


def is_signed_in(visit: Visit, token: str) -> bool:
    is_plausible = 0 < len(token) <= MAX_TOKEN and token.isascii() and token.isprintable()
    try:
        gateway = visit.site.authenticate(token) if is_plausible else None
    except ExpiredError as error:
        visit.request.state.expiry = str(error)  # for `ask_to_sign_in`
        return False
    if gateway is not None:
        visit.gateway = gateway
    return gateway is not None


def ask_to_sign_in(visit: Visit, problem: str = "") -> Response:
    """Show the form, even past the rate limit, since a valid token still signs in."""
    code, headers, problem = 401, None, getattr(visit.request.state, "expiry", problem)
    try:
        if visit.site.count_refusal:
            visit.site.count_refusal(visit.request)
    except HTTPException as error:
        code, headers, problem = error.status_code, error.headers, problem and error.detail
    back = visit.back() if visit.path == "/sign-in" else visit.source
    response = visit.show_plain("sign_in", code, problem=problem, back=back)
    response.headers.update(headers or {})
    return response


def sign_in_with_link(visit: Visit) -> Response:
    visit.project = visit.site.first_project.key if visit.site.first_project else ""
    # A HEAD request, as from a link preview, must not use the link up.
    may_redeem = visit.request.method == "GET"
    if may_redeem and visit.site.redeem and (token := visit.site.redeem(visit.query.get("code", ""))):
        return _enter(visit, token)
    if is_signed_in(visit, visit.token):
        return redirect(visit.back())
    return ask_to_sign_in(visit)


def sign_in_with_token(visit: Visit, show: Callable[[Visit], Response] | None = None) -> Response:
    token = visit.form.get("token", "").strip().removeprefix("Bearer ").strip()
    if not is_signed_in(visit, token):
        return ask_to_sign_in(visit, "That token is unknown or revoked. Check it, or ask for a new one.")
    visit.token = token
    return _enter(visit, token, show(visit) if show else None)


def sign_in_and_resume(visit: Visit, show: Callable[[Visit], Response]) -> Response:
    """Show a form again as it was typed. It has no proof of this sign-in, so it must be sent once more."""
    if "token" in visit.form:
        return sign_in_with_token(visit, show)
    return show(visit) if is_signed_in(visit, visit.token) else ask_to_sign_in(visit)


def sign_out(visit: Visit) -> Response:
    """Clear the cookie. The token is not looked up, so this works while the database is down."""
    if not visit.token:
        return ask_to_sign_in(visit)
    check_form_token(visit.form, visit.token)
    response = redirect(visit.root + "/")
    response.delete_cookie(visit.site.cookie, path=visit.root or "/")
    return response


def _enter(visit: Visit, token: str, page: Response | None = None) -> Response:
    response = page or redirect(visit.back())
    response.set_cookie(
        visit.site.cookie,
        token,
        path=visit.root or "/",
        secure=is_https(visit.request),
        httponly=True,
        samesite="lax",  # so that a link to a memory works from a chat; no GET changes a memory
    )
    return response
