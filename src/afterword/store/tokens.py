"""A gateway's tokens. Only their hashes are stored: a token is 256 random bits, so a fast hash is enough."""

import json
import secrets
import time
from typing import NamedTuple

from afterword.base.digest import digest
from afterword.errors import InvalidError, NotFoundError
from afterword.memory import checks
from afterword.memory.model import ROLES, AuditEntry, Caller
from afterword.store.sql import Row, SqlStore
from afterword.text.clean import one_line

PREFIX = "awt_"
MAX_PERSON = 100
_OPERATOR = "(operator)"  # in the audit trail, whoever runs `afterword token`


class Token(NamedTuple):
    id: str  # not secret
    caller: Caller
    created_at: int


def checked(caller: Caller) -> Caller:
    name = checks.name("name", one_line(caller.name))
    # No name at all is the embedded store's user, and one in brackets is the gateway's own.
    if not (name[:1].isalnum() and len(name) <= MAX_PERSON):
        raise InvalidError(f"A name starts with a letter or digit and has at most {MAX_PERSON} characters.")
    if not all(checks.name("project", project) for project in caller.projects):
        raise InvalidError("A project cannot be blank. `afterword project` prints its key.")
    return Caller(name, checks.one_of("role", caller.role, ROLES), tuple(dict.fromkeys(caller.projects)))


def create(store: SqlStore, caller: Caller) -> str:
    """The new token, which nothing can show again."""
    name, role, projects = checked(caller)
    id, secret, now = secrets.token_hex(6), PREFIX + secrets.token_urlsafe(32), int(time.time())
    with store.writing():
        store.rows(
            """INSERT INTO tokens (id, digest, name, role, projects, created_at, revoked_at)
                VALUES (?, ?, ?, ?, ?, ?, 0)""",
            (id, digest(secret), name, role, json.dumps(projects), now),
        )
        store.add_audit(AuditEntry(now, _OPERATOR, f"created token {id} for {name} as {role}"))
    return secret


def find(store: SqlStore, secret: str) -> Token | None:
    found = _current(store, "AND digest = ?", (digest(secret),)) if secret.startswith(PREFIX) else []
    return found[0] if found else None


def current(store: SqlStore) -> list[Token]:
    return sorted(_current(store), key=lambda token: (token.caller.name, token.created_at, token.id))


def any_current(store: SqlStore) -> bool:
    return bool(_current(store, "LIMIT 1"))


def revoke(store: SqlStore, which: str) -> list[Token]:
    """End the token with this id, or this very token, or all the tokens with this name."""
    now = int(time.time())
    with store.writing():
        tokens, given = current(store), find(store, which)
        found = [token for token in tokens if token.id == which or token == given]
        found = found or [token for token in tokens if token.caller.name == one_line(which)]
        if not found:
            raise NotFoundError("No current token has that name or id. `afterword token list` shows them.")
        for token in found:
            store.rows("UPDATE tokens SET revoked_at = ? WHERE id = ?", (now, token.id))
            store.add_audit(AuditEntry(now, _OPERATOR, f"revoked token {token.id} of {token.caller.name}"))
    return found


def _current(store: SqlStore, narrowing: str = "", values: Row = ()) -> list[Token]:
    select = f"SELECT id, name, role, projects, created_at FROM tokens WHERE revoked_at = 0 {narrowing}"
    return [
        Token(id, Caller(name, role, tuple(json.loads(projects))), created_at)
        for id, name, role, projects, created_at in store.rows(select, values)
    ]
