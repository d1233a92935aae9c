"""The routes of the review page, and the one path that every request takes to them."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from afterword.errors import AfterwordError, UnavailableError
from afterword.server.observe import note_failure
from afterword.server.web import actions, browse, editor, guard, labels, queue, settings, sign_in, tokens
from afterword.server.web.visit import Site, Visit, status_code

View = Callable[[Visit], Response]

ASSETS = {"style.css": "text/css", "keys.js": "text/javascript", "icon.svg": "image/svg+xml"}


def build_app(site: Site) -> Starlette:
    public: list[tuple[str, str, View]] = [
        ("GET", "/static/{name}", _asset),
        ("GET", "/sign-in", sign_in.with_link),
        ("POST", "/sign-in", sign_in.with_token),
        ("POST", "/sign-out", sign_in.sign_out),
    ]
    private: list[tuple[str, str, View]] = [
        ("GET", "/", queue.show_queue),
        ("POST", "/act", actions.act),
        ("POST", "/resolve", actions.resolve),
        ("POST", "/undo", actions.undo),
        ("GET", "/preview", browse.show_preview),
        ("POST", "/preview", browse.show_preview),  # so that the prompt is in no address, and so in no log
        ("GET", "/memories", browse.show_list),
        ("GET", "/memories/idle", browse.show_idle),
        ("GET", "/memories/{id}", browse.show_memory),
        ("GET", "/memories/{id}/edit", editor.show_edit),
        ("POST", "/memories/{id}/edit", editor.edit),
        ("POST", "/memories/{id}/wording", editor.restore_wording),
        ("GET", "/new", editor.show_new),
        ("POST", "/new", editor.add),
        ("GET", "/receipts", browse.show_receipts),
        ("GET", "/audit", browse.show_audit),
        ("GET", "/settings", settings.show_settings),
        ("POST", "/settings", settings.save_settings),
        ("GET", "/tokens", tokens.show_tokens),
        ("POST", "/tokens", tokens.create),
        ("POST", "/tokens/revoke", tokens.revoke),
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
        if not sign_in.is_signed_in(visit, visit.token):
            return sign_in.ask(visit)
        if visit.request.method == "POST":
            guard.check_form_token(visit.form, visit.token)
        return view(visit)

    async def endpoint(request: Request) -> Response:
        visit = Visit(site, request)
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
            response = _problem(visit, status_code(error), labels.DOWN if is_for_operator else str(error))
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
