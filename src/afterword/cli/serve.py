"""`serve` and `token`: the commands that an operator runs beside the team's database."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

import click

from afterword.base import folders
from afterword.cli.common import TEXT, json_option, note, print_json, print_table, require_extra, say
from afterword.memory.model import ROLES, Caller
from afterword.server import arguments
from afterword.settings import POLICIES
from afterword.store import tokens
from afterword.text.clean import counted
from afterword.workspace.project import normalise_remote

database_option = click.option(
    "--database",
    metavar="URL",
    default="",
    help="A postgresql:// URL or a SQLite file.  [default: gateway.db in the data folder]",
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes a free one."
)
@database_option
@click.option(
    "--review-policy",
    type=click.Choice(POLICIES),
    default="manual",
    show_default=True,
    help="Whether proposals are recalled before they are approved.",
)
@click.option(
    "--allowed-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name by which browsers reach the review page. May repeat.",
)
@click.option("--semantic-model", metavar="NAME_OR_FOLDER", help="Also recall by meaning, with this model.")
def serve(
    host: str,
    port: int,
    database: str,
    review_policy: str,
    allowed_hosts: tuple[str, ...],
    semantic_model: str | None,
) -> None:
    """Run a team's gateway and its review page.

    Every request needs a token from `afterword token create`.
    """
    if semantic_model:
        require_extra("semantic", "--semantic-model")
    from afterword.server.app import address, create_app, listen, run

    with listen(host, port) as listener, _opened(database) as store:
        has_tokens = tokens.any_current(store)
        meaning = None
        if semantic_model:
            from afterword.store.semantic.served import open_meaning

            meaning = open_meaning(store, semantic_model)
        app = create_app(store, policy=review_policy, allowed_hosts=(host, *allowed_hosts), meaning=meaning)
        url = address(listener)
        note(f"Serving on {url}, with the review page at {url}/ui/. Stop with Ctrl-C.")
        if not has_tokens:
            same = ", with the same --database" if database else ""
            note(f"Nobody has a token yet. Run `afterword token create NAME --role admin`{same}.")
        run(app, listener)


@click.group()
def token() -> None:
    """Create, list and revoke a gateway's tokens."""


@token.command()
@click.argument("name", type=TEXT)
@click.option("--role", type=click.Choice(ROLES), default="member", show_default=True, help="What it may do.")
@click.option(
    "--project",
    "projects",
    type=TEXT,
    multiple=True,
    help="A project that it is limited to: its remote, its key, or a name that the gateway knows. "
    "May repeat.  [default: all]",
)
@click.option(
    "--expires",
    metavar="WHEN",
    type=TEXT,
    default="",
    help="Days (90d), hours (12h), or its last day in UTC (YYYY-MM-DD).  [default: never]",
)
@database_option
def create(name: str, role: str, projects: tuple[str, ...], expires: str, database: str) -> None:
    """Print a new token, once.

    NAME is the person: a new token under the same name keeps their memories.
    """

    # Before the database is opened, which would create it.
    caller = tokens.checked(Caller(name, role, tuple(map(normalise_remote, projects))))
    expires_at = arguments.expiry(expires)
    with _opened(database) as store:
        known = tokens.known_projects(store) if projects else ()
        keys = tuple(arguments.project_key(one, known) for one in projects)
        caller = tokens.checked(caller._replace(projects=keys))
        say(tokens.create(store, caller, expires_at))
    until = f", until {tokens.moment(expires_at)}" if expires_at else ""
    note(f"That token is for {caller.name} ({role}, {_reach(caller)}){until}. It cannot be shown again.")


@token.command("list")
@database_option
@json_option
def list_tokens(database: str, as_json: bool) -> None:
    """Show the tokens that are not revoked, without their secrets."""

    with _opened(database) as store:
        found = tokens.current(store)
    if as_json:
        print_json(
            [
                {
                    "id": one.id,
                    **one.caller._asdict(),
                    "created_at": one.created_at,
                    "expires_at": one.expires_at,
                    "used_at": one.used_at,
                }
                for one in found
            ]
        )
    elif found:
        print_table(
            ("ID", "Name", "Role", "Created", "Last used", "Expires", "Projects"), list(map(_row, found))
        )
    else:
        note("There are no tokens. `afterword token create NAME` makes one.")
    for one in found:
        if one.expires_soon:
            note(
                f"Token {one.id} of {one.caller.name} expires on {tokens.moment(one.expires_at)}. "
                "Create another under that name."
            )


@token.command()
@click.argument("which", metavar="NAME_OR_ID", type=TEXT)
@database_option
def revoke(which: str, database: str) -> None:
    """End one token by its ID, or all of a person's by NAME. Their memories stay."""

    with _opened(database) as store:
        revoked = tokens.revoke(store, which)
    say(f"Revoked {counted(len(revoked), 'token')} of {revoked[0].caller.name}.")


@contextlib.contextmanager
def _opened(database: str) -> Iterator[arguments.Database]:
    if arguments.is_postgres(database):
        require_extra("postgres", "A PostgreSQL database")
    with contextlib.closing(arguments.open_database(database, folders.find())) as store:
        yield store


def _row(token: tokens.Token) -> tuple[str, ...]:
    name, role, _ = token.caller
    used = _day(token.used_at) if token.used_at else "-"
    return token.id, name, role, _day(token.created_at), used, _expiry(token), _reach(token.caller)


def _expiry(token: tokens.Token) -> str:
    return "expired " * token.has_expired + tokens.moment(token.expires_at) if token.expires_at else "never"


def _reach(caller: Caller) -> str:
    return ", ".join(caller.projects) or "all projects"


def _day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))
