"""PostgreSQL as hosts run it: with failovers, default privileges and a pooler in front."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.errors import UnavailableError
from afterword.memory.model import Caller, Draft, RecallRequest
from afterword.memory.service import MemoryService
from afterword.store.semantic.index_postgres import PostgresVectors
from tests import postgres as fixtures
from tests.store.stores import opened

psycopg = pytest.importorskip("psycopg")
postgres, postgres_url = fixtures.postgres, fixtures.postgres_url


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def save(store, text="Deploys are on Tuesdays", project="shop"):
    return MemoryService(store, Caller(), "auto").save(Draft(text, project))


def set_read_only(postgres, url, value):
    name = url.rpartition("/")[2]
    run(postgres.url("postgres"), f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")


def test_the_first_save_after_a_read_only_spell_succeeds(postgres, postgres_url):
    with opened(postgres_url) as store:
        save(store)
    set_read_only(postgres, postgres_url, "on")
    with opened(postgres_url) as store:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: store.rows("SELECT 1 FROM pg_sleep(0.2)"), range(4)))
        with pytest.raises(UnavailableError, match="read-only"):
            save(store, "Staging runs on Fly")
        assert (
            MemoryService(store, Caller(), "auto").recall(RecallRequest("deploys Tuesdays", "shop")).results
        )
        set_read_only(postgres, postgres_url, "off")
        assert store.by_ids([save(store, "Staging runs on Fly").id])
        assert store.warnings() == []


def test_of_several_hosts_the_one_that_takes_writes_is_used(postgres, postgres_url):
    name = postgres_url.rpartition("/")[2]
    with fixtures.running(postgres.programs) as standby:
        run(standby.url("postgres"), f"CREATE DATABASE {name}")
        set_read_only(standby, postgres_url, "on")
        with opened(postgres_url.replace("@", f"@127.0.0.1:{standby.port},")) as store:
            assert store.by_ids([save(store).id])


@pytest.mark.parametrize("is_granted_later", [False, True])
def test_default_privileges_give_other_roles_nothing(postgres_url, is_granted_later):
    anonymous, analyst = (f"role_{uuid.uuid4().hex}" for _ in range(2))
    run(postgres_url, f"CREATE ROLE {anonymous}; CREATE ROLE {analyst}")
    for kind in ("TABLES", "SEQUENCES"):
        run(postgres_url, f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {anonymous}, PUBLIC")
    run(postgres_url, "CREATE TABLE orders (id INTEGER)")
    if is_granted_later:  # as an earlier release left them
        opened(postgres_url).__exit__(None, None, None)
        for kind in ("TABLES", "SEQUENCES"):
            run(postgres_url, f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {anonymous}, PUBLIC")
    with opened(postgres_url) as store:
        if run(postgres_url, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            PostgresVectors(store).create()
        run(postgres_url, f"GRANT SELECT ON audit TO {analyst}")
    with opened(postgres_url) as store:
        assert save(store).id

    def open_to(role):
        found = run(
            postgres_url,
            f"""SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
                AND relkind IN ('r', 'S') AND has_table_privilege('{role}', oid, 'SELECT, INSERT, UPDATE')""",
        )
        return {name for (name,) in found}

    assert (open_to(anonymous), open_to(analyst)) == ({"orders"}, {"orders", "audit"})


def test_a_pooler_in_transaction_mode_loses_no_save_and_is_left_no_setting(postgres, postgres_url):
    with postgres.pooled(postgres_url) as url, opened(url) as store:

        def teach_and_recall(number):
            project = f"shop{number % 5}"
            saved = save(store, f"The queue okapi{number} drains at midnight", project)
            asked = RecallRequest(f"when does the queue okapi{number} drain", project)
            return saved.id in [
                one.id for one in MemoryService(store, Caller(), "auto").recall(asked).results
            ]

        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(teach_and_recall, range(60)))
        assert {run(url, "SHOW lock_timeout")[0][0] for _ in range(8)} == {"0"}
