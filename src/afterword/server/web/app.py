"""The review page as an application: for a team gateway, or for one person on loopback.

Every request takes the same path to its route.
"""

import contextlib
import os
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from afterword.clients import agents_variable
from afterword.errors import AfterwordError, UnavailableError
from afterword.gateway import open_gateway
from afterword.gateway.protocol import Gateway
from afterword.server.problems import DOWN, note_failure
from afterword.server.web import actions, admin, browse, guard, preview, promote
from afterword.server.web.guard import same_secret
from afterword.server.web.visit import Site, Visit, status_code
from afterword.settings import Settings, load_settings
from afterword.store.sql import SqlStore
from afterword.workspace.project import Project

View = Callable[[Visit], Response]

ASSETS = {"style.css": "text/css", "keys.js": "text/javascript", "icon.svg": "image/svg+xml"}
#: For each form that is typed in: what shows it again, changing nothing, if the sign-in ended meanwhile.
_AS_TYPED: dict[View, View] = {
    actions.add: actions.show_new_as_typed,
    actions.edit: actions.show_edit_as_typed,
    preview.show: preview.show,
    admin.create_token: admin.show_tokens,
    admin.save_settings: admin.show_settings,
}

HOST = "127.0.0.1"


def create_web_app(
    *,
    authenticate: Callable[[str], Gateway | None],
    allowed_hosts: Sequence[str],
    token_store: SqlStore | None = None,
    count_refusal: Callable[[Request], None] | None = None,
) -> Starlette:
    """Build the page of a team gateway, to be mounted under any path.

    `authenticate` is called for every request, on the thread that then uses the gateway, and may raise
    `AfterwordError`. The page never closes a gateway. "*" among `allowed_hosts` allows every name.
    """
    return build_app(Site(authenticate, allowed_hosts, token_store=token_store, count_refusal=count_refusal))


def serve_locally(project: Project, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the sign-in link once the port is listening."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise AfterwordError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None
    with listener, contextlib.closing(_LinkSignIn(project)) as door:
        door.gateway().status()  # a gateway that is down or refuses us is better reported in the terminal
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        port = listener.getsockname()[1]
        # Browsers share cookies between ports, so two of these need two names.
        site = Site(door.authenticate, (HOST, "localhost"), f"afterword-{port}", door.redeem, project)
        # No access log: addresses hold the code and what was searched for.
        options = uvicorn.Config(build_app(site), log_level="warning", access_log=False, proxy_headers=False)
        announce(f"http://{HOST}:{port}/sign-in?code={door.code}")
        uvicorn.Server(options).run([listener])


class _LinkSignIn:
    """Trades the link's code, once, for a token that lasts as long as this process."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.code = secrets.token_urlsafe(24)
        self._token = secrets.token_urlsafe(32)
        self._used = threading.Lock()
        self._opened: list[tuple[Settings, Gateway]] = []

    def redeem(self, code: str) -> str | None:
        return self._token if same_secret(code, self.code) and self._used.acquire(blocking=False) else None

    def authenticate(self, token: str) -> Gateway | None:
        return self.gateway() if same_secret(token, self._token) else None

    def gateway(self) -> Gateway:
        """Follows the settings as they change. An earlier gateway stays open: a request may be using it."""
        settings = load_settings()
        if not self._opened or self._opened[-1][0] != settings:
            # An agent that starts the page can also follow its link.
            reach = self._project.reach._replace(for_person=not agents_variable())
            self._opened.append((settings, open_gateway(settings, reach=reach)))
        return self._opened[-1][1]

    def close(self) -> None:
        for _, gateway in self._opened:
            gateway.close()


def build_app(site: Site) -> Starlette:
    public: list[tuple[str, str, View]] = [
        ("GET", "/static/{name}", _asset),
        ("GET", "/sign-in", guard.sign_in_with_link),
        ("POST", "/sign-in", guard.sign_in_with_token),
        ("POST", "/sign-out", guard.sign_out),
    ]
    private: list[tuple[str, str, View]] = [
        ("GET", "/", browse.show_queue),
        ("POST", "/act", actions.act),
        ("POST", "/resolve", actions.resolve),
        ("POST", "/undo", actions.undo),
        ("GET", "/preview", preview.show),
        ("POST", "/preview", preview.show),  # so that the prompt is in no address, and so in no log
        ("GET", "/memories", browse.show_list),
        ("GET", "/memories/idle", browse.show_idle),
        ("GET", "/memories/{id}", browse.show_memory),
        ("GET", "/memories/{id}/edit", actions.show_edit),
        ("POST", "/memories/{id}/edit", actions.edit),
        ("POST", "/memories/{id}/wording", actions.restore_wording),
        ("GET", "/new", actions.show_new),
        ("POST", "/new", actions.add),
        ("GET", "/promote", promote.show),
        ("POST", "/promote", promote.show),
        ("GET", "/decisions", browse.show_decisions),
        ("GET", "/receipts", browse.show_receipts),
        ("GET", "/audit", browse.show_audit),
        ("GET", "/settings", admin.show_settings),
        ("POST", "/settings", admin.save_settings),
        ("GET", "/tokens", admin.show_tokens),
        ("POST", "/tokens", admin.create_token),
        ("POST", "/tokens/change", admin.change_token),
        ("POST", "/tokens/revoke", admin.revoke_token),
    ]
    routes = [
        Route(path, _endpoint(site, view, is_public=group is public), methods=[method])
        for group in (public, private)
        for method, path, view in group
    ]
    elsewhere = _endpoint(site, _no_such_page, is_public=True)
    return Starlette(routes=[*routes, Route("/{rest:path}", elsewhere, methods=["GET", "POST"])])


def _endpoint(site: Site, view: View, *, is_public: bool) -> Callable[[Request], Awaitable[Response]]:
    def admit(visit: Visit) -> Response:
        if is_public:
            return view(visit)
        if visit.can_resume and "resume" in visit.form:
            return guard.sign_in_and_resume(visit, _AS_TYPED[view])
        if not guard.is_signed_in(visit, visit.token):
            return guard.ask_to_sign_in(visit)
        if visit.request.method == "POST":
            guard.check_form_token(visit.form, visit.token)
        return view(visit)

    async def endpoint(request: Request) -> Response:
        visit = Visit(site, request)
        visit.can_resume = request.method == "POST" and view in _AS_TYPED
        try:
            guard.check_host(request, site.allowed_hosts)
            if request.method == "POST":
                guard.check_origin(request)
                visit.form = await guard.read_form(request)
            # One hop, so that a gateway is used only on the thread that obtained it.
            response = await run_in_threadpool(admit, visit)
        except HTTPException as error:
            response = _problem(visit, error.status_code, error.detail)
            response.headers.update(error.headers or {})
        except AfterwordError as error:
            note_failure(request, error)
            # On a team gateway the cause names the server's files and hosts, so it goes only to the log.
            is_for_operator = isinstance(error, UnavailableError) and not site.is_local
            response = _problem(visit, status_code(error), DOWN if is_for_operator else str(error))
        response.headers.update({**guard.HEADERS, **response.headers})
        return response

    return endpoint


def _asset(visit: Visit) -> Response:
    name = visit.request.path_params["name"]
    if name not in ASSETS:
        return _no_such_page(visit)
    content = (files(__package__) / "static" / name).read_bytes()
    return Response(content, media_type=ASSETS[name], headers={"Cache-Control": "max-age=300"})


def _no_such_page(visit: Visit) -> Response:
    return _problem(visit, 404, "There is no page at this address.")


def _problem(visit: Visit, code: int, message: str) -> Response:
    return visit.show_plain("problem", code, code=code, message=message)
