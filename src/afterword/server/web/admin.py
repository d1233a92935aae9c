"""The pages for settings and tokens.

Under `afterword ui` the settings are this machine's. A team gateway only shows its own, and has tokens.
"""

import secrets
from typing import NamedTuple

from starlette.responses import Response

from afterword.base.folders import variable
from afterword.base.lean import digest
from afterword.errors import ConfigError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.memory.model import Caller
from afterword.server import arguments
from afterword.server.web.visit import Visit, redirect, status_code
from afterword.settings import DEADLINES, KEYS, TOKEN_BUDGETS, load_settings
from afterword.store import tokens
from afterword.store.sql import SqlStore
from afterword.workspace import configure

_ON_OFF = {"true": "On", "false": "Off"}


EXPIRIES = {"": "Never", "7d": "In 7 days", "30d": "In 30 days", "90d": "In 90 days", "365d": "In a year"}


class Setting(NamedTuple):
    label: str
    help: str
    choices: dict[str, str] | None = None  # None: a number
    bounds: tuple[float, float] = (0, 0)
    step: str = "1"


#: By key in config.json. Where memories and credentials go, and what runs, is never set from a browser.
EDITABLE = {
    "mode": Setting(
        "Mode",
        "In every project that has no mode of its own. Off erases nothing.",
        {"on": "Recall and learn", "recall-only": "Recall only", "learn-only": "Learn only", "off": "Off"},
    ),
    "reviewPolicy": Setting(
        "Review policy",
        "Whether a proposal can be recalled before you approve it. A team gateway has its own policy.",
        {"auto": "Auto: recall it, marked unreviewed", "manual": "Manual: wait for approval"},
    ),
    "capture": Setting(
        "Capture",
        "Strict takes finished work and requests. Full adds the agent's notes.",
        {"full": "Full", "strict": "Strict"},
    ),
    "inviteNotes": Setting(
        "Invite notes",
        "Ask the agent to end a reply with a note when it learns something lasting. Needs full capture.",
        {"auto": "Except in headless runs", "always": "Always", "never": "Never"},
    ),
    "learnFromExternalContext": Setting(
        "Learn from external context", "Capture from turns that read outside text.", _ON_OFF
    ),
    "holdCalls": Setting(
        "Hold calls", "Stop a command or an edit once, to remind the agent of a rule that names it.", _ON_OFF
    ),
    "receipts": Setting("Receipts", "Show a line in the agent when memories are used.", _ON_OFF),
    "tokenBudget": Setting("Token budget", "The most that one injection may take.", bounds=TOKEN_BUDGETS),
    "deadlineSeconds": Setting(
        "Deadline",
        "Seconds after which a hook gives up and lets the prompt through.",
        bounds=DEADLINES,
        step="any",
    ),
}


def show_settings(visit: Visit, error: ConfigError | None = None) -> Response:
    if not visit.site.is_local:
        return visit.show("settings", local=None)
    settings = load_settings()
    values = {key: _as_text(getattr(settings, KEYS[key].field)) for key in EDITABLE}
    code = 400 if error else 200
    forced = variable("AFTERWORD_MODE")
    return visit.show(
        "settings", code, local=settings, editable=EDITABLE, values=values, error=error, forced=forced
    )


def save_settings(visit: Visit) -> Response:
    if not visit.site.is_local:
        raise RefusedError("A team gateway's settings are its operator's. For yours, run `afterword ui`.")
    # Only what was changed on the page: defaults stay unset, and a change made elsewhere since stays too.
    form = visit.form
    changes = {
        key: form[key] or None for key in EDITABLE if key in form and form[key] != form.get(f"was-{key}")
    }
    try:
        configure.update(changes)
    except ConfigError as error:
        return show_settings(visit, error)
    return redirect(visit.link("/settings", done="settings"))


def _as_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def show_tokens(visit: Visit, code: int = 200, *, error: str = "", secret: str = "") -> Response:
    store, admin = _admitted(visit)
    return visit.show(
        "tokens",
        code,
        tokens=[token for token in tokens.current(store) if tokens.covers(admin, token.caller)],
        own=visit.own_token,
        new=tokens.find(store, secret),
        secret=secret,
        error=error,
        typed=visit.form if not secret and "name" in visit.form and code != 409 else {},
        nonce=secrets.token_hex(16),
        expiries=EXPIRIES,
    )


def create_token(visit: Visit) -> Response:
    """Answer with the secret, and so not with a redirect: no address or cookie may carry it.

    A reload sends the form again. The token's id follows from the form, so that makes no second one.
    """
    store, admin = _admitted(visit)
    form = visit.form
    id = digest(str(form))[: tokens.ID_LENGTH] if "nonce" in form else ""
    try:
        caller = Caller(form.get("name", ""), form.get("role", ""), _projects(visit, store, admin))
        secret = tokens.create(store, caller, arguments.expiry(form.get("expires", "")), by=admin, id=id)
    except (ConflictError, InvalidError, RefusedError) as error:
        return show_tokens(visit, status_code(error), error=str(error))
    return show_tokens(visit, secret=secret)


def change_token(visit: Visit) -> Response:
    store, admin = _admitted(visit)
    expires = visit.form.get("expires", "same")
    try:
        expires_at = None if expires == "same" else arguments.expiry(expires)
        tokens.change(store, visit.form.get("id", ""), _projects(visit, store, admin), expires_at, by=admin)
    except (InvalidError, NotFoundError, RefusedError) as error:
        return show_tokens(visit, status_code(error), error=str(error))
    return redirect(visit.link("/tokens", done="token-changed"))


def revoke_token(visit: Visit) -> Response:
    store, admin = _admitted(visit)
    try:
        tokens.revoke(store, visit.form.get("id", ""), by=admin)
    except NotFoundError:
        return show_tokens(visit, 404, error="That token is revoked already, or is not yours to revoke.")
    return redirect(visit.link("/tokens", done="revoked"))


def _admitted(visit: Visit) -> tuple[SqlStore, Caller]:
    if visit.site.token_store is None:
        raise NotFoundError("Tokens are managed on the team gateway's own page.")
    if visit.status.caller.role != "admin":
        raise RefusedError("Only an admin can manage tokens. Ask one.")
    return visit.site.token_store, visit.status.caller


def _projects(visit: Visit, store: SqlStore, admin: Caller) -> tuple[str, ...]:
    known = admin.projects or tokens.known_projects(store)
    lines = filter(None, map(str.strip, visit.form.get("projects", "").splitlines()))
    return tuple(_project_key(line, known) for line in lines) or admin.projects


def _project_key(written: str, known: tuple[str, ...]) -> str:
    if written.startswith(("/", ".", "~", "file:")) and written not in known:  # a folder on the server
        raise InvalidError("A folder cannot name a project here. Give its git remote or its key.")
    return arguments.project_key(written, known)
