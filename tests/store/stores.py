"""The `store` fixture: each test that uses it runs on an empty SQLite file and on an empty PostgreSQL."""

import contextlib

import pytest

from afterword.base import folders
from afterword.server.arguments import open_database
from tests.postgres import shared_cluster


@contextlib.contextmanager
def empty_database(kind, request, folder):
    """What `--database` would be given."""
    if kind == "sqlite":
        yield str(folder / "gateway.db")
    else:
        with shared_cluster(request.config).database() as url:
            yield url


def opened(database):
    return contextlib.closing(open_database(database, folders.find()))


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    with empty_database(request.param, request, tmp_path) as database, opened(database) as store:
        yield store


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    with empty_database(request.param, request, tmp_path) as database:
        yield database
