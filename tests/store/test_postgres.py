"""What only PostgreSQL can get wrong."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from afterword.errors import AfterwordError, ConflictError, InvalidError, UnavailableError
from afterword.memory.model import Caller, ContextRequest, Draft, RecallRequest
from afterword.memory.service import MemoryService
from afterword.store.migrations import STEPS, Step
from tests import postgres as fixtures
from tests.postgres import free_port
from tests.store.stores import opened

postgres, postgres_url = fixtures.postgres, fixtures.postgres_url
VERSIONS = "SELECT version FROM afterword_migrations ORDER BY version"


def test_replicas_that_start_together_migrate_once(postgres_url):
    together = threading.Barrier(8)

    def start(_):
        together.wait()
        with opened(postgres_url) as store:
            return store.rows(VERSIONS)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(start, range(8))) == [[(n + 1,) for n in range(len(STEPS))]] * 8


def test_a_failed_step_changes_nothing_and_a_newer_schema_is_refused(postgres_url, monkeypatch):
    def use(*statements):
        monkeypatch.setattr("afterword.store.postgres_connection.STEPS", (*STEPS, Step("next", statements)))

    with opened(postgres_url) as store:
        saved = MemoryService(store, Caller(), "auto").save(Draft("Deploys are on Tuesdays", "shop"))
        use("DELETE FROM memories", "no such statement")
        with pytest.raises(UnavailableError):
            opened(postgres_url)
        use("ALTER TABLE memories ADD COLUMN later TEXT")
        with opened(postgres_url) as upgraded:
            assert upgraded.by_ids([saved.id])
    monkeypatch.setattr("afterword.store.postgres_connection.STEPS", STEPS)
    with pytest.raises(UnavailableError, match="newer Afterword"):
        opened(postgres_url)


def test_a_database_that_cannot_hold_unicode_is_refused(postgres):
    latin = postgres.database("ENCODING 'LATIN1' TEMPLATE template0")
    with latin as url, pytest.raises(UnavailableError, match="UTF8"):
        opened(url)


def test_a_wrong_url_gives_one_line_without_the_password(postgres):
    password = "okapi" + "Zq8v"
    start = f"postgresql://afterword:{password}"
    for url, words in (
        (f"{start}@127.0.0.1:{postgres.port}/missing", '"missing" does not exist'),
        (f"{start}@127.0.0.1:{free_port()}/postgres", "refused"),
        (f"{start}%zz@127.0.0.1:{postgres.port}/postgres", "not a PostgreSQL URL"),
    ):
        with pytest.raises(AfterwordError, match=words) as caught:
            opened(url)
        assert password not in str(caught.value)
        assert "\n" not in str(caught.value)


def test_a_transaction_that_failed_inside_never_passes_for_committed(postgres_url):
    insert = "INSERT INTO spaces VALUES ('one', 0, 0)"
    with opened(postgres_url) as store:
        with pytest.raises(UnavailableError), store.writing():
            store.rows(insert)
            with pytest.raises(ConflictError):
                store.rows(insert)
        with pytest.raises(InvalidError):
            store.rows("SELECT ?::text", ("\0",))
        assert store.rows("SELECT * FROM spaces") == []


def is_free(store, *places):
    try:
        with store.writing(*places, wait=False):
            return True
    except UnavailableError as error:
        assert error.kind == "store locked"
        return False


@pytest.mark.parametrize(
    ("held", "free"),
    [(["shop"], [False, True, False, False]), (["b", "shop"], [False] * 4), ([], [False] * 4)],
)
def test_writers_take_turns_only_where_their_places_meet(postgres_url, held, free):
    asked = [["shop"], ["b"], ["b", "shop", "b"], []]
    with opened(postgres_url) as one, opened(postgres_url) as two, ThreadPoolExecutor(1) as pool:
        with one.writing(*held):
            for store in (one, two):
                assert [pool.submit(is_free, store, *places).result() for places in asked] == free
        assert all(is_free(store, *places) for store in (one, two) for places in asked)


def test_places_named_in_any_order_lose_no_write(postgres_url):
    def add(number):
        store = stores[number % 2]
        with store.writing(
            *[("a", "b"), ("b", "a"), ("a",), (), ("a", *map(str, range(20_000)))][number % 5]
        ):
            ((count,),) = store.rows("SELECT memories FROM spaces")
            store.rows("UPDATE spaces SET memories = ?", (count + 1,))

    with opened(postgres_url) as one, opened(postgres_url) as two, ThreadPoolExecutor(20) as pool:
        stores = one, two
        one.rows("INSERT INTO spaces VALUES ('one', 0, 0)")
        list(pool.map(add, range(100)))
        assert one.rows("SELECT memories FROM spaces") == [(100,)]


def test_every_waiting_writer_gives_up_in_the_end(postgres_url, monkeypatch):
    def write(number):
        with pytest.raises(UnavailableError) as caught, two.writing(str(number // 2)):
            pass
        return caught.value.kind

    monkeypatch.setattr("afterword.store.queues.LOCK_SECONDS", 0.3)
    with opened(postgres_url) as one, opened(postgres_url) as two, ThreadPoolExecutor(12) as pool:
        with one.writing():
            assert set(pool.map(write, range(12))) == {"store locked"}
        assert is_free(two)


def test_a_deadlock_is_reported_as_a_lock(postgres_url):
    both = threading.Barrier(2)

    def write(first, second):
        with store.writing(first):
            store.rows("UPDATE spaces SET memories = 1 WHERE space = ?", (first,))
            both.wait(30)
            store.rows("UPDATE spaces SET memories = 1 WHERE space = ?", (second,))

    with opened(postgres_url) as store, ThreadPoolExecutor(2) as pool:
        store.rows("INSERT INTO spaces VALUES ('a', 0, 0), ('b', 0, 0)")
        writes = [pool.submit(write, *order) for order in ("ab", "ba")]
        assert [one.exception().kind for one in writes if one.exception()] == ["store locked"]


def test_a_restart_between_two_requests_costs_neither(postgres, postgres_url):
    with opened(postgres_url) as store, ThreadPoolExecutor(5) as pool:
        list(pool.map(store.rows, ["SELECT 1 FROM pg_sleep(0.2)"] * 5))  # fills the pool
        postgres.stop()
        postgres.start()
        assert MemoryService(store, Caller(), "auto").save(Draft("Deploys are on Tuesdays", "shop")).created


def test_a_purge_leaves_the_text_in_no_table_or_statistic(postgres_url):
    with opened(postgres_url) as store:
        service = MemoryService(store, Caller(), "auto")
        service.save(Draft("Invoices are rounded half-even", "shop"))
        saved = service.save(Draft("The okapi service is deployed on Tuesdays", "shop"))
        assert service.recall(RecallRequest("when is okapi deployed?", "shop")).results
        store.rows("ANALYZE")

        def holders():
            tables = [
                row[0] for row in store.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            ]
            select = "SELECT 1 FROM {} AS found WHERE strpos(found::text, 'okapi') > 0"
            return {table for table in (*tables, "pg_stats") if store.rows(select.format(table))}

        assert holders() >= {"memories", "postings", "pg_stats"}
        service.purge(saved.id)
        assert holders() == set()


@pytest.mark.parametrize(("slow", "quick"), [("project", "global"), ("global", "project")])
def test_a_session_hears_of_a_rule_whose_commit_was_overtaken(postgres_url, slow, quick):
    def save(text, scope):
        ana.save(Draft(text, "shop", kind="constraint", scope=scope))

    def new_rules(place):
        found = ana.recall(RecallRequest("anything", "shop", place=place))
        return found.place, {note.summary for note in (found.news.added if found.news else ())}

    with opened(postgres_url) as store, ThreadPoolExecutor(2) as pool:
        ana = MemoryService(store, Caller("ana", "admin"), "auto")
        place = ana.context(ContextRequest("shop")).place
        with store.writing("shop" if slow == "project" else "global notes of ana"):
            save("Never deploy on Fridays.", slow)
            second = pool.submit(save, "Never print secrets.", quick)
            wait([second], timeout=1)
            place, early = pool.submit(new_rules, place).result()
        second.result()
        assert early | new_rules(place)[1] == {"Never deploy on Fridays.", "Never print secrets."}
