"""`serve` and `token`: the commands that an operator runs beside the team's database."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from afterword.base import folders
from afterword.cli.common import TEXT, json_option, note, print_json, print_table, require_extra, say
from afterword.memory.model import ROLES, Caller
from afterword.settings.load import POLICIES
from afterword.text.clean import counted

if TYPE_CHECKING:
    from afterword.memory.search.meaning import Meaning
    from afterword.server.database import Database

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
    require_extra("server", "`afterword serve`")
    if semantic_model:
        require_extra("semantic", "--semantic-model")
    from afterword.server import run
    from afterword.server.app import create_app
    from afterword.store import tokens

    with run.listen(host, port) as listener, _opened(database) as store:
        has_tokens = tokens.any_current(store)
        meaning = _meaning(store, semantic_model) if semantic_model else None
        app = create_app(store, policy=review_policy, allowed_hosts=(host, *allowed_hosts), meaning=meaning)
        url = run.address(listener)
        note(f"Serving on {url}, with the review page at {url}/ui/. Stop with Ctrl-C.")
        if not has_tokens:
            same = ", with the same --database" if database else ""
            note(f"Nobody has a token yet. Run `afterword token create NAME --role admin`{same}.")
        run.run(app, listener)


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
    help="A project's key or remote that it is limited to. May repeat.  [default: all]",
)
@database_option
def create(name: str, role: str, projects: tuple[str, ...], database: str) -> None:
    """Print a new token, once.

    NAME is the person: a new token under the same name keeps their memories.
    """
    from afterword.store import tokens

    caller = tokens.checked(Caller(name, role, tuple(map(_project_key, projects))))
    with _opened(database) as store:
        say(tokens.create(store, caller))
    note(f"That token is for {caller.name} ({role}, {_reach(caller)}). It cannot be shown again.")


@token.command("list")
@database_option
@json_option
def list_tokens(database: str, as_json: bool) -> None:
    """Show the tokens that work, without their secrets."""
    from afterword.store import tokens

    with _opened(database) as store:
        found = tokens.current(store)
    if as_json:
        print_json([{"id": one.id, **one.caller._asdict(), "created_at": one.created_at} for one in found])
    elif found:
        rows = [
            (one.id, one.caller.name, one.caller.role, _day(one.created_at), _reach(one.caller))
            for one in found
        ]
        print_table(("ID", "Name", "Role", "Created", "Projects"), rows)
    else:
        note("There are no tokens. `afterword token create NAME` makes one.")


@token.command()
@click.argument("which", metavar="NAME_OR_ID", type=TEXT)
@database_option
def revoke(which: str, database: str) -> None:
    """End one token by its ID, or all of a person's by NAME. Their memories stay."""
    from afterword.store import tokens

    with _opened(database) as store:
        revoked = tokens.revoke(store, which)
    say(f"Revoked {counted(len(revoked), 'token')} of {revoked[0].caller.name}.")


@contextlib.contextmanager
def _opened(database: str) -> Iterator[Database]:
    from afterword.server.database import is_postgres, open_database

    if is_postgres(database):
        require_extra("postgres", "A PostgreSQL database")
    with contextlib.closing(open_database(database, folders.find())) as store:
        yield store


def _meaning(store: Database, model: str) -> Meaning:
    from afterword.semantic.served import open_meaning

    return open_meaning(store, model)


def _project_key(written: str) -> str:
    from afterword.workspace.project import normalise_remote

    # The key of a project with no remote is `folder@hash`, which would be read as `user@host`.
    is_key = re.fullmatch(r"[^/@]+@[0-9a-f]{12}|\w[^/:]*", written.strip())
    return written.strip() if is_key else normalise_remote(written)


def _reach(caller: Caller) -> str:
    return ", ".join(caller.projects) or "all projects"


def _day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))
