"""A gateway's tokens. Only their hashes are stored: a token is 256 random bits, so a fast hash is enough."""

import contextlib
import json
import secrets
import time
from typing import NamedTuple

from afterword.base.lean import digest
from afterword.errors import ConflictError, InvalidError, NotFoundError, RefusedError, UnavailableError
from afterword.memory import checks
from afterword.memory.model import ROLES, AuditEntry, Caller
from afterword.store.sql import Row, SqlStore
from afterword.text.clean import one_line

PREFIX = "awt_"
ID_LENGTH = 12
MAX_PERSON = 100
_USE_NOTED_EVERY = 3_600  # seconds, so that a request seldom writes
_WARNED_FOR = 7 * 86_400
_OPERATOR = Caller("(operator)", "admin")  # whoever runs `afterword token`
_PLACE = "(tokens)"  # so that revoking a token waits for no project's writers


class ExpiredError(RefusedError):
    """The token was good once."""


class Token(NamedTuple):
    id: str  # not secret
    caller: Caller
    created_at: int
    expires_at: int = 0  # never
    used_at: int = 0  # to within an hour; 0 if no use is known

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires_at <= time.time()

    @property
    def expires_soon(self) -> bool:
        return 0 < self.expires_at - time.time() <= _WARNED_FOR

    @property
    def warnings(self) -> tuple[str, ...]:
        """Say what its holder must know."""
        if not self.expires_soon:
            return ()
        return (f"Your token expires on {moment(self.expires_at)}. Ask an admin for a new one.",)


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def checked(caller: Caller) -> Caller:
    name = checks.name("name", one_line(caller.name))
    # No name at all is the embedded store's user, and one in brackets is the gateway's own.
    if not (name[:1].isalnum() and len(name) <= MAX_PERSON):
        raise InvalidError(f"A name starts with a letter or digit and has at most {MAX_PERSON} characters.")
    if not all(checks.name("project", project) for project in caller.projects):
        raise InvalidError("A project cannot be blank. `afterword project` prints its key.")
    return Caller(name, checks.one_of("role", caller.role, ROLES), tuple(dict.fromkeys(caller.projects)))


def covers(admin: Caller, other: Caller) -> bool:
    """Whether the other reaches no project that the admin does not."""
    return not admin.projects or (bool(other.projects) and set(other.projects) <= set(admin.projects))


def create(
    store: SqlStore, caller: Caller, expires_at: int = 0, *, by: Caller = _OPERATOR, id: str = ""
) -> str:
    """The new token, which nothing can show again. An `id` serves once, so a repeated request makes none."""
    name, role, projects = caller = checked(caller)
    _check_grant(by, caller)
    id = id or secrets.token_hex(ID_LENGTH // 2)
    secret, now = PREFIX + secrets.token_urlsafe(32), int(time.time())
    with store.writing(_PLACE):
        if _where(store, "id = ?", (id,)):
            raise ConflictError(f"That form has made token {id} already. If its secret is lost, revoke it.")
        # A token in someone's name reads their global notes, even after their own tokens have ended.
        if name != by.name and not all(covers(by, old.caller) for old in _where(store, "name = ?", (name,))):
            raise RefusedError("That name belongs to someone outside your projects. Choose another.")
        has_own = store.rows("SELECT 1 FROM memories WHERE project = '' AND author = ? LIMIT 1", (name,))
        if has_own and by != _OPERATOR and name != by.name:
            raise RefusedError(
                f"A token would show {name}'s global notes. Change the token that they have, "
                "or run `afterword token create` beside the database."
            )
        store.rows(
            """INSERT INTO tokens (id, digest, name, role, projects, created_at, revoked_at, expires_at)
                VALUES (?, ?, ?, ?, ?, ?, 0, ?)""",
            (id, digest(secret), name, role, json.dumps(projects), now, expires_at),
        )
        store.add_audit(
            AuditEntry(now, by.name, f"created token {id} for {name} as {role}{_in_projects(projects)}")
        )
    return secret


def change(
    store: SqlStore, id: str, projects: tuple[str, ...], expires_at: int | None, *, by: Caller
) -> None:
    """Set a token's projects and, unless that is None, its expiry. Its secret stays, and is not shown."""
    with store.writing(_PLACE):
        token = next((one for one in current(store) if one.id == id and covers(by, one.caller)), None)
        if token is None:
            raise NotFoundError("That token is revoked, or is not yours to change.")
        caller = checked(token.caller._replace(projects=projects))
        _check_grant(by, caller)
        expires_at = token.expires_at if expires_at is None else expires_at
        store.rows(
            "UPDATE tokens SET projects = ?, expires_at = ? WHERE id = ?",
            (json.dumps(caller.projects), expires_at, id),
        )
        until = f"until {moment(expires_at)}" if expires_at else "with no expiry"
        action = f"changed token {id} of {caller.name}{_in_projects(caller.projects)}, {until}"
        store.add_audit(AuditEntry(int(time.time()), by.name, action))


def find(store: SqlStore, secret: str) -> Token | None:
    """The token, if it works. Raises `ExpiredError` if it has expired."""
    token = _with_secret(store, secret)
    if token and token.has_expired:
        raise ExpiredError(f"That token expired on {moment(token.expires_at)}. Ask an admin for a new one.")
    return token


def use(store: SqlStore, secret: str) -> Token | None:
    """Find the token for a request, and note its use. A busy or read-only database delays only the note."""
    token, now = find(store, secret), int(time.time())
    if token and now - token.used_at >= _USE_NOTED_EVERY:
        with contextlib.suppress(UnavailableError), store.writing(_PLACE, wait=False):
            store.rows("UPDATE tokens SET used_at = ? WHERE id = ?", (now, token.id))
    return token


def current(store: SqlStore) -> list[Token]:
    """Those that are not revoked, expired or not."""
    found = _where(store, "revoked_at = 0")
    return sorted(found, key=lambda token: (token.caller.name, token.created_at, token.id))


def any_current(store: SqlStore) -> bool:
    return bool(_where(store, "revoked_at = 0 LIMIT 1"))


def known_projects(store: SqlStore) -> tuple[str, ...]:
    """Those that have memories, and those that tokens name. Version 0.1 let a token name a mere label."""
    granted = {key for token in current(store) for key in token.caller.projects if "/" in key or "@" in key}
    stored = {row[0] for row in store.rows("SELECT DISTINCT project FROM memories WHERE project <> ''")}
    return tuple(sorted(granted | stored))


def revoke(store: SqlStore, which: str, *, by: Caller = _OPERATOR) -> list[Token]:
    """End the token with this id, or this very token, or all the tokens with this name."""
    now = int(time.time())
    with store.writing(_PLACE):
        tokens = [token for token in current(store) if covers(by, token.caller)]
        given = _with_secret(store, which)
        found = [token for token in tokens if token.id == which or token == given]
        found = found or [token for token in tokens if token.caller.name == one_line(which)]
        if not found:
            raise NotFoundError("No current token has that name or id. `afterword token list` shows them.")
        for token in found:
            store.rows("UPDATE tokens SET revoked_at = ? WHERE id = ?", (now, token.id))
            store.add_audit(AuditEntry(now, by.name, f"revoked token {token.id} of {token.caller.name}"))
    return found


def _check_grant(by: Caller, caller: Caller) -> None:
    if not covers(by, caller):
        raise RefusedError(f"You can grant only your own projects: {', '.join(by.projects)}.")


def _in_projects(projects: tuple[str, ...]) -> str:
    return f" in {', '.join(projects) or 'all projects'}"


def _with_secret(store: SqlStore, secret: str) -> Token | None:
    if not secret.startswith(PREFIX):
        return None
    return next(iter(_where(store, "revoked_at = 0 AND digest = ?", (digest(secret),))), None)


def _where(store: SqlStore, condition: str, values: Row = ()) -> list[Token]:
    select = f"SELECT id, name, role, projects, created_at, expires_at, used_at FROM tokens WHERE {condition}"
    return [
        Token(id, Caller(name, role, tuple(json.loads(projects))), *times)
        for id, name, role, projects, *times in store.rows(select, values)
    ]
