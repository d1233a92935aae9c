"""One request, as the pages see it: who is asking, what they sent, and how to answer."""

import contextlib
import hashlib
import hmac
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from afterword.base import folders, program
from afterword.errors import (
    AfterwordError,
    BadReplyError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from afterword.gateway import lacking, review
from afterword.gateway.protocol import Gateway, every
from afterword.gateway.review import related
from afterword.memory import model, policy, render
from afterword.memory.model import WORDING, Caller, ContextRequest, Memory, Seen, Selection
from afterword.server.web import labels
from afterword.settings import Settings, learns, load_settings
from afterword.store import tokens
from afterword.store.sql import SqlStore
from afterword.transfer.sync import remotes
from afterword.workspace.fitter import Fitter
from afterword.workspace.project import Project, known_roots
from afterword.workspace.trigger_wording import malformed
from afterword.workspace.workspace import Workspace, branches_of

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


BAD_FORM = "That form is incomplete. Reload the page and try again."


@dataclass(frozen=True)
class Site:
    authenticate: Callable[[str], Gateway | None]
    allowed_hosts: Sequence[str]
    cookie: str = "afterword"
    #: Only `afterword ui` has this: it trades the code of the one-time link for a token.
    redeem: Callable[[str], str | None] | None = None
    first_project: Project | None = None  # where that link leads
    #: Only a team gateway has these. The second raises `HTTPException` past the limit on failed sign-ins.
    token_store: SqlStore | None = None
    count_refusal: Callable[[Request], None] | None = None

    @property
    def is_local(self) -> bool:
        return self.redeem is not None


class Visit:
    #: Set once the token is accepted.
    gateway: Gateway
    #: Whether it posts a form that is typed in, which a new sign-in then brings back.
    can_resume = False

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

    @cached_property
    def own_token(self) -> tokens.Token | None:
        return tokens.find(self.site.token_store, self.token) if self.site.token_store else None

    @cached_property
    def roots(self) -> dict[str, str]:
        """The checkout of each project that this machine knows of. A team gateway has none."""
        first = self.site.first_project
        return known_roots(self.settings) | {first.key: first.root} if first else {}

    def checkout(self, project: str) -> Workspace | None:
        root = self.roots.get(project)
        return Workspace(root, self.settings, record=False) if root else None

    def lacks_branch(self, memory: Memory) -> bool:
        """Tell whether the note is limited to a branch that its checkout does not have."""
        here = self.checkout(memory.project) if memory.branch else None
        return here is not None and not branches_of(here).exists(memory.branch)

    @cached_property
    def synced_with_team(self) -> set[str]:
        """The projects whose notes can be shared through sync. On a gateway, approval shares a note."""
        if not self.site.is_local or self.settings.gateway_url:
            return set()
        return {remote.project for remote in remotes.configured(self.settings.folders) if remote.project}

    def can_share(self, memory: Memory) -> bool:
        """Tell whether it is for the visitor to give to a team, by sync or from their own store."""
        if self.settings.is_beside:
            return not memory.author and self.settings.is_teams(memory.project)
        return memory.project in self.synced_with_team

    def caller_for(self, memory: Memory) -> model.Caller:
        """Give the visitor's role over a memory. In their own store, their team role does not count."""
        return model.Caller() if self.settings.is_beside and not memory.author else self.status.caller

    @property
    def troubles(self) -> list[str]:
        """Say which of two stores this page lacks, and why."""
        return [lacking(*pair) for pair in getattr(self.gateway, "troubles", {}).items()]

    def next_to_undo(self) -> model.Undoable | None:
        with contextlib.suppress(BadReplyError):  # an older gateway lists none
            return next(iter(self.gateway.undoable(1)), None)
        return None

    @property
    def csrf(self) -> str:
        return form_token(self.token)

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
        keys = [self.project, *(project.key for project in projects), *self.roots]
        values["label_of"] = labels.project_labeller(keys, self.roots)
        return self.show_plain(template, status, you=you, projects=projects, cards=cards, **values)

    def show_plain(self, template: str, status: int, **values: Any) -> Response:
        """A page that needs no gateway, as when nobody is signed in or the database is down."""
        return HTMLResponse(_templates.get_template(f"{template}.html").render(visit=self, **values), status)

    def _is_ours(self, path: str) -> bool:
        is_plain = path.isascii() and all(char.isalnum() or char in "/-_.:" for char in path)
        return is_plain and path.startswith(self.root + "/") and "//" not in path and ".." not in path


class Cards:
    """What a memory's card shows of others. Templates ask for it, so only what is shown is fetched."""

    def __init__(self, gateway: Gateway, you: Caller, settings: Settings, project: str) -> None:
        self._gateway, self._you, self._settings, self._project = gateway, you, settings, project
        self._starts: dict[str, set[str] | None] = {}

    def named(self, ids: Iterable[str]) -> list[Memory]:
        return related(self._gateway, ids)

    def similar(self, memory: Memory, done: str = "") -> list[Memory]:
        """For a proposal that the caller can decide, or a note that they have just added, as `done` says."""
        is_proposal = policy.is_waiting(memory) and not (memory.edit_of or memory.forget_requested)
        may_decide = is_proposal and policy.may_decide(self._you, memory)
        is_new = done.startswith("add") and memory.status == "active"
        return review.similar(self._gateway, memory) if may_decide or is_new else []

    def differences(self, old: Memory, new: Memory) -> list[review.Difference]:
        """What a proposed edit would change, or how an earlier wording differs."""
        return review.differences(old, new, WORDING if old.id == new.id else new.edited)

    def waiting_edits(self, note: Memory) -> list[Memory]:
        if not (note.author and policy.is_team_wide(note)):
            return []
        pending = every(self._gateway, Selection(note.project, ("pending",), waiting=True, disputed=True))
        return [memory for memory in pending if memory.edit_of == note.id]

    def has_no_room(self, memory: Memory) -> bool:
        # Someone's unshared note is in no session of the caller's, however short it is.
        if not review.is_pinned_for_start(memory) or (memory.private and memory.author != self._you.name):
            return False
        project = memory.project or self._project
        if project not in self._starts:
            self._starts[project] = review.starting_ids(self._gateway, start_request(self._settings, project))
        given = self._starts[project]
        return given is not None and memory.id not in given


class Window:
    """One page of a list that was counted whole or, if it `is_cut`, as far as `most`.

    The cursor counts the items before the page. If decisions have emptied that page, it is the last.
    """

    def __init__(self, visit: Visit, total: int, *, is_cut: bool) -> None:
        self.total, self.or_more = total, " or more" * is_cut
        self.start = min(number(visit, "cursor"), max(0, total - 1) // PAGE_SIZE * PAGE_SIZE)
        self.end = min(self.start + PAGE_SIZE, total)
        self.cursor = str(self.end) if self.end < total else ""

    @staticmethod
    def most(visit: Visit) -> int:
        """Give how many items are worth fetching, to show this page and to count."""
        return (number(visit, "cursor") + PAGE_SIZE) // model.MAX_PAGE * model.MAX_PAGE + model.MAX_PAGE

    def of(self, before: int = 0) -> slice:
        """What it holds of a part of the list, which has `before` items ahead of it."""
        return slice(max(0, self.start - before), max(0, self.end - before))


def start_request(settings: Settings, project: str, **place: Any) -> ContextRequest:
    budget = Fitter.budget(settings.token_budget, invitation(settings, project))
    return ContextRequest(project, budget=budget, **place)


def invitation(settings: Settings, project: str) -> str:
    """Give what follows the notes at the start of a session that has a person at it."""
    invites = settings.invite_notes != "never" and settings.capture == "full"
    return render.INVITATION if invites and learns(settings.mode_in(project)) else ""


def number(visit: Visit, name: str, default: int = 0) -> int:
    typed = (visit.form.get(name) or visit.query.get(name) or str(default)).strip()
    if not (typed.isascii() and typed.isdigit() and len(typed) < 16):
        raise InvalidError(f"The {name} must be a whole number.")
    return int(typed)


def item_of(memory: Memory) -> str:
    """Name a memory in a form, by the revision that the reviewer is looking at and its id: `3:9f2c41d7`."""
    return f"{memory.revision}:{memory.id}"


def parse_item(item: str) -> Seen:
    revision, _, id = item.partition(":")
    if not (id and revision.isascii() and revision.isdigit() and len(revision) < 16):
        raise InvalidError(BAD_FORM)
    return Seen(id, int(revision))


def items_in(form: QueryParams, name: str) -> tuple[Seen, ...]:
    return tuple(map(parse_item, form.getlist(name)))


def form_token(token: str) -> str:
    """Derive the proof that a form came from our page from the sign-in, so that any replica can check it."""
    return hmac.new(token.encode(), b"afterword form", hashlib.sha256).hexdigest()


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def status_code(error: AfterwordError) -> int:
    return next((code for kind, code in STATUS_CODES.items() if isinstance(error, kind)), 400)


def _lasting(query: QueryParams) -> dict[str, str]:
    return {name: value for name, value in query.items() if name not in NOTICE_FIELDS}


def _address(path: str, fields: Mapping[str, Any]) -> str:
    query = urlencode({name: value for name, value in fields.items() if value}, doseq=True, safe="/:")
    return f"{path}?{query}" if query else path


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    item_of=item_of, malformed=malformed, named=lambda advice: program.named(str(advice))
)
_templates.globals.update(labels=labels, model=model, policy=policy, item_of=item_of, program=program.command)
