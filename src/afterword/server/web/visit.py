"""One request, as the pages see it: who is asking, what they sent, and how to answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from afterword.base import folders
from afterword.errors import (
    AfterwordError,
    BadReplyError,
    ConflictError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from afterword.gateway.protocol import Gateway
from afterword.memory import model, policy
from afterword.server.web import guard, labels
from afterword.server.web.cards import Cards
from afterword.server.web.items import item_of
from afterword.settings import Settings, load_settings
from afterword.store.sql import SqlStore
from afterword.workspace.project import label_of

PAGE_SIZE = 50
#: Query fields that report the last change. They are shown once, and no link carries them on.
NOTICE_FIELDS = ("done", "count", "undo", "retired", "others", "at")
STATUS_CODES = {
    RefusedError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    BadReplyError: 502,
    UnavailableError: 503,
}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(wording=labels, model=model, policy=policy, item_of=item_of, label_of=label_of)
_templates.filters.update(item_of=item_of)


@dataclass(frozen=True)
class Site:
    authenticate: Callable[[str], Gateway | None]
    allowed_hosts: Sequence[str]
    cookie: str = "afterword"
    #: Only `afterword ui` has this: it trades the code of the one-time link for a token.
    redeem: Callable[[str], str | None] | None = None
    first_project: str = ""  # where that link leads
    #: Only a team gateway has these. The second raises `HTTPException` past the limit on failed sign-ins.
    token_store: SqlStore | None = None
    count_refusal: Callable[[Request], None] | None = None

    @property
    def is_local(self) -> bool:
        return self.redeem is not None


class Visit:
    #: Set once the token is accepted.
    gateway: Gateway

    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.request = request
        self.query = request.query_params
        self.form = QueryParams()
        self.token = request.cookies.get(site.cookie, "")
        self.project = self.query.get("project", "")
        self.root: str = request.scope.get("root_path", "").rstrip("/")
        self.path: str = request.scope["path"].removeprefix(self.root) or "/"

    @cached_property
    def status(self) -> model.Status:
        return self.gateway.status()

    @cached_property
    def settings(self) -> Settings:
        """Those of the visitor's hooks. A team gateway cannot know them, and assumes the defaults."""
        return load_settings() if self.site.is_local else Settings(folders.find())

    @property
    def csrf(self) -> str:
        return guard.form_token(self.token)

    def link(self, path: str, **fields: Any) -> str:
        """The address of one of our pages, in the chosen project."""
        return self.root + _address(path, {"project": self.project, **fields})

    def memory_path(self, id: str) -> str:
        return f"/memories/{quote(id, safe='')}"

    def memory_link(self, id: str, page: str = "", **fields: Any) -> str:
        return self.link(self.memory_path(id) + page, **fields)

    def here(self, **changes: Any) -> str:
        """This page's address with some fields changed. An empty value removes one."""
        return self.root + _address(self.path, {**_lasting(self.query), "select": "", **changes})

    @property
    def source(self) -> str:
        """Where this page's forms return to. The answer to a POST has no address of its own."""
        return self.back() if self.request.method == "POST" else self.here()

    def back(self, default: str = "/", **notice: Any) -> str:
        """The page that the form or link came from, if it is one of ours."""
        path, _, query = (self.form.get("back") or self.query.get("back", "")).partition("?")
        if not self._is_ours(path):
            return self.link(default, **notice)
        return _address(path, {**_lasting(QueryParams(query)), **notice})

    def show(self, template: str, status: int = 200, **values: Any) -> Response:
        """A page inside the frame, which names the caller and lists the projects."""
        you = self.status.caller
        granted = {key: model.ProjectSummary(key, 0) for key in you.projects}  # some may have no memory yet
        projects = sorted((granted | {each.key: each for each in self.gateway.projects()}).values())
        cards = Cards(self.gateway, you, self.settings, self.project)
        return self.show_plain(template, status, you=you, projects=projects, cards=cards, **values)

    def show_plain(self, template: str, status: int, **values: Any) -> Response:
        """A page that needs no gateway, as when nobody is signed in or the database is down."""
        return HTMLResponse(_templates.get_template(f"{template}.html").render(visit=self, **values), status)

    def _is_ours(self, path: str) -> bool:
        is_plain = path.isascii() and all(char.isalnum() or char in "/-_.:" for char in path)
        return is_plain and path.startswith(self.root + "/") and "//" not in path and ".." not in path


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def status_code(error: AfterwordError) -> int:
    return next((code for kind, code in STATUS_CODES.items() if isinstance(error, kind)), 400)


def _lasting(query: QueryParams) -> dict[str, str]:
    return {name: value for name, value in query.items() if name not in NOTICE_FIELDS}


def _address(path: str, fields: Mapping[str, Any]) -> str:
    query = urlencode({name: value for name, value in fields.items() if value}, doseq=True, safe="/:")
    return f"{path}?{query}" if query else path
